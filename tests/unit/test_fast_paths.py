"""Each short cut gives the same bytes as the plain way."""

import errno
import hmac
import os
import random
import resource
import signal

import pytest
from borg.crypto import low_level
from hypothesis import given
from hypothesis import strategies as st

from app.catalog import items
from app.engine import patches
from app.engine.backup.metadata import describe
from app.engine.backup.segment_file import BUFFER_BYTES, SegmentFile
from app.engine.restore.system import write_uncached


@given(st.binary(max_size=100), st.lists(st.binary(), min_size=1, max_size=3))
def test_a_key_that_is_set_up_once_gives_the_same_mac(key, messages):
    assert low_level.hmac.digest is patches._digest
    for message in messages:
        assert low_level.hmac_sha256(key, message) == hmac.digest(key, message, "sha256")


@pytest.mark.parametrize("extra", [{}, {b"xattrs": {b"user.a": b"1"}}, {b"bsdflags": 1}])
def test_a_file_is_packed_as_any_item(source, extra):
    metadata, chunks = describe(bytes(source), source.stat(), None) | extra, [(b"i" * 32, 5, 46)]
    whole = metadata | {b"chunks": chunks, b"size": 5, b"hardlink_master": False}
    assert items.pack_file(metadata, chunks, 5, False) == items.pack(whole)


@pytest.mark.parametrize("seed", range(4))
def test_a_segment_holds_what_was_written_across_buffers_and_syncs(tmp_path, seed):
    rng, path, written = random.Random(seed), tmp_path / "0", b""
    with SegmentFile(str(path), binary=True) as file:
        for size in rng.sample([0, 1, 8, 4096, BUFFER_BYTES, BUFFER_BYTES - 9, 9_000_001], 7):
            file.write(data := rng.randbytes(size))
            written += data
            if seed and rng.random() < 0.3:
                file.sync()
                assert path.read_bytes() == written
    assert path.read_bytes() == written


def test_a_write_that_fails_on_the_thread_fails_the_segment(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    file = SegmentFile(str(tmp_path / "0"), binary=True)
    resource.setrlimit(resource.RLIMIT_FSIZE, (BUFFER_BYTES // 2, limits[1]))
    try:
        file.write(bytes(BUFFER_BYTES + 1))
        with pytest.raises(OSError, match=str(errno.EFBIG)):
            file.sync()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    with pytest.raises(OSError, match=str(errno.EFBIG)):
        file.write(bytes(BUFFER_BYTES))
    file.close()
    assert (tmp_path / "0").stat().st_size == BUFFER_BYTES // 2


@pytest.mark.parametrize("in_memory", [False, True])
def test_writing_past_the_cache_works_where_the_kernel_cannot(tmp_path, in_memory):
    data = random.Random(0).randbytes(300_000)
    file = os.memfd_create("") if in_memory else os.open(tmp_path / "f", os.O_RDWR | os.O_CREAT)
    assert write_uncached(file, memoryview(data), 7) == len(data)
    assert os.pread(file, 400_000, 0) == bytes(7) + data
    os.close(file)

"""Each short cut gives the same bytes as the plain way."""

import errno
import hmac
import random
import resource
import signal

import borg.logger
import pytest
from borg.crypto import low_level
from borg.repository import Repository
from hypothesis import given
from hypothesis import strategies as st

from app.engine.repository import patches
from app.engine.repository.entries import write_entry
from app.engine.repository.folder.batch_put import put_all
from app.engine.repository.folder.direct_io import BUFFER_BYTES, SegmentFile


@given(st.binary(max_size=100), st.lists(st.binary(), min_size=1, max_size=3))
def test_a_key_that_is_set_up_once_gives_the_same_mac(key, messages):
    assert low_level.hmac.digest is patches._digest
    for message in messages:
        assert low_level.hmac_sha256(key, message) == hmac.digest(key, message, "sha256")


def put_together(repository, chunk_ids, stored):
    memory, end = memoryview(bytearray(100_000)), 0
    for chunk_id, data in zip(chunk_ids, stored, strict=True):
        end = write_entry(memory, end, chunk_id, len(data), data)
    put_all(repository, chunk_ids, list(map(len, stored)), memory[:end])


def put_each(repository, chunk_ids, stored):
    for chunk_id, data in zip(chunk_ids, stored, strict=True):
        repository.put(chunk_id, data)


@pytest.mark.parametrize("seed", range(3))
def test_putting_many_leaves_the_very_files_that_putting_each_does(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(borg.logger, "configured", True)
    left = []
    for put in (put_each, put_together):
        rng, folder, ids = random.Random(seed), tmp_path / put.__name__, []
        with Repository(str(folder), create=True, exclusive=True) as repository:
            repository.io.limit = 20_000
            for _ in range(60):
                some = [rng.randbytes(32) for _ in range(rng.choice([0, 1, 2, 20]))]
                ids += some
                if ids and rng.random() < 0.1 and ids[0] not in some:
                    some.append(ids[0])  # As after a cache that lost track of a chunk.
                put(repository, some, [rng.randbytes(rng.randrange(1, 300)) for _ in some])
                if some and rng.random() < 0.1:
                    repository.commit(compact=False)
            put(repository, [b"z" * 32], [b"last"])
            repository.commit(compact=False)
            assert repository.check()
        files = [path for path in folder.rglob("*") if path.is_file() and path.name != "config"]
        left.append({path.relative_to(folder): path.read_bytes() for path in files})
    assert left[0] == left[1]


def test_putting_many_keeps_to_a_quota(tmp_path, monkeypatch):
    monkeypatch.setattr(borg.logger, "configured", True)
    ids = [bytes([number]) * 32 for number in range(1, 9)]
    with (
        Repository(str(tmp_path / "r"), create=True, exclusive=True, storage_quota=500) as full,
        pytest.raises(Repository.StorageQuotaExceeded),
    ):
        put_together(full, ids, [bytes(100)] * len(ids))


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

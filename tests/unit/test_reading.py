"""Files of every size take the same way through the reader."""

import errno
import os
import resource
from pathlib import Path
from types import SimpleNamespace

import pytest
from borg.crypto.key import PlaintextKey

from app.domain.run import NoteKind
from app.engine.backup.file_reader import FolderToRead
from app.engine.backup.item_builder import ItemBuilder
from app.engine.backup.stamps import Stamper
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.primitives import ONE_CHUNK_UP_TO
from app.engine.repository.sealer import Sealer
from tests.support.files import MIB, noise
from tests.support.reading import read_files

SMALL_AND_LARGE = pytest.mark.parametrize("size", [100, 12 * MIB])


def evict(folder):
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@pytest.mark.parametrize("is_cached", [True, False])
def test_each_file_comes_whole_and_in_order_beside_those_that_fail(source, is_cached):
    edges = [each + more for each in (4096, ONE_CHUNK_UP_TO, MIB) for more in (-1, 0, 1)]
    contents = {str(size): noise(size, size) for size in [0, 1, *edges, 9 * MIB, 2]}
    for name, data in contents.items():
        (source / name).write_bytes(data)
    if not is_cached:
        evict(source)
    (source / "link").symlink_to("1")
    os.mkfifo(source / "pipe")
    open_before, waits = os.listdir("/proc/self/fd"), []

    names = ["absent", *contents, "link", "pipe", "1"]
    absent, *files, link, pipe, last = read_files(
        source, names, before_spinning_disk=lambda: waits.append(1)
    )

    assert [(file.data, file.item[b"size"]) for file in files] == [
        (data, len(data)) for data in contents.values()
    ]
    assert (absent.errno, link.errno, pipe.errno) == (errno.ENOENT, errno.ELOOP, errno.EAGAIN)
    assert last.data == contents["1"]
    assert waits or is_cached
    assert os.listdir("/proc/self/fd") == open_before


def test_a_file_that_is_longer_than_it_says_is_read_to_its_end():
    (file,) = read_files("/proc", ["version"])

    assert file.data == Path("/proc/version").read_bytes()
    assert file.item[b"size"] == len(file.data) > os.path.getsize("/proc/version")


@SMALL_AND_LARGE
def test_a_file_that_changed_once_is_read_again_and_its_neighbours_are_not(source, size):
    for name, data in {"before": b"1", "file": noise(size), "then": b"2"}.items():
        (source / name).write_bytes(data)
    calls = []

    def change():
        calls.append(1)
        if len(calls) == 2:
            with (source / "file").open("r+b") as file:
                file.write(b"the second version")
            os.utime(source / "file", (0, 1))

    before, file, then = read_files(source, ["before", "file", "then"], change)

    assert (before.data, file.data, then.data) == (b"1", (source / "file").read_bytes(), b"2")
    assert (file.doubt, file.item[b"mtime"]) == (None, 10**9)


@SMALL_AND_LARGE
def test_a_file_that_only_grows_is_taken_as_far_as_it_was_read(source, size):
    (source / "log").write_bytes(noise(size))

    def grow():
        with (source / "log").open("ab") as file:
            file.write(b"another line")

    (file,) = read_files(source, ["log"], grow)

    assert file.doubt is None
    assert file.item[b"size"] == len(file.data) >= size
    assert (source / "log").read_bytes().startswith(file.data)


def test_a_doubt_falls_on_its_own_file_alone(source):
    for name in "abc":
        (source / name).write_text(name)
    times = iter(range(100))

    files = read_files(source, "abc", lambda: os.utime(source / "b", (0, next(times))))

    assert [file.doubt for file in files] == [None, NoteKind.CHANGED_WHILE_READ, None]


def test_few_descriptors_are_enough(source):
    names = [str(number) for number in range(40)]
    for name in names:
        (source / name).write_text(name)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    highest = max(map(int, os.listdir("/proc/self/fd")))
    resource.setrlimit(resource.RLIMIT_NOFILE, (highest + 5, limits[1]))
    try:
        files = read_files(source, names)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)

    assert [file.data.decode() for file in files] == names


def test_a_destination_that_fails_during_a_read_is_not_blamed_on_the_file(source):
    def store_on_a_full_disk(_chunks, slot):
        with open("/dev/full", "wb", buffering=0) as full:
            full.write(slot)

    (source / "file").write_bytes(noise(20 * MIB))
    writer = SimpleNamespace(chunks=SimpleNamespace(store=store_on_a_full_disk))
    sealer = Sealer(KeyCopy.for_hashing(PlaintextKey(None)), "none")
    builder = ItemBuilder(writer, sealer, None, None, None)

    with pytest.raises(OSError, match=str(errno.ENOSPC)):
        builder.read(FolderToRead(bytes(source), None, Stamper(b"disk", True)), b"file")

"""The compiled calls that make a restored file."""

import os
import random
import tempfile

import pytest

from app.engine.restore.system import NewFile, rename_unless_taken


@pytest.fixture(params=[None, "/dev/shm"], ids=["on disk", "in memory"])
def folder(request):
    with tempfile.TemporaryDirectory(dir=request.param) as path:
        descriptor = os.open(path, os.O_RDONLY)
        yield descriptor
        os.close(descriptor)


def read(folder, name):
    with open(os.open(name, os.O_RDONLY, dir_fd=folder), "rb") as file:
        return file.read()


def test_pieces_of_any_size_and_holes_follow_each_other(folder):
    large = random.Random(0).randbytes(300_000)
    file = NewFile(folder, b"file", 0o600)
    file.append(b"taken back")
    file.resize(0)
    file.append(memoryview(b"..small")[2:])
    file.append_hole(7)
    file.append(large)
    file.append_hole(5000)
    file.close()
    assert read(folder, b"file") == b"small" + bytes(7) + large + bytes(5000)
    assert (file.owner, file.permissions) == ((os.geteuid(), os.getegid()), 0o600)


def test_nothing_is_replaced_or_followed(folder):
    NewFile(folder, b"new", 0o600).close()
    os.symlink("nowhere", "link", dir_fd=folder)
    with pytest.raises(FileExistsError):
        NewFile(folder, b"link", 0o600)
    with pytest.raises(ValueError, match="null"):
        rename_unless_taken(b"new", b"cut\0short", folder)
    assert not rename_unless_taken(b"new", b"link", folder)
    assert rename_unless_taken(b"new", b"free", folder)
    assert sorted(os.listdir(folder)) == ["free", "link"]

"""Makes and reads the files that tests back up."""

import contextlib
import ctypes
import os
import random
import struct

MIB = 1 << 20


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def write(folder, files):
    """`files` maps relative paths to their contents."""
    for name, content in files.items():
        write_file(folder / name, content)
    return folder


def fill(folder, *paths):
    """Writes small files that hold their own names."""
    write(folder, {path: os.fsencode(path) for path in paths})


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def edit_unnoticeably(path, data):
    """Puts the modification time back, as tag editors and encrypted containers do."""
    before = path.stat()
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def contents(folder):
    """The bytes of every regular file below the folder, by relative path."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@contextlib.contextmanager
def watching_opens(folder):
    """Gives a set that afterwards holds the files in the folder that any process opened."""
    in_open, in_folder, header = 0x20, 0x40000000, struct.Struct("iIII")
    libc = ctypes.CDLL(None)
    opened = set()
    with open(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), "rb", buffering=0) as events:
        assert libc.inotify_add_watch(events.fileno(), os.fsencode(folder), in_open) > 0
        yield opened
        data, at = events.read(1 << 20) or b"", 0
    while at < len(data):
        _, mask, _, length = header.unpack_from(data, at)
        at += header.size + length
        if not mask & in_folder:
            opened.add(data[at - length : at].rstrip(b"\0").decode())

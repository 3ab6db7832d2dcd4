"""Private copies of a file that keeps changing. They have no name, and vanish when closed."""

import contextlib
import fcntl
import mmap
import os
import time

from app import compat
from app.engine.syscalls import Status

CAN_CLONE = frozenset({"btrfs", "xfs", "bcachefs", "zfs"})
_FICLONE = 0x40049409
_BUSY_WITHIN_NS = 60 * 10**9


def is_busy(status: Status) -> bool:
    return abs(time.time_ns() - status.st_ctime_ns) < _BUSY_WITHIN_NS


def clone(descriptor: int, folder: int, closing: contextlib.ExitStack) -> int | None:
    """A reflink copy of the file, made atomically. None where that is impossible."""
    try:
        copy = os.open(".", compat.O_TMPFILE | os.O_RDWR, 0o600, dir_fd=folder)
        closing.callback(os.close, copy)
        fcntl.ioctl(copy, _FICLONE, descriptor)
    except OSError:
        return None
    return copy


class MemoryCopy:
    """A copy in memory. It is reused: refilling is several times as fast as the first fill."""

    def __init__(self, closing: contextlib.ExitStack):
        self._descriptor = compat.memfd_create("snapshot")
        self._map: mmap.mmap | None = None
        self._count = 0
        closing.callback(self._close)

    def fill(self, source: int, size: int) -> None:
        if self._map is None or len(self._map) < size:
            self._unmap()
            os.ftruncate(self._descriptor, room := size + size // 8 + mmap.PAGESIZE)
            self._map = mmap.mmap(self._descriptor, room)
        with memoryview(self._map) as memory:
            self._count = 0
            while count := os.preadv(source, [memory[self._count : size]], self._count):
                self._count += count

    def finish(self) -> int:
        """Returns the copy's descriptor."""
        self._unmap()
        os.ftruncate(self._descriptor, self._count)
        return self._descriptor

    def _unmap(self) -> None:
        if self._map:
            self._map.close()
        self._map = None

    def _close(self) -> None:
        self._unmap()
        os.close(self._descriptor)

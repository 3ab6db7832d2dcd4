"""Reads large files without disturbing the page cache, and skips large holes.

Pages that were cached stay cached, and those that we bring in are dropped again, so a backup evicts
nothing else. Workers take turns at a spinning disk.
"""

import contextlib
import ctypes
import errno
import mmap
import os
import re
from collections.abc import Callable, Iterator

from app.engine.repository.primitives import MAX_CHUNK_BYTES
from app.engine.syscalls import Status

HOLE = MAX_CHUNK_BYTES
"""Holes are skipped in aligned units of this size, each of which is one chunk of zeros."""
_READ_BYTES = 1 << 20
_WINDOW = 1 << 30

_libc = ctypes.CDLL(None)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]


class DiskReadLock:
    """Keeps a spinning disk from seeking between workers. Each holds it for a few megabytes."""

    def __init__(self) -> None:
        self._token = os.eventfd(1, os.EFD_SEMAPHORE)
        self._is_mine = False

    def acquire(self) -> None:
        if not self._is_mine:
            os.eventfd_read(self._token)
            self._is_mine = True

    def release(self) -> None:
        if self._is_mine:
            self._is_mine = False
            os.eventfd_write(self._token, 1)


class LargeFile:
    def __init__(self, descriptor: int, status: Status, before_disk: Callable[[], None]):
        self._descriptor = descriptor
        self._size = status.st_size
        self._has_holes = status.st_blocks * 512 + HOLE <= status.st_size
        self._before_disk = before_disk
        self._at = self._window = self._window_end = self._dropped = 0
        self._cached = b""
        self._ended = False

    def head(self, count: int) -> bytes:
        self._note_cached_pages()
        if self._cached.startswith(b"\0"):
            self._before_disk()
        return os.pread(self._descriptor, count, 0)

    def stretches(self) -> Iterator[bool]:
        """Yields True for a stretch of data, to be taken with `read`, and False for one HOLE."""
        while not self._ended:
            if self._at_hole():
                self._at += HOLE
                yield False
            else:
                yield True
        self.forget()

    def forget(self) -> None:
        """Drops the pages that were not in the page cache before we read them."""
        self._drop_behind(self._window_end)

    def read(self, wanted: int) -> bytes:
        """Returns no bytes at the end of a stretch."""
        if self._at_hole():
            return b""
        if self._at >= self._window_end:
            self._note_cached_pages()
        count = min(wanted, _READ_BYTES - self._at % _READ_BYTES)
        page = (self._at - self._window) // mmap.PAGESIZE
        if self._cached[page : page + 1] == b"\0":
            self._before_disk()
        data = os.pread(self._descriptor, count, self._at)
        self._at += len(data)
        self._ended = not data
        if self._at - self._dropped >= 2 * HOLE:
            self._drop_behind(self._at - self._at % HOLE)
        return data

    def _at_hole(self) -> bool:
        if not self._has_holes or self._at % HOLE:
            return False
        try:
            data = os.lseek(self._descriptor, self._at, os.SEEK_DATA)
        except OSError as error:
            data = os.fstat(self._descriptor).st_size if error.errno == errno.ENXIO else 0
        return bool(data >= self._at + HOLE)

    def _note_cached_pages(self) -> None:
        """Notes which pages are cached. Done far ahead, before read-ahead brings in more."""
        self._drop_behind(self._window_end)
        self._window = self._dropped = self._at - self._at % _WINDOW
        self._window_end = self._window + _WINDOW
        length = max(1, min(_WINDOW, self._size - self._window))
        pages = ctypes.create_string_buffer(-(-length // mmap.PAGESIZE))
        address = ctypes.c_void_p(
            _libc.mmap(
                None, length, mmap.PROT_READ, mmap.MAP_SHARED, self._descriptor, self._window
            )
        )
        if address.value != ctypes.c_void_p(-1).value:
            _libc.mincore(address, ctypes.c_size_t(length), pages)
            _libc.munmap(address, ctypes.c_size_t(length))
        self._cached = pages.raw

    def _drop_behind(self, end: int) -> None:
        first, last = ((at - self._window) // mmap.PAGESIZE for at in (self._dropped, end))
        for run in re.compile(b"\0+").finditer(self._cached, first, last):
            start, stop = (self._window + page * mmap.PAGESIZE for page in run.span())
            _drop(self._descriptor, start, stop - start)
        self._dropped = end


def _drop(descriptor: int, start: int, length: int) -> None:
    with contextlib.suppress(OSError):
        os.posix_fadvise(descriptor, start, length, os.POSIX_FADV_DONTNEED)

# cython: language_level=3, auto_pickle=False
"""Reads a file without disturbing the page cache, and skips large holes.

Pages that were cached stay cached, and those that we bring in are dropped again, so a backup evicts
nothing else.
"""

import errno as errors
import mmap
import os

from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from libc.errno cimport EINTR, errno
from posix.mman cimport MAP_FAILED, MAP_SHARED, PROT_READ, mmap as c_mmap, munmap
from posix.uio cimport iovec

from app.engine.repository.primitives import MAX_CHUNK_BYTES, ONE_CHUNK_UP_TO

cdef extern from "<fcntl.h>" nogil:
    enum: POSIX_FADV_DONTNEED, POSIX_FADV_WILLNEED
    int posix_fadvise(int, long long, long long, int)

cdef extern from "<sys/mman.h>" nogil:
    int mincore(void *, size_t, unsigned char *)

cdef extern from "<sys/uio.h>" nogil:
    enum: RWF_NOWAIT
    ssize_t preadv2(int, const iovec *, int, long long, int)

HOLE = MAX_CHUNK_BYTES

cdef long long _HOLE = HOLE, _ONE_CHUNK = ONE_CHUNK_UP_TO, _PAGE = mmap.PAGESIZE
cdef long long _READ_BYTES = 1 << 20, _WINDOW = 1 << 30


cdef class Contents:
    cdef int begin(self, int descriptor, Status status, before_disk) except -1:
        """Reads a small file if it is cached, or else asks the disk for it without waiting."""
        self._descriptor, self._before_disk = descriptor, before_disk
        self._size = status.raw.st_size
        self._cached = self._ahead = b""
        if self._size > _ONE_CHUNK:
            self._has_holes = status.raw.st_blocks * 512 + _HOLE <= self._size
            return self._note_cached_pages()
        # Where one read takes it all, trying that tells what is cached at no cost.
        self._window_end = _WINDOW
        self._ahead = self._read(_READ_BYTES, RWF_NOWAIT)
        if not self._ended:
            self._ahead, self._at, self._cached = b"", 0, bytes(self._size // _PAGE + 1)
            if before_disk:
                before_disk()
            _advise(descriptor, 0, self._size, POSIX_FADV_WILLNEED)
        return 0

    cdef bytes head(self):
        """The first bytes. Ask before `chunks`."""
        if not self._at:
            self._ahead = self._next(_READ_BYTES)
        return self._ahead

    cdef object chunks(self, chunker):
        """Up to the file's true end, whatever its status said, as `cut_in_place` gives them."""
        cdef bytes head = self.head()
        if self._ended and len(head) <= _ONE_CHUNK:
            return (head,) if head else ()
        return self._cut(chunker)

    def _cut(self, chunker):
        while self._ahead or not self._ended:
            if not self._ahead and self._at_hole():
                self._at += _HOLE
                yield HOLE
            else:
                yield from chunker.cut_in_place(self)

    def read(self, Py_ssize_t wanted):
        """For the chunker."""
        cdef bytes data = self._ahead or self._next(wanted)
        self._ahead = data[wanted:]
        return data[:wanted] if self._ahead else data

    cdef int forget(self) except -1:
        """Drops the pages that were not in the page cache before we read them."""
        return self._drop_behind(self._window_end)

    cdef bytes _next(self, long long wanted):
        """No bytes at a hole and at the end."""
        cdef bytes data = b""
        cdef long long page
        while not (data or self._ended or self._at_hole()):
            if self._at >= self._window_end:
                self._note_cached_pages()
            page = (self._at - self._window) // _PAGE
            if self._before_disk and page < len(self._cached) and not self._cached[page]:
                self._before_disk()
            data = self._read(min(wanted, _READ_BYTES - self._at % _READ_BYTES), 0)
        if self._at - self._dropped >= 2 * _HOLE:
            self._drop_behind(self._at - self._at % _HOLE)
        return data

    cdef bytes _read(self, long long wanted, int flags):
        """At the size that the file was said to have, it tries one byte more, to see the end."""
        cdef bint may_end = not self._is_longer and self._at + wanted >= self._size
        if may_end:
            wanted = max(self._size - self._at, 0)
        cdef bytes data = PyBytes_FromStringAndSize(NULL, wanted)
        cdef iovec parts[2]
        cdef char beyond
        cdef ssize_t count
        cdef int code = EINTR
        parts[0].iov_base, parts[0].iov_len = PyBytes_AsString(data), wanted
        parts[1].iov_base, parts[1].iov_len = &beyond, 1
        while code == EINTR:
            with nogil:
                count = preadv2(self._descriptor, parts, 1 + may_end, self._at, flags)
                code = errno if count < 0 else 0
        if code and flags & RWF_NOWAIT:  # Not cached, or the file system will not tell.
            return b""
        if code:
            raise OSError(code, os.strerror(code))
        self._is_longer |= count > wanted
        self._ended = (may_end and count == wanted) or (not count and not flags & RWF_NOWAIT)
        self._at += min(count, wanted)
        return data if count >= wanted else data[:count]

    cdef bint _at_hole(self) except -1:
        if not self._has_holes or self._at % _HOLE:
            return False
        try:
            data = os.lseek(self._descriptor, self._at, os.SEEK_DATA)
        except OSError as error:
            data = os.fstat(self._descriptor).st_size if error.errno == errors.ENXIO else 0
        return data >= self._at + _HOLE

    cdef int _note_cached_pages(self) except -1:
        """Done far ahead, before read-ahead brings in more."""
        self._drop_behind(self._window_end)
        self._window = self._dropped = self._at - self._at % _WINDOW
        self._window_end = self._window + _WINDOW
        cdef long long length = max(1, min(_WINDOW, self._size - self._window))
        cdef bytearray pages = bytearray((length + _PAGE - 1) // _PAGE)
        cdef unsigned char *into = pages
        cdef void *mapped
        with nogil:
            mapped = c_mmap(NULL, length, PROT_READ, MAP_SHARED, self._descriptor, self._window)
            if mapped != MAP_FAILED:
                mincore(mapped, length, into)
                munmap(mapped, length)
        self._cached = bytes(pages)
        return 0

    cdef int _drop_behind(self, long long end) except -1:
        cdef const char *cached = self._cached
        cdef long long last = min((end - self._window) // _PAGE, len(self._cached))
        cdef long long page = (self._dropped - self._window) // _PAGE, first
        while page < last:
            first = page
            while page < last and not cached[page]:
                page += 1
            if page > first:
                start, length = self._window + first * _PAGE, (page - first) * _PAGE
                _advise(self._descriptor, start, length, POSIX_FADV_DONTNEED)
            page += 1
        self._dropped = end
        return 0


cdef void _advise(int descriptor, long long start, long long length, int advice) noexcept:
    with nogil:
        posix_fadvise(descriptor, start, length, advice)

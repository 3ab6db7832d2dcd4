cimport cython

from app.engine.syscalls cimport Status


@cython.final
cdef class Contents:
    cdef int _descriptor
    cdef long long _size, _at, _window, _window_end, _dropped
    cdef bint _has_holes, _is_longer, _ended
    cdef bytes _cached  # For each page of the window, zero if it was not in the page cache.
    cdef bytes _ahead  # Read, and not yet taken.
    cdef object _before_disk

    cdef int begin(self, int descriptor, Status status, before_disk) except -1
    cdef bytes head(self)
    cdef object chunks(self, chunker)
    cdef int forget(self) except -1

    cdef bytes _next(self, long long wanted)
    cdef bytes _read(self, long long wanted, int flags)
    cdef bint _at_hole(self) except -1
    cdef int _note_cached_pages(self) except -1
    cdef int _drop_behind(self, long long end) except -1

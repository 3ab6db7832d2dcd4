# cython: language_level=3, auto_pickle=False
"""The system calls that a restore makes for every file, and those that Python lacks.

`system.pyi` says what each does.
"""

import os
from sys import audit

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_SetFromErrno
from libc.errno cimport EEXIST, EINTR, EINVAL, ENOSYS, EOPNOTSUPP, errno
from libc.string cimport strlen
from posix.fcntl cimport O_CREAT, O_EXCL, O_WRONLY
from posix.stat cimport fstat, struct_stat
from posix.uio cimport iovec
from posix.unistd cimport close, pwrite

cdef extern from "<fcntl.h>" nogil:
    enum: AT_FDCWD, O_CLOEXEC, POSIX_FADV_DONTNEED
    int openat(int, const char *, int, ...)
    int posix_fadvise(int, long long, long long, int)

cdef extern from "<stdio.h>" nogil:
    enum: RENAME_NOREPLACE
    int renameat2(int, const char *, int, const char *, unsigned int)

cdef extern from "<sys/uio.h>" nogil:
    ssize_t pwritev2(int, const iovec *, int, long long, int)

cdef extern from "<unistd.h>" nogil:
    int c_syncfs "syncfs"(int)

cdef enum:
    CREATING = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC
    DONT_CACHE = 0x80  # RWF_DONTCACHE, which older headers lack.
    UNCACHED_FROM = 128 << 10


cdef const char *_whole(bytes name) except NULL:
    cdef const char *text = name
    if <Py_ssize_t>strlen(text) != len(name):
        raise ValueError("embedded null byte")
    return text


cdef ssize_t _write_uncached(int file, char *data, size_t size, long long at) noexcept nogil:
    cdef iovec part
    part.iov_base, part.iov_len = data, size
    cdef ssize_t written = pwritev2(file, &part, 1, at, DONT_CACHE)
    if written < 0 and errno == EOPNOTSUPP:  # Before Linux 6.14, and on some file systems.
        written = pwrite(file, data, size, at)
        if written > 0:
            posix_fadvise(file, 0, at + written, POSIX_FADV_DONTNEED)
    return written


cdef class NewFile:
    cdef readonly int descriptor
    cdef struct_stat made
    cdef long long size

    def __cinit__(self, int folder, bytes name not None, unsigned int permissions):
        self.descriptor = -1
        cdef const char *text = _whole(name)
        audit("open", name, None, CREATING)
        while self.descriptor < 0:
            self.descriptor = openat(folder, text, CREATING, permissions)
            if self.descriptor < 0 and errno != EINTR:
                PyErr_SetFromErrno(OSError)
        if fstat(self.descriptor, &self.made):
            PyErr_SetFromErrno(OSError)

    def __dealloc__(self):
        if self.descriptor >= 0:
            close(self.descriptor)

    @property
    def owner(self):
        return self.made.st_uid, self.made.st_gid

    @property
    def permissions(self):
        return self.made.st_mode & 0o7777

    def append(self, data):
        cdef Py_buffer view
        cdef ssize_t written, done = 0
        PyObject_GetBuffer(data, &view, PyBUF_SIMPLE)
        cdef char *start = <char *>view.buf
        try:
            while done < view.len:
                with nogil:
                    if view.len < UNCACHED_FROM:
                        written = pwrite(self.descriptor, start + done, view.len - done, self.size)
                    else:
                        written = _write_uncached(
                            self.descriptor, start + done, view.len - done, self.size
                        )
                if written >= 0:
                    done += written
                    self.size += written
                elif errno != EINTR:
                    PyErr_SetFromErrno(OSError)
        finally:
            PyBuffer_Release(&view)

    def resize(self, long long size):
        os.ftruncate(self.descriptor, size)
        self.size = size

    def append_hole(self, long long size):
        self.resize(self.size + size)

    def close(self):
        cdef int descriptor = self.descriptor
        self.descriptor = -1
        if close(descriptor) and errno != EINTR:
            PyErr_SetFromErrno(OSError)


def rename_unless_taken(bytes old not None, bytes new not None, int folder=AT_FDCWD):
    cdef const char *source = _whole(old)
    cdef const char *target = _whole(new)
    audit("os.rename", old, new, folder, folder)
    while renameat2(folder, source, folder, target, RENAME_NOREPLACE):
        if errno == EEXIST:
            return False
        if errno in (EINVAL, ENOSYS, EOPNOTSUPP):
            # NFS and many FUSE file systems lack RENAME_NOREPLACE, so test and rename in two steps.
            if os.access(new, os.F_OK, dir_fd=folder, follow_symlinks=False):
                return False
            os.rename(old, new, src_dir_fd=folder, dst_dir_fd=folder)
            break
        if errno != EINTR:
            PyErr_SetFromErrno(OSError)
    return True


def syncfs(int descriptor):
    cdef int failed
    with nogil:
        failed = c_syncfs(descriptor)
    if failed:
        PyErr_SetFromErrno(OSError)

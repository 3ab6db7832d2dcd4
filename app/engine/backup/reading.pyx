# cython: language_level=3, auto_pickle=False
"""Opens, stamps, describes, reads and packs a file, once. `reading.pyi` has the details."""

import errno as errors
import os
import time
from concurrent.futures import ThreadPoolExecutor

cimport cython
from libc.errno cimport EINTR, EPERM, errno
from posix.stat cimport S_ISREG
from posix.time cimport timespec
from posix.unistd cimport close

from app.engine.backup.contents cimport Contents
from app.engine.backup.metadata cimport describe
from app.engine.syscalls cimport Status, fstat

from app.catalog.files_cache import UNTRUSTED
from app.catalog.items import pack_in_order
from app.domain.paths import prefix_of
from app.domain.units import DATABASE_START
from app.engine.repository.primitives import Chunker, copied
from app.engine.runtime.workers import map_in_order
from app.engine.source.opening import OPEN_FLAGS
from app.engine.source.walk import open_folder

cdef extern from "<fcntl.h>" nogil:
    enum: O_CLOEXEC, O_NOATIME, SYNC_FILE_RANGE_WAIT_BEFORE, SYNC_FILE_RANGE_WRITE
    int openat(int, const char *, int, ...)
    int sync_file_range(int, long long, long long, unsigned int)

cdef enum:
    FILES_AT_ONCE = 64
    BYTES_AT_ONCE = 1 << 20
    THREADS_ABOVE = 16 << 20
    CHUNKS_AHEAD = 3  # So a chunk that is slow to compress does not hold up the chunker.

cdef int _OPEN_FLAGS = OPEN_FLAGS | O_CLOEXEC


@cython.final
cdef class Reading:
    cdef readonly bytes name, packed
    cdef readonly Status before
    cdef readonly int descriptor
    cdef readonly list chunks
    cdef readonly long long size
    cdef readonly bint has_changed
    cdef public bytes stamp
    cdef Contents _contents
    cdef dict _item


cdef class Reader:
    cdef readonly object folder, sealer, collector
    cdef readonly int folder_fd
    cdef object _chunker, _executor, _before_spinning_disk, _between_files, _before_disk
    cdef object _seal, _add_chunk, _stamp, _has_settled
    cdef int _threads
    cdef bytes _prefix

    def __init__(self, sealer, collector, threads=1, before_spinning_disk=None, between_files=None):
        self.sealer, self.collector, self._chunker = sealer, collector, Chunker(sealer.chunk_seed)
        self._seal, self._add_chunk = sealer.seal, collector.add_chunk
        self._threads, self._executor = threads, ThreadPoolExecutor(threads)
        self._before_spinning_disk, self._between_files = before_spinning_disk, between_files

    def read(self, folder, list names not None, list sizes not None):
        cdef Py_ssize_t done = 0
        try:
            self.folder_fd, status = open_folder(folder.path, folder.identity, os.O_PATH)
        except OSError as error:
            for _ in names:
                self.collector.fail(error)
            return
        try:
            self.folder, self._prefix = folder, prefix_of(folder.path)
            self._stamp, self._has_settled = folder.stamper.stamp, folder.stamper.has_settled
            is_replaced = folder.identity not in (None, (status.st_dev, status.st_ino))
            if is_replaced and folder.stamper.has_change_times:
                self._has_settled = _never  # The listed folder's fingerprint does not cover these.
            self._before_disk = self._before_spinning_disk if folder.is_rotational else None
            while done < len(names):
                if self._between_files:
                    self._between_files()
                done += self._read_some(names[done : done + _how_many(sizes, done)])
        finally:
            close(self.folder_fd)
        self.collector.end_group()

    cdef Py_ssize_t _read_some(self, list names) except -1:
        """Begins them all first, so that the disk is asked for all at once. Returns how many."""
        cdef list descriptors = [], files = []
        cdef Status status
        try:
            try:
                for name in names:
                    descriptors.append(descriptor := self.open(name))
                    status = fstat(descriptor)
                    if not S_ISREG(status.raw.st_mode):
                        raise OSError(errors.EAGAIN, "Replaced during the backup")
                    files.append(self.begin(name, status, descriptor))
            except OSError as error:
                if not files:  # Otherwise it gets another try, once the others are closed.
                    self.collector.fail(error)
            for file in files:
                self._read_file(file)
        finally:
            for descriptor in descriptors:
                close(descriptor)
        return len(files) or 1

    cdef int _read_file(self, Reading file) except -1:
        try:
            if not self.read_specially(file, file._contents.head().startswith(DATABASE_START)):
                self.finish(file, True)
                if file.has_changed:
                    self.read_again(file)
                else:
                    self.collector.finish((file,))
        except OSError as error:
            self.collector.fail(error)
        return file._contents.forget()

    cdef int open(self, bytes name) except -1:
        cdef const char *path = name
        cdef int descriptor, code = EINTR, flags = _OPEN_FLAGS | O_NOATIME
        while code == EINTR:
            with nogil:
                descriptor = openat(self.folder_fd, path, flags)
                code = errno if descriptor < 0 else 0
            if code == EPERM and flags & O_NOATIME:  # Only a file's owner may use that.
                code, flags = EINTR, _OPEN_FLAGS
        if code:
            raise OSError(code, os.strerror(code))
        return descriptor

    def open_file(self, bytes name not None):
        return self.open(name)

    cdef Reading begin(self, bytes name, Status before, int descriptor, int copy=-1):
        cdef Reading file = Reading.__new__(Reading)
        file.name, file.before, file.descriptor, file.chunks = name, before, descriptor, []
        is_settled = self._has_settled(before, time.time_ns())
        with nogil:  # Only once it is written out does a write through `mmap` move its times.
            sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE)
        file._contents = Contents.__new__(Contents)
        if copy < 0:
            file._contents.begin(descriptor, before, self._before_disk)
        else:
            file._contents.begin(copy, fstat(copy), self._before_disk)
        file.stamp = self._stamp(before, descriptor) if is_settled else UNTRUSTED
        file._item = describe(self._prefix + name, before, descriptor, file.chunks)
        return file

    cdef int finish(self, Reading file, bint is_first) except -1:
        cdef tuple chunk
        # A retry ignores the known chunks: those that the last attempt stored are released.
        seal = self._seal if is_first else self.sealer.seal_anew
        pieces = file._contents.chunks(self._chunker)
        if file.before.raw.st_size > THREADS_ABOVE and self._threads > 1:
            ahead = self._threads + CHUNKS_AHEAD
            chunks = map_in_order(self._executor, seal, map(copied, pieces), ahead)
        else:
            chunks = map(seal, pieces)
        for sealed in chunks:
            chunk = self._add_chunk(sealed)
            file.chunks.append(chunk)
            file.size += chunk[1]
        file._contents.forget()
        file.has_changed = _differ(file.before, fstat(file.descriptor))
        if file.has_changed or file.size != file.before.raw.st_size:
            file.stamp, file._item[b"size"] = UNTRUSTED, file.size
        file.packed = pack_in_order(file._item)
        return 0

    def read_once(self, name, Status before not None, descriptor, source, is_first):
        file = self.begin(name, before, descriptor, -1 if source == descriptor else source)
        self.finish(file, is_first)
        return file


def _never(*_):
    return False


cdef Py_ssize_t _how_many(list sizes, Py_ssize_t start) except -1:
    """How many files to begin together."""
    cdef long long total = 0
    cdef Py_ssize_t count = 0
    for size in sizes[start : start + FILES_AT_ONCE]:
        total += size
        if total > BYTES_AT_ONCE:
            break
        count += 1
    return count or 1


cdef bint _differ(Status one, Status other) noexcept:
    return not (
        one.raw.st_size == other.raw.st_size
        and _is_same(one.raw.st_mtim, other.raw.st_mtim)
        and _is_same(one.raw.st_ctim, other.raw.st_ctim)
    )


cdef inline bint _is_same(timespec one, timespec other) noexcept:
    return one.tv_sec == other.tv_sec and one.tv_nsec == other.tv_nsec

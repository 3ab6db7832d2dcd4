# cython: language_level=3, auto_pickle=False
"""The system calls that are made for every file. From Python, each costs twice what it does.

It knows nothing of Borg. Whatever is not the common case is left to its callers.
`syscalls.pyi` says what each function does.
"""

import os

from cpython.bytes cimport PyBytes_AsString, PyBytes_FromString, PyBytes_FromStringAndSize
from libc.errno cimport EINTR, EPERM, errno
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, strcmp
from posix.fcntl cimport AT_SYMLINK_NOFOLLOW, O_RDONLY
from posix.stat cimport S_ISREG, fstat as c_fstat, fstatat, struct_stat
from posix.time cimport timespec
from posix.uio cimport iovec
from posix.unistd cimport close

cdef extern from "<fcntl.h>" nogil:
    enum: O_CLOEXEC, O_NOATIME, O_NOCTTY, O_NOFOLLOW, O_NONBLOCK
    enum: POSIX_FADV_DONTNEED, POSIX_FADV_WILLNEED
    enum: SYNC_FILE_RANGE_WAIT_BEFORE, SYNC_FILE_RANGE_WRITE
    int sync_file_range(int, long long, long long, unsigned int)
    int openat(int, const char *, int, ...)
    int posix_fadvise(int, long long, long long, int)

cdef extern from "<dirent.h>" nogil:
    struct dirent64:
        unsigned short d_reclen
        char d_name[256]
    ssize_t getdents64(int, void *, size_t)

cdef extern from "<sys/stat.h>" nogil:
    enum: STATX_BTIME
    struct statx_timestamp:
        long long tv_sec
        unsigned int tv_nsec
    struct statx_result "statx":
        unsigned int stx_mask
        statx_timestamp stx_btime
    int statx(int, const char *, int, unsigned int, statx_result *)

cdef extern from "<sys/uio.h>" nogil:
    enum: RWF_NOWAIT
    ssize_t preadv2(int, const iovec *, int, long long, int)

cdef extern from "<sys/xattr.h>" nogil:
    ssize_t flistxattr(int, char *, size_t)

cdef extern from "<sys/ioctl.h>" nogil:
    int ioctl(int, unsigned long, ...)

cdef extern from "<linux/fs.h>":
    enum: FS_APPEND_FL, FS_COMPR_FL, FS_IMMUTABLE_FL, FS_NODUMP_FL
    unsigned long FS_IOC_GETFLAGS

cdef enum:
    READING = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC
    BILLION = 1000000000


cdef class Status:
    cdef struct_stat raw

    @property
    def st_mode(self): return self.raw.st_mode
    @property
    def st_dev(self): return <uint64_t>self.raw.st_dev
    @property
    def st_ino(self): return <uint64_t>self.raw.st_ino
    @property
    def st_nlink(self): return self.raw.st_nlink
    @property
    def st_uid(self): return self.raw.st_uid
    @property
    def st_gid(self): return self.raw.st_gid
    @property
    def st_rdev(self): return <uint64_t>self.raw.st_rdev
    @property
    def st_size(self): return self.raw.st_size
    @property
    def st_blocks(self): return self.raw.st_blocks
    @property
    def st_mtime_ns(self): return _nanoseconds(self.raw.st_mtim)
    @property
    def st_ctime_ns(self): return _nanoseconds(self.raw.st_ctim)


cdef object _nanoseconds(timespec time):
    if -9 * <long long>BILLION < time.tv_sec < 9 * <long long>BILLION:
        return <long long>time.tv_sec * BILLION + time.tv_nsec
    return <object>time.tv_sec * <object>BILLION + <object>time.tv_nsec


cdef int _fail() except -1:
    code = errno
    raise OSError(code, os.strerror(code))


cdef int _lstat(int folder, const char *name, struct_stat *into) noexcept nogil:
    while fstatat(folder, name, into, AT_SYMLINK_NOFOLLOW):
        if errno != EINTR:
            return -1
    return 0


def lstat(bytes name not None, int folder=-100):
    cdef Status status = Status.__new__(Status)
    if b"\0" in name:
        raise ValueError("embedded null byte")
    if _lstat(folder, name, &status.raw):
        _fail()
    return status


def fstat(int descriptor):
    cdef Status status = Status.__new__(Status)
    while c_fstat(descriptor, &status.raw):
        if errno != EINTR:
            _fail()
    return status


def birth_time(bytes path not None):
    cdef statx_result found
    if statx(-100, path, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &found):
        _fail()
    if found.stx_mask & STATX_BTIME and found.stx_btime.tv_sec:
        return <object>found.stx_btime.tv_sec * <object>BILLION + found.stx_btime.tv_nsec


cpdef void expose_mapped_writes(int descriptor) noexcept:
    with nogil:
        sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE)


def names_in(int folder, Py_ssize_t most):
    cdef uint64_t buffer[4096]
    cdef ssize_t filled, at
    cdef dirent64 *entry
    cdef set names = set()
    while len(names) <= most:
        with nogil:
            filled = getdents64(folder, buffer, sizeof(buffer))
        if filled == 0:
            break
        if filled < 0 and errno != EINTR:
            _fail()
        at = 0
        while at < filled:
            entry = <dirent64 *>(<char *>buffer + at)
            if strcmp(entry.d_name, ".") and strcmp(entry.d_name, ".."):
                names.add(PyBytes_FromString(entry.d_name))
            at += entry.d_reclen
    return names


def lstat_all(int folder, list names not None, set untouched not None, long long largest):
    cdef Status status
    cdef bytes name
    cdef Py_ssize_t at
    cdef list statuses = [], odd = []
    for at, name in enumerate(names):
        status = Status.__new__(Status)
        if (untouched and name in untouched) or _lstat(folder, name, &status.raw):
            status = None
        if status is None or not S_ISREG(status.raw.st_mode) or status.raw.st_size > largest:
            odd.append(at)
        statuses.append(status)
    return statuses, odd


def stamps(statuses, context_of):
    cdef Status status
    cdef uint64_t words[7]
    cdef long long uid = -1, gid = -1
    cdef list made = []
    for each in statuses:
        status = <Status?>each
        if status is None:
            raise TypeError("a status is missing")
        if status.raw.st_uid != uid or status.raw.st_gid != gid:
            uid, gid = status.raw.st_uid, status.raw.st_gid
            words[0] = context_of(uid, gid)
        words[1], words[2], words[3] = status.raw.st_ino, status.raw.st_size, status.raw.st_nlink
        words[4], words[5] = status.raw.st_mtim.tv_sec, status.raw.st_ctim.tv_sec
        words[6] = <uint64_t>status.raw.st_mtim.tv_nsec << 32 | <uint64_t>status.raw.st_ctim.tv_nsec
        made.append(PyBytes_FromStringAndSize(<char *>words, sizeof(words)))
    return made


cdef class _SmallFile:
    cdef int descriptor
    cdef Status status
    cdef bytes data
    cdef object extras
    cdef ssize_t count

    def __cinit__(self):
        self.descriptor = -1

    def __dealloc__(self):
        self.close()

    cdef void close(self) noexcept:
        if self.descriptor >= 0:
            close(self.descriptor)
        self.descriptor = -1

    cdef bint open(self, int folder, bytes name, Py_ssize_t largest, extras_of) except -1:
        cdef unsigned int flags[2]
        self.descriptor = openat(folder, name, READING | O_NOATIME)
        if self.descriptor < 0 and errno == EPERM:  # Only its owner may keep its access time still.
            self.descriptor = openat(folder, name, READING)
        self.status = Status.__new__(Status)
        if self.descriptor < 0 or c_fstat(self.descriptor, &self.status.raw):
            return False
        if not S_ISREG(self.status.raw.st_mode) or not 0 <= self.status.raw.st_size <= largest:
            return False
        if not (_is_usual(self.status.raw.st_mtim) and _is_usual(self.status.raw.st_ctim)):
            return False
        expose_mapped_writes(self.descriptor)
        flags[0] = 0
        ioctl(self.descriptor, FS_IOC_GETFLAGS, flags)
        flags[0] &= FS_APPEND_FL | FS_COMPR_FL | FS_IMMUTABLE_FL | FS_NODUMP_FL
        if flags[0] or flistxattr(self.descriptor, NULL, 0):
            try:
                self.extras = extras_of(name, self.status, self.descriptor)
            except OSError:
                return False
        self.data = PyBytes_FromStringAndSize(NULL, self.status.raw.st_size)
        return True

    cdef bint read(self, int flags) noexcept:
        cdef iovec parts[2]
        cdef char beyond  # Shows a file that is longer than it says.
        parts[0].iov_base, parts[0].iov_len = PyBytes_AsString(self.data), self.status.raw.st_size
        parts[1].iov_base, parts[1].iov_len = &beyond, 1
        if flags & RWF_NOWAIT:
            self.count = preadv2(self.descriptor, parts, 2, 0, flags)
        else:
            with nogil:
                self.count = preadv2(self.descriptor, parts, 2, 0, flags)
                posix_fadvise(self.descriptor, 0, 0, POSIX_FADV_DONTNEED)
        return self.count == self.status.raw.st_size

    cdef bint starts_with(self, bytes start) noexcept:
        cdef Py_ssize_t size = len(start)
        return self.count >= size and not memcmp(<char *>self.data, <char *>start, size)

    cdef bint end_unchanged(self) noexcept:
        cdef struct_stat after
        cdef struct_stat *before = &self.status.raw
        cdef bint failed = c_fstat(self.descriptor, &after)
        self.close()
        return not (
            failed
            or after.st_size != before.st_size
            or _differ(after.st_mtim, before.st_mtim)
            or _differ(after.st_ctim, before.st_ctim)
        )


def read_small(
    int folder, names, Py_ssize_t largest, Py_ssize_t room, bytes unwanted not None,
    before_disk, extras_of,
):
    cdef _SmallFile file
    cdef list begun = [], whole = []
    for name in names:
        file = _SmallFile.__new__(_SmallFile)
        if not file.open(folder, name, min(largest, room), extras_of):
            break
        room -= file.status.raw.st_size
        if not file.read(RWF_NOWAIT):  # Not cached, or the file system will not tell.
            before_disk()
            posix_fadvise(file.descriptor, 0, 0, POSIX_FADV_WILLNEED)
        elif not file.end_unchanged() or file.starts_with(unwanted):
            break
        begun.append(file)
    for file in begun:
        if file.descriptor >= 0 and not (file.read(0) and file.end_unchanged()):
            break
        if file.starts_with(unwanted):
            break
        whole.append((file.status, file.data, file.extras))
    return whole


cdef inline bint _is_usual(timespec time) noexcept:
    return 0 <= time.tv_sec < 9 * <long long>BILLION


cdef inline bint _differ(timespec one, timespec other) noexcept:
    return one.tv_sec != other.tv_sec or one.tv_nsec != other.tv_nsec

# cython: language_level=3, auto_pickle=False
"""The system calls that are made for every file. From Python, each costs twice what it does.

It knows nothing of Borg. `syscalls.pyi` says what each function does.
"""

from cpython.bytes cimport PyBytes_FromString, PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_SetFromErrno
from libc.errno cimport EINTR, errno
from libc.stdint cimport uint64_t
from libc.string cimport strcmp
from posix.fcntl cimport AT_SYMLINK_NOFOLLOW
from posix.stat cimport S_ISREG, fstat as c_fstat, fstatat, struct_stat
from posix.time cimport timespec

cdef extern from "<dirent.h>" nogil:
    struct dirent64:
        unsigned short d_reclen
        char d_name[256]
    ssize_t getdents64(int, void *, size_t)

cdef enum:
    BILLION = 1000000000


cdef class Status:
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
    def st_mtime_ns(self): return nanoseconds(self.raw.st_mtim)
    @property
    def st_ctime_ns(self): return nanoseconds(self.raw.st_ctim)


cdef object nanoseconds(timespec time):
    if -9 * <long long>BILLION < time.tv_sec < 9 * <long long>BILLION:
        return <long long>time.tv_sec * BILLION + time.tv_nsec
    return <object>time.tv_sec * <object>BILLION + <object>time.tv_nsec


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
        PyErr_SetFromErrno(OSError)
    return status


cpdef Status fstat(int descriptor):
    cdef Status status = Status.__new__(Status)
    while c_fstat(descriptor, &status.raw):
        if errno != EINTR:
            PyErr_SetFromErrno(OSError)
    return status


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
            PyErr_SetFromErrno(OSError)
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


cpdef bytes stamp(Status status, uint64_t context):
    if status is None:
        raise TypeError("a status is missing")
    cdef uint64_t words[7]
    words[0] = context
    words[1], words[2], words[3] = status.raw.st_ino, status.raw.st_size, status.raw.st_nlink
    words[4], words[5] = status.raw.st_mtim.tv_sec, status.raw.st_ctim.tv_sec
    words[6] = <uint64_t>status.raw.st_mtim.tv_nsec << 32 | <uint64_t>status.raw.st_ctim.tv_nsec
    return PyBytes_FromStringAndSize(<char *>words, sizeof(words))


def stamps(statuses, context_of):
    cdef Status status
    cdef long long uid = -1, gid = -1
    cdef uint64_t context = 0
    cdef list made = []
    for status in statuses:
        if status is not None and (status.raw.st_uid != uid or status.raw.st_gid != gid):
            uid, gid = status.raw.st_uid, status.raw.st_gid
            context = context_of(uid, gid)
        made.append(stamp(status, context))
    return made

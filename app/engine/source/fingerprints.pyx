# cython: language_level=3, auto_pickle=False
"""Sums up whole folders without the GIL. `fingerprints.pyi` says what a fingerprint is."""

from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memset, strcmp, strlen
from posix.fcntl cimport AT_SYMLINK_NOFOLLOW, O_RDONLY
from posix.stat cimport S_ISDIR, S_ISLNK, fstat, fstatat, lstat, struct_stat
from posix.unistd cimport close

cdef extern from "<fcntl.h>" nogil:
    enum: O_CLOEXEC, O_DIRECTORY, O_NOFOLLOW
    int open(const char *, int, ...)

cdef extern from "<dirent.h>" nogil:
    enum: DT_DIR
    struct dirent64:
        unsigned short d_reclen
        unsigned char d_type
        char d_name[256]
    ssize_t getdents64(int, void *, size_t)

cdef extern from *:
    """
    #define XXH_INLINE_ALL
    #include <xxhash.h>
    """
    ctypedef struct XXH128_hash_t:
        uint64_t low64, high64
    XXH128_hash_t XXH3_128bits(const void *, size_t) nogil

cdef enum:
    BILLION = 1000000000
    LONGEST_NAME = 1024

cdef struct Entry:
    uint64_t status[10]
    char name[LONGEST_NAME]

cdef struct Fingerprint:
    uint64_t inode
    int64_t changed
    uint64_t low, high


cdef inline int64_t _changed(struct_stat *status) noexcept nogil:
    return <uint64_t>status.st_ctim.tv_sec * BILLION + status.st_ctim.tv_nsec


cdef bint _add(Fingerprint *sum, const char *name, struct_stat *of, int64_t settled) noexcept nogil:
    """Adding makes the order of the entries irrelevant. `of` is NULL for a subfolder."""
    cdef Entry entry
    cdef size_t length = strlen(name)
    if length > LONGEST_NAME:
        return False
    memset(entry.status, 0, sizeof(entry.status))
    if of:
        if not 0 <= of.st_ctim.tv_sec <= settled // BILLION:
            return False
        if _changed(of) >= settled:
            return False
        if of.st_nlink > 1 and not (S_ISDIR(of.st_mode) or S_ISLNK(of.st_mode)):
            return False
        entry.status[0], entry.status[1], entry.status[2] = of.st_ino, of.st_size, of.st_nlink
        entry.status[3], entry.status[4], entry.status[5] = of.st_mode, of.st_uid, of.st_gid
        entry.status[6], entry.status[7] = of.st_mtim.tv_sec, of.st_mtim.tv_nsec
        entry.status[8], entry.status[9] = of.st_ctim.tv_sec, of.st_ctim.tv_nsec
    memcpy(entry.name, name, length)
    cdef XXH128_hash_t hashed = XXH3_128bits(&entry, sizeof(entry.status) + length)
    sum.low += hashed.low64
    sum.high += hashed.high64
    return True


cdef bint _sum_up(Fingerprint *sum, int folder, int64_t settled) noexcept nogil:
    cdef uint64_t buffer[4096]
    cdef ssize_t filled, at
    cdef dirent64 *entry
    cdef struct_stat status
    cdef bint is_folder
    sum.low = sum.high = 0
    if fstat(folder, &status) or not _add(sum, "", &status, settled):
        return False
    sum.inode, sum.changed = status.st_ino, _changed(&status)
    while True:
        filled, at = getdents64(folder, buffer, sizeof(buffer)), 0
        if filled <= 0:
            return filled == 0
        while at < filled:
            entry = <dirent64 *>(<char *>buffer + at)
            at += entry.d_reclen
            if not (strcmp(entry.d_name, ".") and strcmp(entry.d_name, "..")):
                continue
            is_folder = entry.d_type == DT_DIR
            if not is_folder:
                if fstatat(folder, entry.d_name, &status, AT_SYMLINK_NOFOLLOW):
                    return False
                is_folder = S_ISDIR(status.st_mode)
            if not _add(sum, entry.d_name, NULL if is_folder else &status, settled):
                return False


def fingerprints(list paths not None, int64_t settled):
    cdef Py_ssize_t at, count = len(paths)
    cdef int folder
    cdef list kept = list(paths)
    cdef bytearray room = bytearray(count * (sizeof(Fingerprint) + sizeof(char *)) + 1)
    cdef Fingerprint *sums = <Fingerprint *><char *>room
    cdef char **names = <char **>(sums + count)
    for at in range(count):
        names[at] = PyBytes_AsString(kept[at])
    with nogil:
        for at in range(count):
            folder = open(names[at], O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
            if folder < 0 or not _sum_up(sums + at, folder, settled):
                names[at] = NULL
            if folder >= 0:
                close(folder)
    cdef list found = []
    for at in range(count):
        found.append(
            PyBytes_FromStringAndSize(<char *>(sums + at), sizeof(Fingerprint) if names[at] else 0)
        )
    return found


def outdated(list paths not None, list known not None):
    cdef Fingerprint sum
    cdef struct_stat now
    cdef bytes path, fingerprint
    cdef list found = []
    for at, (path, fingerprint) in enumerate(zip(paths, known, strict=True)):
        if len(fingerprint) != sizeof(sum):
            raise ValueError("not a fingerprint")
        memcpy(&sum, <char *>fingerprint, sizeof(sum))
        if not lstat(path, &now) and (now.st_ino != sum.inode or _changed(&now) != sum.changed):
            found.append(at)
    return found

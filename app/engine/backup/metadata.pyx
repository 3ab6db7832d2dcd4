# cython: language_level=3, auto_pickle=False
"""Builds Borg's item for a file, with the same keys and values as `borg create`.

Only times differ: `borg create` clamps them to the years 1970 to 2038, though Borg restores any.
"""

import functools
import os

from libc.errno cimport EINTR, ENOSYS, EOPNOTSUPP, EPERM, errno
from posix.stat cimport S_ISBLK, S_ISCHR, S_ISDIR, S_ISLNK

from app.engine.syscalls cimport nanoseconds

from app.catalog.items import in_order, packed_time
from app.engine.repository.primitives import platform, xattr

cdef extern from "<sys/xattr.h>" nogil:
    ssize_t flistxattr(int, char *, size_t)
    ssize_t llistxattr(const char *, char *, size_t)

cdef object _get_flags = platform.get_flags


@functools.cache
def owner_names(uid, gid):
    user, group = platform.uid2user(uid), platform.gid2group(gid)
    return user and os.fsencode(user), group and os.fsencode(group)


cpdef dict describe(bytes path, Status status, descriptor, chunks=None):
    if path is None or status is None:
        raise TypeError("a file needs a path and a status")
    cdef unsigned int mode = status.raw.st_mode
    cdef object uid = status.raw.st_uid, gid = status.raw.st_gid
    user, group = owner_names(uid, gid)
    cdef dict item = {
        b"chunks": chunks,
        b"ctime": packed_time(nanoseconds(status.raw.st_ctim)),
        b"gid": gid,
        b"group": group,
        b"hardlink_master": status.raw.st_nlink > 1,
        b"mode": mode,
        b"mtime": packed_time(nanoseconds(status.raw.st_mtim)),
        b"path": path[1:] or b".",
        b"size": status.raw.st_size,
        b"uid": uid,
        b"user": user,
    }
    if chunks is None:
        del item[b"chunks"], item[b"size"]
    if S_ISDIR(mode) or S_ISLNK(mode):
        del item[b"hardlink_master"]
    cdef Py_ssize_t usual = len(item)
    if descriptor is not None and (flags := _get_flags(path, status, descriptor)):
        item[b"bsdflags"] = flags
    # ACLs are attributes too, so one empty answer saves all further calls.
    if _has_attributes(path, -1 if descriptor is None else descriptor):
        _add_attributes(item, path, status, descriptor)
    if S_ISLNK(mode):
        item[b"source"] = os.readlink(path)
    elif S_ISCHR(mode) or S_ISBLK(mode):
        item[b"rdev"] = status.st_rdev
    return item if len(item) == usual else in_order(item)


cdef bint _has_attributes(const char *path, int descriptor) except -1:
    cdef ssize_t length
    cdef int code = EINTR
    while code == EINTR:
        with nogil:
            if descriptor < 0:
                length = llistxattr(path, NULL, 0)
            else:
                length = flistxattr(descriptor, NULL, 0)
            code = errno if length < 0 else 0
    if code and code not in (EOPNOTSUPP, EPERM, ENOSYS):
        raise OSError(code, os.strerror(code))
    return length > 0


cdef int _add_attributes(dict item, path, status, descriptor) except -1:
    if attributes := xattr.get_all(path if descriptor is None else descriptor):
        item[b"xattrs"] = in_order(attributes)
    lists = {}
    try:
        platform.acl_get(path, lists, status, fd=descriptor)
    except OSError as error:
        if error.errno != EOPNOTSUPP:
            raise
    for key, value in lists.items():
        item[key.encode()] = value
    return 0

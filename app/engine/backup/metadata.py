"""Builds Borg's item for a file, with the same keys and values as `borg create`.

Only times differ: `borg create` clamps them to the years 1970 to 2038, though Borg restores any.
"""

import errno
import functools
import os
import stat

from app.catalog.items import Item, packed_time
from app.engine.repository.primitives import platform, xattr
from app.engine.syscalls import Status


@functools.cache
def owner_names(uid: int, gid: int) -> tuple[bytes | None, bytes | None]:
    user, group = platform.uid2user(uid), platform.gid2group(gid)
    return user and os.fsencode(user), group and os.fsencode(group)


def describe(path: bytes, status: Status, descriptor: int | None) -> Item:
    """The file's item, without its chunks and its hard-link fields."""
    uid, gid = status.st_uid, status.st_gid
    user, group = owner_names(uid, gid)
    item: Item = {
        b"ctime": packed_time(status.st_ctime_ns),
        b"gid": gid,
        b"group": group,
        b"mode": status.st_mode,
        b"mtime": packed_time(status.st_mtime_ns),
        b"path": path[1:] or b".",
        b"uid": uid,
        b"user": user,
    }
    item |= extras(path, status, descriptor)
    mode = status.st_mode
    if stat.S_ISLNK(mode):
        item[b"source"] = os.readlink(path)
    elif stat.S_ISCHR(mode) or stat.S_ISBLK(mode):
        item[b"rdev"] = status.st_rdev
    return item


def extras(path: bytes, status: Status, descriptor: int | None) -> Item:
    """Flags, extended attributes and ACLs, which most files lack."""
    item: Item = {}
    if descriptor is not None and (flags := platform.get_flags(path, status, fd=descriptor)):
        item[b"bsdflags"] = flags
    # ACLs are attributes too, so one empty answer saves all further calls.
    if _has_attributes(path, descriptor):
        _add_attributes(item, path, status, descriptor)
    return item


def _has_attributes(path: bytes, descriptor: int | None) -> bool:
    try:
        if descriptor is None:
            return bool(os.listxattr(path, follow_symlinks=False))
        return bool(os.listxattr(descriptor))
    except OSError as error:
        if error.errno in (errno.ENOTSUP, errno.EPERM, errno.ENOSYS):
            return False
        raise


def _add_attributes(item: Item, path: bytes, status: Status, descriptor: int | None) -> None:
    if attributes := xattr.get_all(path if descriptor is None else descriptor):
        item[b"xattrs"] = dict(sorted(attributes.items()))
    lists: dict[str, bytes] = {}
    try:
        platform.acl_get(path, lists, status, fd=descriptor)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
    item.update((key.encode(), value) for key, value in lists.items())

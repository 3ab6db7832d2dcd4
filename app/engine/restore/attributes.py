"""Gives a restored file its owner, permissions, attributes, times and flags."""

import contextlib
import errno
import functools
import os
import re
import stat
from collections.abc import Callable

from app.catalog import items, plain
from app.domain.run import NoteKind
from app.engine.repository.primitives import platform

AttributeFailure = tuple[NoteKind, str]

_ACLS = ("system.posix_acl_access", "system.posix_acl_default")
_GROUP_ENTRY = re.compile(rb"^group::([r-][w-][x-])", re.MULTILINE)
OWN_IDS = os.geteuid(), os.getegid()


@functools.cache
def _owner(user: bytes | None, uid: int, group: bytes | None, gid: int) -> tuple[int, int]:
    """The uid and gid, looked up by name where this computer knows the name, as Borg does."""
    uid = platform.user2uid(os.fsdecode(user), uid) if user else uid
    gid = platform.group2gid(os.fsdecode(group), gid) if group else gid
    return max(uid, 0), max(gid, 0)


def set_attributes(
    item: items.Item, path: bytes, descriptor: int | None
) -> AttributeFailure | None:
    """Sets all that it can, except flags: some of those forbid the rename that follows."""
    file = path if descriptor is None else descriptor
    follow = descriptor is not None
    mode = item[b"mode"]
    permissions = stat.S_IMODE(mode)
    failure = None
    try:
        owner = _owner(item.get(b"user"), item[b"uid"], item.get(b"group"), item[b"gid"])
        os.chown(file, *owner, follow_symlinks=follow)
    except (OSError, OverflowError) as error:
        failure = NoteKind.OWNER_NOT_SET, getattr(error, "strerror", None) or ""
        if stat.S_ISREG(mode):  # Set-id bits would now grant the restoring user's rights.
            permissions &= ~(stat.S_ISUID | stat.S_ISGID)
        if not _set_group(item, file, follow):
            permissions &= ~stat.S_IRWXG | (permissions & stat.S_IRWXO) << 3
    # With an ACL, the group bits are its mask. If the ACL fails, the group must not get them.
    if group := _GROUP_ENTRY.search(item.get(b"acl_access", b"")):
        permissions &= ~stat.S_IRWXG | sum(8 << n for n in range(3) if group[1][2 - n] != ord("-"))
    # After chown, which drops capabilities, and before chmod, which may forbid writing.
    steps: list[Callable[[], None]] = [
        functools.partial(os.setxattr, file, name, value or b"", follow_symlinks=follow)
        for name, value in item.get(b"xattrs", {}).items()
    ]
    modified = items.time_of(item)
    accessed = items.time_of(item, b"atime") if b"atime" in item else modified
    # Times before the mode, since the mode tells the next restore that a folder is finished.
    steps.append(lambda: os.utime(file, ns=(accessed, modified), follow_symlinks=follow))
    if not stat.S_ISLNK(mode):
        steps.append(lambda: drop_acls(file, stat.S_ISDIR(mode)))
        steps.append(lambda: os.chmod(file, permissions))
    if b"acl_access" in item or b"acl_default" in item:
        lists = {key: item.get(key.encode()) for key in ("acl_access", "acl_default", "mode")}
        steps.append(lambda: platform.acl_set(path, lists, fd=descriptor))
    for step in steps:
        try:
            step()
        except OSError as error:
            failure = NoteKind.ATTRIBUTES_NOT_SET, error.strerror or ""
    return failure


def _set_group(item: items.Item, file: bytes | int, follow: bool) -> bool:
    """Tries to set the group. Returns whether the group's permissions are safe to apply."""
    with contextlib.suppress(OSError, OverflowError):
        gid = _owner(item.get(b"user"), item[b"uid"], item.get(b"group"), item[b"gid"])[1]
        os.chown(file, -1, gid, follow_symlinks=follow)
        return True
    with contextlib.suppress(OSError):
        status = os.stat(file, follow_symlinks=follow)
        # A private group has its owner's name.
        return bool(platform.gid2group(status.st_gid, "") == platform.uid2user(status.st_uid))
    return False


def drop_acls(file: bytes | int, is_folder: bool) -> None:
    """Removes the ACLs that the file has inherited, or got since the backup."""
    for name in _ACLS[: 1 + is_folder]:
        try:
            os.removexattr(file, name)
        except OSError as error:
            if error.errno not in (errno.ENODATA, errno.ENOTSUP):
                raise


def has_attributes(item: items.Item, path: bytes, current: os.stat_result) -> bool:
    """True only if setting the item's attributes would certainly change nothing."""
    owner = _owner(item.get(b"user"), item[b"uid"], item.get(b"group"), item[b"gid"])
    with contextlib.suppress(OSError):
        if not set(_ACLS).isdisjoint(os.listxattr(path, follow_symlinks=False)):
            return False
    stored = item[b"mode"], *owner, items.time_of(item)
    is_plain = item.keys().isdisjoint((b"xattrs", b"acl_access"))
    return is_plain and stored == (
        current.st_mode,
        current.st_uid,
        current.st_gid,
        current.st_mtime_ns,
    )


def has_own_ids(file: plain.File) -> bool:
    return _owner(file.user, file.uid, file.group, file.gid) == OWN_IDS


def set_final_flags(item: items.Item, path: bytes) -> AttributeFailure | None:
    try:
        platform.set_flags(path, item[b"bsdflags"])
    except OSError as error:
        return NoteKind.ATTRIBUTES_NOT_SET, error.strerror or ""
    return None

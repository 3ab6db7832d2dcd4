"""Gives a restored file its owner, permissions, attributes, times and flags."""

import contextlib
import errno
import functools
import os
import re
import stat
from collections.abc import Callable
from typing import ParamSpec

from app.catalog import items
from app.domain.run import FileNote, NoteKind
from app.engine.repository.primitives import platform
from app.engine.restore.system import NewFile

AttributeFailure = tuple[NoteKind, str]
_P = ParamSpec("_P")

_ACLS = ("system.posix_acl_access", "system.posix_acl_default")
_GROUP_ENTRY = re.compile(rb"^group::([r-][w-][x-])", re.MULTILINE)


@functools.cache
def _ids(user: bytes | None, uid: int, group: bytes | None, gid: int) -> tuple[int, int]:
    uid = platform.user2uid(os.fsdecode(user), uid) if user else uid
    gid = platform.group2gid(os.fsdecode(group), gid) if group else gid
    return max(uid, 0), max(gid, 0)


def _owner(item: items.Item) -> tuple[int, int]:
    """The uid and gid, looked up by name where this computer knows the name, as Borg does."""
    return _ids(item.get(b"user"), item[b"uid"], item.get(b"group"), item[b"gid"])


def set_attributes(
    item: items.Item, path: bytes, new: NewFile | None = None, may_have_acls: bool = True
) -> AttributeFailure | None:
    """Sets all that it can, except flags: some of those forbid the rename that follows.

    What a `new` file has had from the start is not set again.
    """
    file, follow = (new.descriptor, True) if new else (path, False)
    mode = item[b"mode"]
    permissions = stat.S_IMODE(mode)
    failure = None
    try:
        owner = _owner(item)
        if not new or new.owner != owner:
            os.chown(file, *owner, follow_symlinks=follow)
    except (OSError, OverflowError) as error:
        failure = NoteKind.OWNER_NOT_SET, getattr(error, "strerror", None) or ""
        if stat.S_ISREG(mode):  # Set-id bits would now grant the restoring user's rights.
            permissions &= ~(stat.S_ISUID | stat.S_ISGID)
        if not _set_group(item, file, follow):
            permissions &= ~stat.S_IRWXG | (permissions & stat.S_IRWXO) << 3
    # With an ACL, the group bits are its mask. If the ACL fails, the group must not get them.
    if b"acl_access" in item and (group := _GROUP_ENTRY.search(item[b"acl_access"])):
        permissions &= ~stat.S_IRWXG | sum(8 << n for n in range(3) if group[1][2 - n] != ord("-"))
    # After chown, which drops capabilities, and before chmod, which may forbid writing.
    for name, value in item[b"xattrs"].items() if b"xattrs" in item else ():
        failure = _attempt(os.setxattr, file, name, value or b"", follow_symlinks=follow) or failure
        may_have_acls = True
    modified = items.time_of(item)
    accessed = items.time_of(item, b"atime") if b"atime" in item else modified
    # Times before the mode, since the mode tells the next restore that a folder is finished.
    failure = _attempt(os.utime, file, ns=(accessed, modified), follow_symlinks=follow) or failure
    if not stat.S_ISLNK(mode):
        if may_have_acls:
            failure = _attempt(drop_acls, file, stat.S_ISDIR(mode)) or failure
        if may_have_acls or not new or new.permissions != permissions:
            failure = _attempt(os.chmod, file, permissions) or failure
    if b"acl_access" in item or b"acl_default" in item:
        lists = {key: item.get(key.encode()) for key in ("acl_access", "acl_default", "mode")}
        failure = _attempt(platform.acl_set, path, lists, fd=new and new.descriptor) or failure
    return failure


def _attempt(
    step: Callable[_P, object], *arguments: _P.args, **options: _P.kwargs
) -> AttributeFailure | None:
    try:
        step(*arguments, **options)
    except OSError as error:
        return NoteKind.ATTRIBUTES_NOT_SET, error.strerror or ""
    return None


def _set_group(item: items.Item, file: bytes | int, follow: bool) -> bool:
    """Tries to set the group. Returns whether the group's permissions are safe to apply."""
    with contextlib.suppress(OSError, OverflowError):
        os.chown(file, -1, _owner(item)[1], follow_symlinks=follow)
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
    with contextlib.suppress(OSError):
        if not set(_ACLS).isdisjoint(os.listxattr(path, follow_symlinks=False)):
            return False
    stored = item[b"mode"], *_owner(item), items.time_of(item)
    is_plain = item.keys().isdisjoint((b"xattrs", b"acl_access"))
    return is_plain and stored == (
        current.st_mode,
        current.st_uid,
        current.st_gid,
        current.st_mtime_ns,
    )


def finish_attributes(
    item: items.Item, path: bytes, failure: AttributeFailure | None = None
) -> tuple[FileNote, ...]:
    """Sets the flags, once the file has its final name. Returns the note on any failure."""
    if b"bsdflags" in item:
        failure = _attempt(platform.set_flags, path, item[b"bsdflags"]) or failure
    return (FileNote(failure[0], path, failure[1]),) if failure else ()

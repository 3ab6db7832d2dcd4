"""Gives a restored file its owner, permissions, attributes, times and flags."""

import functools
import os
import stat
from collections.abc import Callable

from borg.platform import acl_set, group2gid, set_flags, user2uid

from app.catalog import items, plain
from app.model.run import NoteKind

Shortcoming = tuple[NoteKind, str]

OURS = os.geteuid(), os.getegid()


@functools.cache
def _owner(user: bytes | None, uid: int, group: bytes | None, gid: int) -> tuple[int, int]:
    """By name where this computer knows it, as Borg does."""
    uid = user2uid(os.fsdecode(user), uid) if user else uid
    gid = group2gid(os.fsdecode(group), gid) if group else gid
    return max(uid, 0), max(gid, 0)


def set_attributes(item: items.Item, path: bytes, descriptor: int | None) -> Shortcoming | None:
    """Sets all that it can. Flags are apart, since some forbid the rename that follows."""
    file = path if descriptor is None else descriptor
    follow = descriptor is not None
    mode = item[b"mode"]
    permissions = stat.S_IMODE(mode)
    shortcoming = None
    try:
        owner = _owner(item.get(b"user"), item[b"uid"], item.get(b"group"), item[b"gid"])
        os.chown(file, *owner, follow_symlinks=follow)
    except (OSError, OverflowError) as error:
        shortcoming = NoteKind.OWNER_NOT_SET, getattr(error, "strerror", None) or ""
        if stat.S_ISREG(mode):  # These would now lend out the rights of whoever restores.
            permissions &= ~(stat.S_ISUID | stat.S_ISGID)
    # After chown, which drops capabilities, and before chmod, which may forbid writing.
    steps: list[Callable[[], None]] = [
        functools.partial(os.setxattr, file, name, value or b"", follow_symlinks=follow)
        for name, value in item.get(b"xattrs", {}).items()
    ]
    modified = items.time_of(item)
    accessed = items.time_of(item, b"atime") if b"atime" in item else modified
    # Before the mode, which is what tells the next restore that a folder is finished.
    steps.append(lambda: os.utime(file, ns=(accessed, modified), follow_symlinks=follow))
    if not stat.S_ISLNK(mode):
        steps.append(lambda: os.chmod(file, permissions))
    if b"acl_access" in item or b"acl_default" in item:
        lists = {key: item.get(key.encode()) for key in ("acl_access", "acl_default", "mode")}
        steps.append(lambda: acl_set(path, lists, fd=descriptor))
    for step in steps:
        try:
            step()
        except OSError as error:
            shortcoming = NoteKind.ATTRIBUTES_NOT_SET, error.strerror or ""
    return shortcoming


def is_ours(file: plain.File) -> bool:
    return _owner(file.user, file.uid, file.group, file.gid) == OURS


def set_final_flags(item: items.Item, path: bytes) -> Shortcoming | None:
    try:
        set_flags(path, item[b"bsdflags"])
    except OSError as error:
        return NoteKind.ATTRIBUTES_NOT_SET, error.strerror or ""
    return None

"""The name that a file has until it is whole, and how it gets its real one."""

import contextlib
import errno
import itertools
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence

from app.desktop.trash import Move, Trash
from app.domain.paths import prefix_of, split
from app.domain.placement import names_beside
from app.engine.restore.journal import Journal
from app.engine.restore.system import rename_unless_taken

_PREFIX = b".haypile-restoring-"
_TEMPORARY = re.compile(re.escape(_PREFIX) + rb"(\d+)(-\d+)?")


def temporary_name(number: int = 0) -> bytes:
    """With the process id, to be unique. A process numbers the files that it has at one time."""
    return b"%b%d" % (_PREFIX, os.getpid()) + (b"-%d" % number if number else b"")


def discard(temporary: bytes) -> None:
    with contextlib.suppress(OSError):
        os.unlink(temporary)


def remove_leftovers(folder: bytes) -> None:
    """Removes the temporary files that killed processes left in the folder."""
    with contextlib.suppress(OSError):
        for name in os.listdir(folder):
            if (found := _TEMPORARY.fullmatch(name)) and not os.path.exists(b"/proc/" + found[1]):
                os.unlink(prefix_of(folder) + name)


def is_temporary(name: bytes) -> bool:
    return name.startswith(_PREFIX)


def rename_to_free_name(
    temporary: bytes, target: bytes, is_damaged: bool, announce: Callable[[bytes], None]
) -> bytes:
    """Renames to `target` or, if that is taken or the file damaged, beside it. Returns the path."""
    others = paths_beside(target, b"damaged" if is_damaged else b"restored", is_folder=False)
    for path in others if is_damaged else itertools.chain([target], others):
        if not os.access(path, os.F_OK, follow_symlinks=False):
            announce(path)
            if rename_unless_taken(temporary, path):
                break
    return path


def move_to_free_name(old: bytes, new: bytes) -> None:
    """Also moves a read-only folder of our own, whose `..` may not be rewritten as it is."""
    mode = os.lstat(old).st_mode
    with contextlib.ExitStack() as closing:
        if stat.S_ISDIR(mode) and not mode & stat.S_IWUSR:
            folder = os.open(old, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            closing.callback(os.close, folder)
            os.chmod(folder, stat.S_IMODE(mode) | stat.S_IWUSR)
            closing.callback(os.chmod, folder, stat.S_IMODE(mode))
        if not rename_unless_taken(old, new):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))


def paths_beside(path: bytes, label: bytes, is_folder: bool) -> Iterator[bytes]:
    folder, name = split(path)
    return (prefix_of(folder) + other for other in names_beside(name, label, is_folder))


def set_aside(
    path: bytes,
    trash: Trash,
    journal: Journal,
    endings: Sequence[bytes] = (b"",),
    keeps_name: bool = False,
) -> bytes | None:
    """Moves a file to the trash. With no trash, renames it beside itself and returns the new path.

    `endings` name several files that move together. With `keeps_name`, it is hard-linked instead of
    moved where possible, so that its name is never missing.
    """
    move = _link_or_move if keeps_name else move_to_free_name
    if trash.put(path, endings, journal.moving(path, endings, True, move)):
        return None
    return rename_beside(
        path, b"replaced", endings, journal.moving(path, endings, False, move_to_free_name)
    )


def rename_beside(
    path: bytes, label: bytes, endings: Sequence[bytes], move: Move = move_to_free_name
) -> bytes:
    others = paths_beside(path, label, os.path.isdir(path))
    free = next(p for p in others if not any(os.path.lexists(p + ending) for ending in endings))
    for ending in endings:
        move(path + ending, free + ending)
    return free


def _link_or_move(old: bytes, new: bytes) -> None:
    try:
        os.link(old, new, follow_symlinks=False)
    except OSError:
        os.rename(old, new)

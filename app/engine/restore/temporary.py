"""The name that a file has until it is whole, and how it gets its real one."""

import contextlib
import os
from collections.abc import Iterator, Sequence

from app.desktop.trash import Trash
from app.domain.paths import prefix_of, split
from app.domain.placement import names_beside
from app.engine.restore.system import rename_unless_taken

_PREFIX = b".haypile-restoring-"


def temporary_name() -> bytes:
    """The process id makes it unique, since a process writes one file at a time."""
    return b"%b%d" % (_PREFIX, os.getpid())


def remove_leftovers(folder: bytes) -> None:
    """Removes the temporary files that killed processes left in the folder."""
    with contextlib.suppress(OSError):
        for name in os.listdir(folder):
            process = name.removeprefix(_PREFIX)
            if process != name and process.isdigit() and not os.path.exists(b"/proc/" + process):
                os.unlink(prefix_of(folder) + name)


def is_temporary(name: bytes) -> bool:
    return name.startswith(_PREFIX)


def rename_to_free_name(temporary: bytes, target: bytes, is_damaged: bool) -> bytes:
    """Renames to `target` or, if that is taken or the file damaged, beside it. Returns the path."""
    if not is_damaged and rename_unless_taken(temporary, target):
        return target
    others = paths_beside(target, b"damaged" if is_damaged else b"restored", is_folder=False)
    return next(path for path in others if rename_unless_taken(temporary, path))


def paths_beside(path: bytes, label: bytes, is_folder: bool) -> Iterator[bytes]:
    folder, name = split(path)
    return (prefix_of(folder) + other for other in names_beside(name, label, is_folder))


def set_aside(
    path: bytes, trash: Trash, endings: Sequence[bytes] = (b"",), keeps_name: bool = False
) -> bytes | None:
    """Moves a file to the trash. With no trash, renames it beside itself and returns the new path.

    `endings` name several files that move together. With `keeps_name`, it is hard-linked instead of
    moved where possible, so that its name is never missing.
    """
    if trash.put(path, endings, _link_or_move if keeps_name else os.rename):
        return None
    for other in paths_beside(path, b"replaced", os.path.isdir(path)):
        is_free = not any(os.path.lexists(other + ending) for ending in endings)
        if is_free and rename_unless_taken(path + endings[0], other + endings[0]):
            for ending in endings[1:]:
                os.rename(path + ending, other + ending)
            break
    return other


def _link_or_move(old: bytes, new: bytes) -> None:
    try:
        os.link(old, new, follow_symlinks=False)
    except OSError:
        os.rename(old, new)

"""The name that a file has until it is whole, and how it gets its real one."""

import contextlib
import os

from app.engine.restore.system import rename_unless_taken
from app.model.paths import prefix_of, split
from app.rules.placement import names_beside

_PREFIX = b".haypile-restoring-"


def temporary_name() -> bytes:
    """A process writes one file at a time."""
    return b"%b%d" % (_PREFIX, os.getpid())


def remove_leftovers(folder: bytes) -> None:
    """What processes that were killed had begun to write there."""
    with contextlib.suppress(OSError):
        for name in os.listdir(folder):
            process = name.removeprefix(_PREFIX)
            if process != name and process.isdigit() and not os.path.exists(b"/proc/" + process):
                os.unlink(prefix_of(folder) + name)


def put_in_place(temporary: bytes, target: bytes, replacing: bool, is_damaged: bool) -> bytes:
    """Returns the name that it got. A damaged file never gets its own."""
    if replacing:
        os.rename(temporary, target)
        return target
    if not is_damaged and rename_unless_taken(temporary, target):
        return target
    folder, name = split(target)
    others = names_beside(name, b"damaged" if is_damaged else b"restored", is_folder=False)
    paths = (prefix_of(folder) + other for other in others)
    return next(path for path in paths if rename_unless_taken(temporary, path))

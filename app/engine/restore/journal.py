"""Records each step of a restore before it is taken, for undoing it."""

import contextlib
import os
import stat
from collections.abc import Sequence

import cryptography.hazmat.primitives.ciphers.aead  # noqa: F401  Once, before workers are forked.

from app.catalog import items
from app.catalog.undo_record import (
    Appender,
    Attributes,
    Found,
    Identity,
    Left,
    SetAside,
    UndoRecord,
    Wrote,
)
from app.desktop.birth_time import birth_time
from app.desktop.trash import Move
from app.domain.paths import split
from app.engine.restore.contents import content_of


class Journal(Appender):
    def __init__(self, record: UndoRecord | None):
        super().__init__(record)
        self._found: dict[bytes, Attributes] = {}

    def writing(self, folder: bytes, files: Sequence[tuple[bytes, items.Item]]) -> None:
        if files:
            self.append(Wrote(folder, [(name, content_of(item)) for name, item in files]))

    def writing_at(self, path: bytes, item: items.Item) -> None:
        folder, name = split(path)
        self.writing(folder, [(name, item)])

    def moving(self, unit: bytes, endings: Sequence[bytes], is_to_trash: bool, move: Move) -> Move:
        """Returns a `move` that records all of the unit's files before it moves the first."""

        def recorded(path: bytes, aside: bytes) -> None:
            for ending in endings if path == unit + endings[0] else ():
                file, other = unit + ending, aside.removesuffix(endings[0]) + ending
                self.append(SetAside(unit, file, other, is_to_trash, identity_of(file)))
            move(path, aside)

        return recorded

    def touching(self, path: bytes) -> None:
        """Call before anything changes the attributes, such as writing into a folder."""
        if self.is_recording and path not in self._found and (found := attributes_of(path)):
            self._found[path] = found
            self.append(Found(path, found), is_change=False)

    def settle(self) -> None:
        """Records how the paths that were touched are left."""
        left = {path: now for path in self._found if (now := attributes_of(path))}
        if left:
            self.append(Left(left), is_change=left != self._found)
        self._found = {}


def identity_of(path: bytes) -> Identity:
    status = os.lstat(path)
    modified = items.as_listed(status.st_mtime_ns)
    return Identity(
        status.st_ino, birth_time(path), stat.S_IFMT(status.st_mode), status.st_size, modified
    )


def attributes_of(path: bytes) -> Attributes | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    extended = {}
    with contextlib.suppress(OSError):
        for name in os.listxattr(path, follow_symlinks=False):
            extended[os.fsencode(name)] = os.getxattr(path, name, follow_symlinks=False)
    owner, modified = (status.st_uid, status.st_gid), items.as_listed(status.st_mtime_ns)
    return Attributes(status.st_ino, status.st_mode, owner, modified, extended)

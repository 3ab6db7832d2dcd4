"""Makes the folders of a restore, never passing through a symbolic link."""

import contextlib
import os
import stat
from typing import NamedTuple

from app.catalog import items
from app.engine.restore.attributes import set_attributes, set_final_flags
from app.engine.restore.file_writer import TEMPORARY_PREFIX
from app.model.paths import prefix_of
from app.model.restore import Existing
from app.model.run import FileNote, NoteKind
from app.rules.placement import names_beside


class Made(NamedTuple):
    path: bytes
    existing: Existing | None
    """None if it is new, and so empty."""


class FolderMaker:
    def __init__(self, existing: Existing, umask: int, notes: list[FileNote]):
        self._existing = existing
        self._default_mode = 0o777 & ~umask
        self._notes = notes
        self._unfinished: list[tuple[bytes, bytes | None]] = []

    def make(self, parent: bytes, name: bytes, packed: bytes | None) -> Made | None:
        """Uses a real folder of that name. Anything else there stays, and gets a neighbour."""
        path = prefix_of(parent) + name
        others = names_beside(name, b"restored", is_folder=True)
        wanted = path
        try:
            while not (made := self._try(path, packed)):
                if self._existing is Existing.SKIP:
                    self._notes.append(FileNote(NoteKind.EXISTING_SKIPPED, path))
                    return None
                path = prefix_of(parent) + next(others)
        except OSError as error:
            self._notes.append(FileNote(NoteKind.NOT_RESTORED, wanted, error.strerror or ""))
            return None
        if path != wanted:
            self._notes.append(FileNote(NoteKind.KEPT_BOTH, path))
        return made

    def use(self, path: bytes) -> Made:
        """An existing folder, without what a killed restore left in it."""
        with contextlib.suppress(OSError):
            for name in os.listdir(path):
                process = name.removeprefix(TEMPORARY_PREFIX)
                if (
                    process != name
                    and process.isdigit()
                    and not os.path.exists(b"/proc/" + process)
                ):
                    os.unlink(prefix_of(path) + name)
        return Made(path, self._existing)

    def finish(self) -> None:
        """Last of all and deepest first: writing moves a folder's time, and its mode may forbid it."""
        for path, packed in reversed(self._unfinished):
            item = items.unpack(packed) if packed else {}
            if items.is_implied(item):
                with contextlib.suppress(OSError):
                    os.chmod(path, self._default_mode)
                continue
            shortcoming = set_attributes(item, path, None)
            if b"bsdflags" in item:
                shortcoming = set_final_flags(item, path) or shortcoming
            if shortcoming:
                self._notes.append(FileNote(shortcoming[0], path, shortcoming[1]))

    def _try(self, path: bytes, packed: bytes | None) -> Made | None:
        try:
            os.mkdir(path, 0o700)
        except FileExistsError:
            if not stat.S_ISDIR(os.lstat(path).st_mode):
                return None
            if (
                self._existing is Existing.REPLACE
                and packed
                and not items.is_implied(items.unpack(packed))
            ):
                self._unfinished.append((path, packed))
            return self.use(path)
        self._unfinished.append((path, packed))
        return Made(path, None)

"""Notes the databases and atomic folders that changed while stock `borg create` read them."""

import contextlib
import os
import zlib

from app.domain import units
from app.domain.paths import is_within, prefix_of
from app.domain.run import FileNote, NoteKind
from app.engine import syscalls
from app.engine.backup.databases import has_signs
from app.engine.source.opening import OPEN_FLAGS
from app.engine.source.walk import SourceFolder, Walk


class UnitWatch:
    def __init__(self, walk: Walk):
        self._walk = walk
        self._atomic_folders: dict[tuple[bytes, int], int] = {}
        self._databases: dict[bytes, int] = {}
        self._last_atomic_folder = b"\0"

    def remember(self, folder: SourceFolder) -> None:
        if is_within(folder.path, self._last_atomic_folder):
            return
        if folder.status and units.atomic_folder_kind(folder.names):
            self._last_atomic_folder = folder.path
            top = folder.path, folder.depth
            self._atomic_folders[top] = self._state_of_folder(*top)
        for name in units.with_logs(folder.names):
            path = prefix_of(folder.path) + name
            self._databases[path] = _state_of_database(path)

    def changed(self) -> list[FileNote]:
        """A note for each changed unit, under the path of its database or its top folder."""
        files = [n.path for n in self._walk.notes if n.kind is NoteKind.CHANGED_WHILE_READ]
        torn = {units.database_of(path, units.LOGS) for path in files}
        torn |= {path for path, was in self._databases.items() if _state_of_database(path) != was}
        paths = sorted(filter(_is_database, torn))
        paths += [
            top[0]
            for top, was in self._atomic_folders.items()
            if self._state_of_folder(*top) != was
        ]
        return [FileNote(NoteKind.INCONSISTENT, path) for path in paths]

    def _state_of_folder(self, top: bytes, depth: int) -> int:
        state = 0
        for folder in self._walk.below(top, depth, lambda _: False):
            for name, status in folder.files:
                state = zlib.crc32(name + _times(status), state)
        return state


def _state_of_database(path: bytes) -> int:
    state = 0
    for ending in (b"", *units.LOGS):
        with contextlib.suppress(OSError):
            state = zlib.crc32(_times(syscalls.lstat(path + ending)), state)
    return state


def _times(status: syscalls.Status) -> bytes:
    return b"%d %d %d" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _is_database(path: bytes) -> bool:
    return has_signs(lambda name: os.open(name, OPEN_FLAGS), path, (b"", *units.LOGS))

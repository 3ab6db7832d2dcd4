"""Finds what was moved or renamed during a walk, which may have missed it in both places."""

import contextlib
import time
from collections.abc import Iterable, Iterator
from itertools import chain

from app.desktop.birth_time import birth_time
from app.domain.paths import outermost, prefix_of, split
from app.domain.run import FileNote, NoteKind
from app.engine import syscalls
from app.engine.source.walk import SourceFolder, Walk
from app.engine.syscalls import Status

Listing = tuple[bytes, int, set[bytes]]
"""A folder, its depth, and the names that it had."""


class Moves:
    def __init__(self, walk: Walk):
        self._walk = walk
        self._began = time.time_ns()
        self._listings: list[tuple[bytes, int, tuple[int, int], bytes]] = []

    def remember(self, folder: SourceFolder) -> None:
        if folder.status:
            names = b"/".join(folder.names)
            self._listings.append((folder.path, folder.depth, _times(folder.status), names))

    def find(self, also: Iterable[Listing] = ()) -> list[bytes]:
        """Entries that appeared after their folder was listed, but are older than the walk.

        `also` has the folders that the walk skipped and that have changed since.
        """
        found: list[bytes] = []
        noted = len(self._walk.notes)
        for listing in chain(self._changed(), also):
            found += self._arrivals(*listing)
        del self._walk.notes[noted:]
        return outermost(found)

    def _changed(self) -> Iterator[Listing]:
        for path, depth, times, names in self._listings:
            with contextlib.suppress(OSError):
                if _times(syscalls.lstat(path)) != times:
                    yield path, depth, set(names.split(b"/"))

    def _arrivals(self, top: bytes, depth: int, known: set[bytes]) -> Iterator[bytes]:
        def was_listed(path: bytes) -> bool:
            folder, name = split(path)
            return folder == top and name in known

        for folder in self._walk.below(top, depth, was_listed):
            if folder.path != top and folder.status and self._is_old(folder.path, folder.status):
                yield folder.path
            for name, status in folder.files:
                path = prefix_of(folder.path) + name
                # A new hard link is no move: its other name is still there.
                if not was_listed(path) and status.st_nlink == 1 and self._is_old(path, status):
                    yield path

    def _is_old(self, path: bytes, status: Status) -> bool:
        return (birth_time(path) or status.st_mtime_ns) < self._began


def moved_notes(paths: list[bytes]) -> list[FileNote]:
    return [FileNote(NoteKind.SKIPPED, path, "Moved during the backup") for path in paths]


def _times(status: Status) -> tuple[int, int]:
    return status.st_mtime_ns, status.st_ctime_ns

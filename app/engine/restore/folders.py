"""Makes the folders of a restore, never passing through a symbolic link."""

import contextlib
import os
import stat
from typing import NamedTuple

from app.catalog import items
from app.engine.restore.attributes import set_attributes, set_final_flags
from app.engine.restore.ledger import Ledger
from app.engine.restore.temporary import remove_leftovers
from app.model.paths import prefix_of
from app.model.restore import Existing
from app.model.run import NoteKind
from app.rules.placement import names_beside

_UNFINISHED = stat.S_ISVTX | 0o700
"""A mode that nobody chooses, by which a restore knows the folders of one that was killed."""


class Made(NamedTuple):
    path: bytes
    existing: Existing | None
    """What to do about the files in it. None if it is new, and so empty."""


class FolderMaker:
    def __init__(self, umask: int, ledger: Ledger):
        self._default_mode = 0o777 & ~umask
        self._ledger = ledger
        self._unfinished: list[tuple[bytes, bytes | None]] = []
        self._times: list[tuple[bytes, tuple[int, int]]] = []
        """Of folders that have the backup's time already, as after a restore that was stopped."""

    def make(self, parent: Made, name: bytes, packed: bytes | None) -> Made | None:
        """Uses a real folder of that name. Anything else there stays, and gets a neighbour."""
        prefix = prefix_of(parent.path)
        try:
            if made := self._try(prefix + name, packed, parent.existing or Existing.KEEP_BOTH):
                return made
            if parent.existing is Existing.SKIP:
                self._ledger.note(NoteKind.EXISTING_SKIPPED, prefix + name)
                return None
            # A neighbour may exist already, and nobody asked for its files to be replaced.
            others = names_beside(name, b"restored", is_folder=True)
            tries = (self._try(prefix + other, packed, Existing.KEEP_BOTH) for other in others)
            made = next(filter(None, tries))
        except OSError as error:
            self._ledger.fail(prefix + name, error)
            return None
        self._ledger.note(NoteKind.KEPT_BOTH, made.path)
        return made

    def finish(self) -> None:
        """Last, and deepest first: writing moves a folder's time, and its mode may forbid it."""
        for path, times in self._times:
            with contextlib.suppress(OSError):
                os.utime(path, ns=times, follow_symlinks=False)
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
                self._ledger.note(shortcoming[0], path, shortcoming[1])

    def _try(self, path: bytes, packed: bytes | None, existing: Existing) -> Made | None:
        try:
            os.mkdir(path, _UNFINISHED)
        except FileExistsError:
            status = os.lstat(path)
            if not stat.S_ISDIR(status.st_mode):
                return None
            item = items.unpack(packed) if packed else {}
            is_stored = not items.is_implied(item)
            was_begun = stat.S_IMODE(status.st_mode) & ~stat.S_ISGID == _UNFINISHED
            if was_begun or (is_stored and existing is Existing.REPLACE):
                self._unfinished.append((path, packed))
            elif is_stored and status.st_mtime_ns == items.time_of(item):
                self._times.append((path, (status.st_atime_ns, status.st_mtime_ns)))
            remove_leftovers(path)
            return Made(path, existing)
        self._unfinished.append((path, packed))
        return Made(path, None)

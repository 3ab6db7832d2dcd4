"""Makes the folders of a restore, never passing through a symbolic link."""

import contextlib
import os
import stat
from collections.abc import Callable
from typing import NamedTuple

from app.catalog import items
from app.domain.paths import is_within, prefix_of, split
from app.domain.restore import Existing
from app.domain.run import NoteKind
from app.engine.restore.attributes import drop_acls, set_attributes, set_final_flags
from app.engine.restore.log import RestoreLog
from app.engine.restore.temporary import paths_beside, remove_leftovers

_UNFINISHED = stat.S_ISVTX | 0o700
"""A mode that nobody chooses, by which a restore knows the folders of one that was killed."""


class TargetFolder(NamedTuple):
    path: bytes
    existing: Existing | None
    """What to do about the files in it. None if it is new, and so empty."""


class FolderMaker:
    def __init__(self, umask: int, log: RestoreLog):
        self._default_mode = 0o777 & ~umask
        self._log = log
        self._unfinished: dict[bytes, bytes | None] = {}
        self._new: set[bytes] = set()
        self._times: list[tuple[bytes, tuple[int, int]]] = []
        """Of folders that have the backup's time already, as after a restore that was stopped."""
        self._modes: dict[bytes, tuple[int, int]] = {}
        """Of existing folders that have another mode for now: as it was, and as it is to be if
        something is restored into them."""

    def make(
        self, parent: TargetFolder, name: bytes, packed: bytes | None, is_picked: bool = True
    ) -> TargetFolder | None:
        """Uses a real folder of that name. Anything else there stays, and gets a neighbour."""
        path, existing = prefix_of(parent.path) + name, parent.existing or Existing.KEEP_BOTH
        try:
            if made := self._try(path, packed, existing, is_picked):
                return made
        except OSError as error:
            self._log.fail(path, error)
            return None
        if existing is Existing.SKIP:
            self._log.note(NoteKind.EXISTING_SKIPPED, path)
            return None
        return self.make_beside(path, packed, lambda _: True)

    def make_beside(
        self, path: bytes, packed: bytes | None, is_usable: Callable[[bytes], bool]
    ) -> TargetFolder | None:
        """A neighbour may exist already, and nobody asked for its files to be replaced."""
        others = paths_beside(path, b"restored", is_folder=True)
        usable = (other for other in others if not os.path.lexists(other) or is_usable(other))
        try:
            made = next(filter(None, (self._try(p, packed, Existing.KEEP_BOTH) for p in usable)))
        except OSError as error:
            self._log.fail(path, error)
            return None
        self._log.note(NoteKind.KEPT_BOTH, made.path)
        return made

    def open_up(self, path: bytes, stored_mode: int = 0o777) -> None:
        """Lets us into a folder of our own, and keeps out whom the backup kept out."""
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            mode = private = stat.S_IMODE(status.st_mode)
            for everything in (stat.S_IRWXG, stat.S_IRWXO):
                if not stored_mode & everything & 0o111:
                    private &= ~everything | stored_mode
            is_closed = status.st_uid == os.geteuid() and ~mode & stat.S_IRWXU
            if private != mode or is_closed:
                os.chmod(path, private | stat.S_IRWXU)
                self._modes[path] = self._modes.get(path, (mode,))[0], private
                self._log.unwritten.add(path)

    def finish(self, top: bytes = b"/") -> None:
        """Last, and deepest first: writing moves a folder's time, and its mode may forbid it."""
        for path, times in self._times:
            with contextlib.suppress(OSError):
                os.utime(path, ns=times, follow_symlinks=False)
        for path in sorted({*self._unfinished, *self._modes}, reverse=True):
            if not is_within(path, top):
                continue
            modes = self._modes.pop(path, None)
            if path in self._unfinished:
                self._give_attributes(path, self._unfinished.pop(path))
            elif modes:
                self._close(path, *modes)

    def _give_attributes(self, path: bytes, packed: bytes | None) -> None:
        item = items.unpack(packed) if packed else {}
        if items.is_implied(item):
            with contextlib.suppress(OSError):
                os.chmod(path, self._default_mode)
            return
        failure = set_attributes(item, path, None)
        if b"bsdflags" in item:
            failure = set_final_flags(item, path) or failure
        if failure:
            self._log.note(failure[0], path, failure[1])

    def _close(self, path: bytes, mode: int, private: int) -> None:
        with contextlib.suppress(OSError):
            os.chmod(path, mode if path in self._log.unwritten else private)
            if stat.S_IMODE(os.lstat(path).st_mode) != mode:
                self._log.note(NoteKind.MADE_PRIVATE, path)

    def _try(
        self, path: bytes, packed: bytes | None, existing: Existing, is_picked: bool = True
    ) -> TargetFolder | None:
        try:
            os.mkdir(path, _UNFINISHED)
        except FileExistsError:
            status = os.lstat(path)
            if not stat.S_ISDIR(status.st_mode):
                return None
            self._use(path, status, packed, is_picked and existing is Existing.REPLACE)
            return TargetFolder(path, existing)
        if split(path)[0] not in self._new:
            with contextlib.suppress(OSError):
                drop_acls(path, is_folder=True)  # Or all that is restored would inherit them.
        self._new.add(path)
        self._unfinished[path] = packed
        return TargetFolder(path, None)

    def _use(
        self, path: bytes, status: os.stat_result, packed: bytes | None, replacing: bool
    ) -> None:
        item = items.unpack(packed) if packed else {}
        is_stored = not items.is_implied(item)
        self.open_up(path, item[b"mode"] if is_stored else 0o777)
        remove_leftovers(path)
        if is_stored and (replacing or _is_empty(path)):
            self._unfinished[path] = packed
        elif stat.S_IMODE(status.st_mode) & ~stat.S_ISGID == _UNFINISHED:
            self._unfinished[path] = packed if is_stored else self._unfinished.get(path)
        elif is_stored and status.st_mtime_ns == items.time_of(item):
            self._times.append((path, (status.st_atime_ns, status.st_mtime_ns)))


def _is_empty(folder: bytes) -> bool:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return next(entries, None) is None
    return False

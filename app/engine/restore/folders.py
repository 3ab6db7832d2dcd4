"""Makes the folders of a restore, never passing through a symbolic link."""

import contextlib
import os
import stat
from collections.abc import Callable
from typing import NamedTuple

from app.catalog import items
from app.catalog.undo_record import MadeFolder
from app.domain.paths import is_within, prefix_of, split
from app.domain.restore import Existing
from app.domain.run import NoteKind
from app.engine.restore.attributes import drop_acls, finish_attributes, set_attributes
from app.engine.restore.journal import Journal
from app.engine.restore.log import RestoreLog
from app.engine.restore.temporary import paths_beside, remove_leftovers

_UNFINISHED = stat.S_ISVTX | 0o700
"""An unusual mode, by which a restore recognises the unfinished folders of a killed restore."""


class TargetFolder(NamedTuple):
    path: bytes
    existing: Existing | None
    """What to do about files that exist in it. None if the folder is new, and so empty."""


class FolderMaker:
    def __init__(self, umask: int, log: RestoreLog, journal: Journal):
        self._default_mode = 0o777 & ~umask
        self._log, self._journal = log, journal
        self._unfinished: dict[bytes, bytes | None] = {}
        self._new: set[bytes] = set()
        self._times: list[tuple[bytes, tuple[int, int]]] = []
        """Times to set back on folders that had the backup's time, as after a stopped restore."""
        self._modes: dict[bytes, tuple[int, int]] = {}
        """Existing folders whose mode we changed for now: the original mode, and the one to set if
        something is restored into them.
        """

    def make(
        self,
        parent: TargetFolder,
        name: bytes,
        packed: bytes | None,
        is_restored_itself: bool = True,
    ) -> TargetFolder | None:
        """Makes or reuses the folder. If something else has its name, makes one beside that."""
        path, existing = prefix_of(parent.path) + name, parent.existing or Existing.KEEP_BOTH
        try:
            if made := self._make_or_reuse(path, packed, existing, is_restored_itself):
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
        """Makes or reuses a "(restored)" folder. Files that exist in it are never replaced."""
        others = paths_beside(path, b"restored", is_folder=True)
        usable = (other for other in others if not os.path.lexists(other) or is_usable(other))
        try:
            made = next(
                filter(None, (self._make_or_reuse(p, packed, Existing.KEEP_BOTH) for p in usable))
            )
        except OSError as error:
            self._log.fail(path, error)
            return None
        self._log.note(NoteKind.KEPT_BOTH, made.path)
        return made

    def grant_access(self, path: bytes, stored_mode: int = 0o777) -> None:
        """Gives us access to a folder that we own, and removes access that the backup denied."""
        if path not in self._new:
            self._journal.touching(path)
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
        """Sets attributes last, deepest first: writing changes times, and a mode may forbid it."""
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
                self._reset_mode(path, *modes)

    def _give_attributes(self, path: bytes, packed: bytes | None) -> None:
        item = items.unpack(packed) if packed else {}
        if items.is_implied(item):
            with contextlib.suppress(OSError):
                os.chmod(path, self._default_mode)
            return
        failure = set_attributes(item, path, may_have_acls=path not in self._new)
        self._log.notes += finish_attributes(item, path, failure)

    def _reset_mode(self, path: bytes, mode: int, private: int) -> None:
        with contextlib.suppress(OSError):
            os.chmod(path, mode if path in self._log.unwritten else private)
            if stat.S_IMODE(os.lstat(path).st_mode) != mode:
                self._log.note(NoteKind.MADE_PRIVATE, path)

    def _make_or_reuse(
        self, path: bytes, packed: bytes | None, existing: Existing, is_restored_itself: bool = True
    ) -> TargetFolder | None:
        try:
            if not os.access(path, os.F_OK, follow_symlinks=False):
                self._journal.append(MadeFolder(path))
            os.mkdir(path, _UNFINISHED)
        except FileExistsError:
            status = os.lstat(path)
            if not stat.S_ISDIR(status.st_mode):
                return None
            self._reuse(path, status, packed, is_restored_itself and existing is Existing.REPLACE)
            return TargetFolder(path, existing)
        if split(path)[0] not in self._new:
            with contextlib.suppress(OSError):
                drop_acls(path, is_folder=True)  # Or all restored files would inherit them.
        self._new.add(path)
        self._unfinished[path] = packed
        return TargetFolder(path, None)

    def _reuse(
        self, path: bytes, status: os.stat_result, packed: bytes | None, replacing: bool
    ) -> None:
        item = items.unpack(packed) if packed else {}
        is_stored = not items.is_implied(item)
        self.grant_access(path, item[b"mode"] if is_stored else 0o777)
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

"""Finds what was added since a backup: what is here, is not in it, and would have been taken."""

import contextlib
import os
import stat
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from app.catalog import items
from app.catalog.reader import CatalogReader, read
from app.desktop import keyring_files
from app.desktop.folders import Folders
from app.desktop.mount_table import MountTable
from app.domain import units
from app.domain.backup import microseconds
from app.domain.paths import is_within, is_within_any, prefix_of, rebased, split
from app.domain.placement import chosen_folder
from app.domain.restore import Group, NamedFile, Placement, Summary
from app.engine.restore.movable import Part, Sorter
from app.engine.restore.rules import RulesThen, rules_of
from app.engine.restore.temporary import is_temporary
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import FindAdded, ProtectedPaths


@dataclass
class Added:
    parts: list[Part] = field(default_factory=list)
    doubtful: list[bytes] = field(default_factory=list)
    """Not in the backup, which may have excluded or missed them."""
    in_use: list[bytes] = field(default_factory=list)
    with_excluded: list[bytes] = field(default_factory=list)
    """Stored atomic folders that cannot be replaced, since they hold something that must stay."""


class AddedFinder:
    def __init__(
        self,
        catalog: CatalogReader,
        folders: Folders,
        protected: ProtectedPaths,
        chosen: bytes | None,
        tick: Callable[[], None],
    ):
        """`chosen` is the folder that the restore goes to, or None for a restore in place."""
        self._catalog, self._folders, self._protected = catalog, folders, protected
        self._chosen, self._tick = chosen, tick
        self._mounts = MountTable().entries
        self._keyrings = keyring_files.in_use(folders)
        self._rules: dict[str, RulesThen | None] = {}
        self._sorter = Sorter(self._is_added, tick)

    def find(self, placement: Placement) -> Added:
        catalog, self._added = self._catalog, Added()
        self._backup = backup = catalog.timeline.backups[catalog.timeline.rank(placement.backup_id)]
        if backup.id not in self._rules:
            self._rules[backup.id] = rules_of(backup, self._folders)
        base = placement.base or chosen_folder(placement.target, self._chosen, backup)
        self._top = placement.path
        self._target = target = rebased(placement.target, base, os.path.realpath(base))
        self._gaps = {*backup.gaps, *(path for _, path in placement.older)}
        folder = split(target)[0]
        found = catalog.item(backup.id, placement.path)
        if not found or os.path.realpath(folder) != folder or self._protected.covers(target):
            return self._added
        pending: list[tuple[bytes, bytes]] = []
        self._sort_out(folder, self._enter(target, found[1], found[3], pending))
        while pending:
            self._tick()
            self._look_into(*pending.pop(), pending)
        return self._added

    def _enter(
        self, path: bytes, mode: int, packed: bytes, pending: list[tuple[bytes, bytes]]
    ) -> list[bytes]:
        """For a stored path. Returns its name if a file has replaced a folder, or the reverse."""
        if self._protected.has(path) or path in self._keyrings:
            return []
        if path in self._mounts and self.as_stored(path) not in (*self._backup.mounts, b"/"):
            self._added.doubtful += [path] if stat.S_ISDIR(mode) else []
            return []
        try:
            is_folder = stat.S_ISDIR(os.lstat(path).st_mode)
        except OSError:
            return []
        if is_folder != stat.S_ISDIR(mode):
            return [] if items.is_implied(items.unpack(packed)) else [split(path)[1]]
        if is_folder:
            pending.append((path, packed))
        return []

    def _look_into(self, folder: bytes, packed: bytes, pending: list[tuple[bytes, bytes]]) -> None:
        source = self.as_stored(folder)
        try:
            current = {entry.name: entry for entry in os.scandir(folder)}
        except OSError:
            self._added.doubtful.append(folder)
            return
        if source in self._backup.mounts and folder not in self._mounts and not self._chosen:
            self._added.doubtful += [folder] if current else []  # Its disk is absent.
            return
        stored = {row[0]: row for row in self._catalog.items(self._backup.id, source)}
        if units.atomic_folder_kind(current) or units.atomic_folder_kind(stored):
            self._check_atomic(folder)
            return
        current = _by_stored_names(folder, current, stored)
        names = [name for name in current if name not in stored]
        rules = self._rules[self._backup.id]
        if items.is_implied(items.unpack(packed)):  # It only leads to a source, and was not listed.
            names = []
        elif rules and rules.mark(folder, names):
            self._added.doubtful += [prefix_of(folder) + name for name in names]
            names = []
        for name, mode, _, inner in stored.values():
            if name in current and (stat.S_ISDIR(mode) or _is_folder(current[name])):
                names += self._enter(prefix_of(folder) + name, mode, inner, pending)
        self._sort_out(folder, names)

    def _sort_out(self, folder: bytes, names: list[bytes]) -> None:
        if not names:
            return
        self._folder = folder
        with contextlib.suppress(OSError):
            found = self._sorter.sort(folder, names)
            self._added.parts += found.parts
            self._added.in_use += found.in_use
            self._added.doubtful += [path for path in found.unseen if not self._is_excluded(path)]
            # The logs of a stored database are replaced with it.
            self._added.doubtful += [path for path in found.incomplete if not self._is_stored(path)]

    def _check_atomic(self, top: bytes) -> None:
        """It is replaced whole, so all that it holds goes to the trash."""
        pending, rules = [top], self._rules[self._backup.id]
        try:
            while pending:
                self._tick()
                source = self.as_stored(folder := pending.pop())
                stored = {row[0] for row in self._catalog.children(self._backup.id, source)}
                for entry in list(os.scandir(folder)):
                    is_known = rules and entry.path not in self._mounts
                    if entry.name not in stored and (not is_known or self._is_spared(entry)):
                        self._added.with_excluded.append(top)
                        return
                    pending += [entry.path] if _is_folder(entry) else []
        except OSError:
            self._added.with_excluded.append(top)

    def _is_spared(self, entry: os.DirEntry[bytes]) -> bool:
        is_gap = is_within_any(self.as_stored(entry.path), self._gaps)
        return is_gap or self._is_excluded(entry.path, entry.stat(follow_symlinks=False))

    def _is_added(self, path: bytes, status: os.stat_result) -> bool:
        folder, name = split(path)
        if stat.S_ISSOCK(status.st_mode) or is_temporary(name) or self._is_excluded(path, status):
            return False
        # Moving a file changes its ctime, but not that of the files in a folder that is moved.
        began = microseconds(self._backup.time) * 1000
        was_there = folder == self._folder and status.st_ctime_ns < began
        is_unknown = self._rules[self._backup.id] is None
        if is_unknown or was_there or is_within_any(self.as_stored(path), self._gaps):
            self._added.doubtful.append(path)
            return False
        return True

    def _is_excluded(self, path: bytes, status: os.stat_result | None = None) -> bool:
        """Without a status, it is taken for a folder that must not be touched."""
        protected = self._protected
        if protected.has(path) or path in protected.repositories or path in self._keyrings:
            return True
        if is_within(path, os.fsencode(self._folders.data_home / "Trash")):
            return True
        rules = self._rules[self._backup.id]
        return bool(rules and rules.exclude(self.as_stored(path), path, status))

    def _is_stored(self, path: bytes) -> bool:
        return self._catalog.entry(self._backup.id, self.as_stored(path)) is not None

    def as_stored(self, path: bytes) -> bytes:
        return rebased(path, self._target, self._top)


def _by_stored_names(
    folder: bytes, current: dict[bytes, os.DirEntry[bytes]], stored: Collection[bytes]
) -> dict[bytes, os.DirEntry[bytes]]:
    """On a disk that ignores case, a stored name still leads to a file whose case was changed."""
    unlisted = (name for name in stored if name not in current)
    found = {items.fold(n): n for n in unlisted if os.path.lexists(prefix_of(folder) + n)}
    renamed = {name: found.get(items.fold(name), name) for name in current if name not in stored}
    return {renamed.get(name, name): entry for name, entry in current.items()}


def _is_folder(entry: os.DirEntry[bytes]) -> bool:
    return entry.is_dir(follow_symlinks=False)


def find_added(task: FindAdded, parent: ParentConnection) -> Summary:
    summary = Summary()
    with read(task.catalog, task.series) as catalog:
        tick = parent.raise_if_stopped
        finder = AddedFinder(catalog, task.folders, task.protected, task.target, tick)
        for placement in task.placements:
            added = finder.find(placement)
            for part in added.parts:
                for path, status in part.files:
                    is_unsaved = catalog.is_unsaved(finder.as_stored(path), status)
                    summary.add(NamedFile(Group.ADDED, placement, path, is_unsaved))
            for path in (*added.doubtful, *added.in_use):
                summary.add(NamedFile(Group.LEFT, placement, path))
    return summary

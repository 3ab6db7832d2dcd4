"""Walks the picked parts of the catalog, making each folder and requesting each file."""

import contextlib
import os
import stat
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from app.catalog.reader import CatalogReader
from app.desktop import keyring_files
from app.desktop.database_files import looks_like_database
from app.desktop.mount_table import MountTable
from app.desktop.open_files import OpenFiles
from app.desktop.trash import Trash
from app.domain import units
from app.domain.paths import is_within, parents, prefix_of, rebased, split
from app.domain.placement import chosen_folder
from app.domain.restore import Existing, Placement
from app.domain.run import FileNote, NoteKind
from app.engine.restore.added import AddedFinder
from app.engine.restore.atomic_folders import AtomicFolderRestorer
from app.engine.restore.databases import (
    ENDINGS,
    DatabaseRestorer,
    Members,
    possible_databases,
)
from app.engine.restore.files import FileRestorer, StoredEntry
from app.engine.restore.folders import FolderMaker, TargetFolder
from app.engine.restore.log import RestoreLog
from app.engine.restore.name_collisions import NameCollisions, is_taken_by
from app.engine.restore.temporary import move_to_free_name, remove_leftovers
from app.jobs.tasks import Restore


@dataclass
class TreeWalk:
    _task: Restore
    _catalog: CatalogReader
    _folders: FolderMaker
    _files: FileRestorer
    _log: RestoreLog
    _trash: Trash
    _tick: Callable[[], None]

    def __post_init__(self) -> None:
        self._open_files = OpenFiles()
        self._databases = DatabaseRestorer(self._files, self._log, self._trash, self._open_files)
        shared = self._catalog, self._folders, self._files.writer, self._log, self._trash
        self._atomic_folders = AtomicFolderRestorer(*shared, self._open_files)
        protected = self._task.protected
        self._guarded = {
            *protected.repositories,
            *(split(path)[0] for path in (*protected.folders, *self._task.absent_mounts)),
        }
        """The folders that have a protected entry or an absent mount point in them."""
        self._inconsistent = {
            (b.id, p) for b in self._catalog.timeline.backups for p in b.inconsistent
        }
        self._parents: dict[bytes, TargetFolder | None] = {}
        self._picked: dict[bytes, NameCollisions] = defaultdict(NameCollisions)
        self._picked_databases: set[tuple[str, bytes]] = set()
        self._from_older_backup: set[bytes] = set()
        """Paths in the current pick that come from an older backup instead."""
        self._parents_of_older: dict[bytes, TargetFolder | None] = {}
        """The folders above the paths from older backups, by their stored paths."""
        self._keyrings = keyring_files.in_use(self._task.repo.folders)
        self._mounts = MountTable().entries
        self._irreplaceable: set[bytes] = set()
        """Atomic folders that hold what the backup left out."""

    def run(self) -> None:
        # All parents first, so that none can be a symbolic link that this restore makes.
        starts = [(each, self._make_parent(each)) for each in self._task.placements]
        if self._task.exactly:
            self._trash_added([placement for placement, parent in starts if parent])
        for placement, parent in starts:
            if parent:
                self._restore_placement(placement, parent)
        self._files.finish()
        self._atomic_folders.finish()
        if self._task.existing is Existing.REPLACE:
            beside = {split(n.path)[0] for n in self._log.notes if n.kind is NoteKind.KEPT_BOTH}
            for folder in sorted(self._keyrings & beside):
                self._log.note(NoteKind.IN_USE, folder)

    def _trash_added(self, placements: list[Placement]) -> None:
        """Before anything is written, since an added file may have a name that is needed."""
        task, log, journal = self._task, self._log, self._files.writer.journal
        finder = AddedFinder(
            self._catalog, task.repo.folders, task.protected, task.target, self._tick
        )
        for added in [finder.find(each) for each in placements]:
            self._irreplaceable.update(added.with_excluded)
            log.notes += [FileNote(NoteKind.MAYBE_EXCLUDED, path) for path in added.doubtful]
            log.notes += [FileNote(NoteKind.LEFT_OPEN, path) for path in added.in_use]
            for part in added.parts:
                self._tick()
                self._folders.grant_access(split(part.path)[0])
                move = journal.moving(part.path, part.endings, True, move_to_free_name)
                if part.is_as_judged() and self._trash.put(part.path, part.endings, move):
                    log.removed += len(part.files)
                elif os.path.lexists(part.path):
                    log.note(NoteKind.NOT_TRASHED, part.path)

    def _make_parent(self, placement: Placement) -> TargetFolder | None:
        timeline = self._catalog.timeline
        backup = timeline.backups[timeline.rank(placement.backup_id)]
        chosen = placement.base or chosen_folder(placement.target, self._task.target, backup)
        base = next(path for path in (chosen, *parents(chosen)) if os.path.isdir(path))
        real_base = os.path.realpath(base)
        target = rebased(placement.target, base, real_base)
        if self._task.protected.covers(target):
            self._log.note(NoteKind.PROTECTED, target)
            self._log.note(NoteKind.NOT_RESTORED, target)  # The user picked this very path.
            return None
        if real_base not in self._log.bases:
            self._log.bases.add(real_base)
            self._folders.grant_access(real_base)
            remove_leftovers(real_base)
        stored_as = dict(zip(parents(placement.target), parents(placement.path), strict=False))
        made: TargetFolder | None = TargetFolder(real_base, self._task.existing)
        for path in reversed([p for p in parents(placement.target) if len(p) > len(base)]):
            if made and path not in self._parents:
                is_in_place = not self._task.target and path in stored_as
                stored = self._catalog.item(backup.id, stored_as[path]) if is_in_place else None
                packed = stored[3] if stored else None
                self._parents[path] = self._folders.make(made, split(path)[1], packed, False)
            made = made and self._parents[path]
        if made:
            self._log.bases.add(made.path)
        return made

    def _restore_placement(self, placement: Placement, parent: TargetFolder) -> None:
        backup_id, top = placement.backup_id, placement.path
        self._from_older_backup = {
            path + ending
            for _, path in placement.older
            if (backup_id, path) in self._inconsistent
            for ending in ENDINGS
        }
        self._parents_of_older = {
            above: None for _, path in placement.older for above in parents(path)
        }
        if restored := self._restore_pick(backup_id, top, parent, split(placement.target)[1]):
            self._log.paths.append(restored)
        self._from_older_backup = set()
        for older_id, path in placement.older:
            folder = parent if path == top else self._folder_for(split(path)[0], top)
            if folder and not self._is_left_alone(prefix_of(folder.path) + split(path)[1]):
                self._restore_pick(older_id, path, folder, split(path)[1], is_pick=False)

    def _folder_for(self, path: bytes, top: bytes) -> TargetFolder | None:
        """Makes missing parents: the backup may lack the folders that lead to an absent disk."""
        is_lacking = self._parents_of_older[path] is None and path != top
        if is_lacking and (parent := self._folder_for(split(path)[0], top)):
            self._parents_of_older[path] = self._folders.make(parent, split(path)[1], None)
        return self._parents_of_older[path]

    def _restore_pick(
        self,
        backup_id: str,
        path: bytes,
        parent: TargetFolder,
        name: bytes,
        is_pick: bool = True,
    ) -> bytes | None:
        """Returns where the pick is now, if that is known yet."""
        found = self._catalog.item(backup_id, path)
        if found is None:
            self._log.note(NoteKind.NOT_IN_BACKUP, path)
            return None
        stored = StoredEntry(backup_id, path, found[3], found[2])
        target = prefix_of(parent.path) + name
        similar = self._picked[parent.path].earlier(name)
        if stat.S_ISDIR(found[1]):
            if made := self._make_folder(stored, parent, name, similar):
                self._restore_folder(backup_id, path, made)
            return made.path if made else None
        database = units.database_of(name)
        source, there = path[: len(path) - len(name)] + database, target[: -len(name)] + database
        if (backup_id, source) in self._picked_databases:
            return None
        members = self._members(backup_id, source, there) if self._task.keeps_units_whole else {}
        if not members:
            # Even in a new folder, another pick may have the same name.
            existing = self._for_file(target, parent) or Existing.KEEP_BOTH
            self._files.ask(stored, parent.path, name, existing, is_pick, similar)
            return None
        self._picked_databases.add((backup_id, source))
        return self._databases.restore(members, there, self._existing(backup_id, source, parent))

    def _restore_folder(self, backup_id: str, top: bytes, into: TargetFolder) -> None:
        pending = [(top, into)]
        while pending:
            path, folder = pending.pop()
            if path in self._parents_of_older:
                self._parents_of_older[path] = folder
            source, prefix, collisions = prefix_of(path), prefix_of(folder.path), NameCollisions()
            is_guarded = folder.path in self._guarded
            done = self._restore_databases(backup_id, path, folder) if folder.existing else ()
            subfolders = []
            for name, mode, size, packed in self._catalog.items(backup_id, path):
                stored, target = StoredEntry(backup_id, source + name, packed, size), prefix + name
                if name in done or stored.path in self._from_older_backup:
                    continue
                if is_guarded and self._is_left_alone(target):
                    continue
                if not stat.S_ISDIR(mode):
                    existing = folder.existing and self._for_file(target, folder)
                    similar = collisions.earlier(name)
                    self._files.ask(stored, folder.path, name, existing, False, similar)
                elif made := self._make_folder(stored, folder, name, collisions.earlier(name)):
                    subfolders.append((stored.path, made))
            pending += reversed(subfolders)
            self._tick()

    def _for_file(self, target: bytes, folder: TargetFolder) -> Existing | None:
        """A keyring's program would overwrite the restored file, so that is put beside it."""
        if folder.existing is Existing.REPLACE and folder.path in self._keyrings:
            return Existing.KEEP_BOTH
        return Existing.REPLACE if target in self._task.replacing else folder.existing

    def _is_left_alone(self, target: bytes) -> bool:
        if is_protected := self._task.protected.has(target):
            self._log.note(NoteKind.PROTECTED, target)
        return is_protected or any(is_within(target, each) for each in self._task.absent_mounts)

    def _make_folder(
        self, stored: StoredEntry, parent: TargetFolder, name: bytes, similar: bytes | None
    ) -> TargetFolder | None:
        target = prefix_of(parent.path) + name
        if similar and is_taken_by(similar, target):
            return self._folders.make_beside(target, stored.packed, lambda _: True)
        may_mix = parent.existing and not self._task.protected.lies_in(target)
        if may_mix and self._atomic_folders.would_mix(stored, target):
            existing = self._existing(stored.backup_id, stored.path, parent)
            if existing is Existing.REPLACE and self._is_irreplaceable(target):
                self._log.note(NoteKind.HOLDS_EXCLUDED, target)
                existing = Existing.KEEP_BOTH
            return self._atomic_folders.make_beside(stored, target, existing)
        return self._folders.make(parent, name, stored.packed)

    def _is_irreplaceable(self, folder: bytes) -> bool:
        """A disk that is mounted inside would go to the trash with it, and be emptied there."""
        return folder in self._irreplaceable or any(is_within(m, folder) for m in self._mounts)

    def _restore_databases(self, backup_id: str, path: bytes, folder: TargetFolder) -> set[bytes]:
        """Restores the databases of a folder that existed already. Returns their files' names."""
        source, prefix = prefix_of(path), prefix_of(folder.path)
        stored = {row[0] for row in self._catalog.children(backup_id, path)}
        names = possible_databases(stored)
        with contextlib.suppress(OSError):
            names |= possible_databases(os.listdir(folder.path))
        if folder.existing is Existing.REPLACE:
            in_use = self._open_files.paths()
            names.update(units.database_of(name) for name in stored if prefix + name in in_use)
            names.update(
                name for name in stored if (backup_id, source + name) in self._inconsistent
            )
        done: set[bytes] = set()
        for name in sorted(names):
            if source + name not in self._from_older_backup and (
                members := self._members(backup_id, source + name, prefix + name, True)
            ):
                existing = self._existing(backup_id, source + name, folder)
                self._databases.restore(members, prefix + name, existing)
                done.update(name + ending for ending in members)
        return done

    def _members(
        self, backup_id: str, path: bytes, target: bytes, is_suspect: bool = False
    ) -> Members:
        """The stored files of the database at `path`. Empty if it is no database."""
        members = {
            ending: StoredEntry(backup_id, path + ending, found[3], found[2])
            for ending in ENDINGS
            if (found := self._catalog.item(backup_id, path + ending))
        }
        # Looking into a stored file costs a read, so that is done only for likely databases.
        is_suspect = is_suspect or members.keys() != {b""} or looks_like_database(target)
        return (
            members
            if members and is_suspect and self._databases.is_database(members, target)
            else {}
        )

    def _existing(self, backup_id: str, path: bytes, parent: TargetFolder) -> Existing:
        """What to do if the path exists. An inconsistent unit never replaces the current one."""
        is_unsafe = parent.existing is Existing.REPLACE and (backup_id, path) in self._inconsistent
        return Existing.KEEP_BOTH if is_unsafe or not parent.existing else parent.existing

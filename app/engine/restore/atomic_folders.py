"""Restores an atomic folder, such as a Git repository, whole: never mixed with other files."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass

from app.catalog import items
from app.catalog.reader import CatalogReader
from app.catalog.undo_record import Swapped
from app.desktop.open_files import OpenFiles
from app.desktop.trash import Trash
from app.domain import units
from app.domain.paths import is_within, prefix_of
from app.domain.restore import Existing
from app.domain.run import FileNote, NoteKind
from app.engine.restore.contents import content_of
from app.engine.restore.file_writer import FileWriter
from app.engine.restore.files import StoredEntry
from app.engine.restore.folders import FolderMaker, TargetFolder
from app.engine.restore.log import RestoreLog
from app.engine.restore.temporary import is_temporary, set_aside


@dataclass
class AtomicFolderRestorer:
    _catalog: CatalogReader
    _folders: FolderMaker
    _writer: FileWriter
    _log: RestoreLog
    _trash: Trash
    _open_files: OpenFiles

    def __post_init__(self) -> None:
        self._replacements: list[tuple[StoredEntry, bytes, bytes]] = []

    def would_mix(self, folder: StoredEntry, target: bytes) -> bool:
        """Whether the stored or current folder is atomic, and the latter has files that differ."""
        try:
            if not stat.S_ISDIR(os.lstat(target).st_mode):
                return False
            names = os.listdir(target)
        except OSError:
            return False
        is_atomic_folder = units.atomic_folder_kind(names) or self._catalog.is_atomic_folder(
            folder.backup_id, folder.path
        )
        return bool(is_atomic_folder) and not self._is_part_of(folder, target)

    def make_beside(
        self, folder: StoredEntry, target: bytes, existing: Existing
    ) -> TargetFolder | None:
        """Makes a folder beside the current one. With REPLACE, `finish` swaps the two."""
        if existing is Existing.SKIP:
            self._log.note(NoteKind.EXISTING_SKIPPED, target)
            return None
        made = self._folders.make_beside(
            target, folder.packed, lambda other: self._is_part_of(folder, other)
        )
        if made and existing is Existing.REPLACE:
            self._replacements.append((folder, made.path, target))
        return made

    def finish(self) -> None:
        log, journal = self._log, self._writer.journal
        for folder, beside, target in self._replacements:
            if any(n.kind.is_shortfall and is_within(n.path, beside) for n in log.notes):
                continue
            if self._open_files.any_within(target):
                log.note(NoteKind.IN_USE, target)
                continue
            try:
                pairs = self._pairs(folder, beside)
                files = {path[len(beside) :]: content_of(item) for item, path, _ in pairs if item}
                journal.append(Swapped(beside, target, files))
                self._folders.finish(beside)
                kept = set_aside(target, self._trash, journal)
                os.rename(beside, target)
            except OSError as error:
                log.fail(target, error)
                continue
            log.notes.remove(FileNote(NoteKind.KEPT_BOTH, beside))
            log.rename(beside, target)
            log.note_replaced(kept)

    def _is_part_of(self, folder: StoredEntry, target: bytes) -> bool:
        """Whether the current files all match the backup, as after a restore that was stopped."""
        try:
            return all(
                item
                and (not stat.S_ISREG(current.st_mode) or items.size_of(item) == current.st_size)
                for item, _, current in self._pairs(folder, target)
            ) and all(self._writer.is_same(*pair) for pair in self._pairs(folder, target))
        except OSError:
            return False

    def _pairs(
        self, top: StoredEntry, target: bytes
    ) -> Iterator[tuple[items.Item, bytes, os.stat_result]]:
        """Each current file with its stored item, which is empty if there is none."""
        pending = [(top.path, target)]
        while pending:
            path, folder = pending.pop()
            stored = {row[0]: row[3] for row in self._catalog.items(top.backup_id, path)}
            for name in os.listdir(folder):
                current = os.lstat(file := prefix_of(folder) + name)
                if stat.S_ISDIR(current.st_mode):
                    pending.append((prefix_of(path) + name, file))
                elif not (is_temporary(name) or stat.S_ISSOCK(current.st_mode)):
                    yield items.unpack(stored[name]) if name in stored else {}, file, current

"""Restores a store, such as a Git repository, as a whole: never into another moment of it."""

import os
import stat
from collections.abc import Iterator

from app.catalog import items
from app.catalog.reader import Reader
from app.desktop.open_files import OpenFiles
from app.desktop.trash import Trash
from app.engine.restore.file_writer import FileWriter
from app.engine.restore.files import Stored
from app.engine.restore.folders import FolderMaker, Made
from app.engine.restore.ledger import Ledger
from app.engine.restore.temporary import is_temporary, set_aside
from app.model.paths import is_within, prefix_of
from app.model.restore import Existing
from app.model.run import FileNote, NoteKind
from app.rules import units


class Stores:
    def __init__(
        self,
        catalog: Reader,
        folders: FolderMaker,
        writer: FileWriter,
        ledger: Ledger,
        trash: Trash,
        open_files: OpenFiles,
    ):
        self._catalog, self._folders, self._writer = catalog, folders, writer
        self._ledger, self._trash, self._open_files = ledger, trash, open_files
        self._replacements: list[tuple[bytes, bytes]] = []

    def would_mix(self, folder: Stored, target: bytes) -> bool:
        """Whether one of the two is a store, and today's has what the backup's has not."""
        try:
            if not stat.S_ISDIR(os.lstat(target).st_mode):
                return False
            names = os.listdir(target)
        except OSError:
            return False
        is_store = units.store_kind(names) or self._catalog.is_store(folder.backup_id, folder.path)
        return bool(is_store) and not self._is_part_of(folder, target)

    def make_beside(self, folder: Stored, target: bytes, existing: Existing) -> Made | None:
        """It takes the place of today's only once it is whole."""
        if existing is Existing.SKIP:
            self._ledger.note(NoteKind.EXISTING_SKIPPED, target)
            return None
        made = self._folders.make_beside(
            target, folder.packed, lambda other: self._is_part_of(folder, other)
        )
        if made and existing is Existing.REPLACE:
            self._replacements.append((made.path, target))
        return made

    def finish(self) -> None:
        ledger = self._ledger
        for beside, target in self._replacements:
            if any(n.kind.is_shortfall and is_within(n.path, beside) for n in ledger.notes):
                continue
            if self._open_files.any_within(target):
                ledger.note(NoteKind.IN_USE, target)
                continue
            try:
                self._folders.finish(beside)
                kept = set_aside(target, self._trash)
                os.rename(beside, target)
            except OSError as error:
                ledger.fail(target, error)
                continue
            ledger.notes.remove(FileNote(NoteKind.KEPT_BOTH, beside))
            ledger.rename(beside, target)
            ledger.note_replaced(kept)

    def _is_part_of(self, folder: Stored, target: bytes) -> bool:
        """Then filling in the rest gives the stored moment, as after a restore that was stopped."""
        try:
            return all(
                item and (not stat.S_ISREG(today.st_mode) or items.size_of(item) == today.st_size)
                for item, _, today in self._pairs(folder, target)
            ) and all(self._writer.is_same(*pair) for pair in self._pairs(folder, target))
        except OSError:
            return False

    def _pairs(
        self, top: Stored, target: bytes
    ) -> Iterator[tuple[items.Item, bytes, os.stat_result]]:
        """Each of today's files with its stored item, which is empty if there is none."""
        pending = [(top.path, target)]
        while pending:
            path, folder = pending.pop()
            stored = {row[0]: row[3] for row in self._catalog.items(top.backup_id, path)}
            for name in os.listdir(folder):
                today = os.lstat(file := prefix_of(folder) + name)
                if stat.S_ISDIR(today.st_mode):
                    pending.append((prefix_of(path) + name, file))
                elif not (is_temporary(name) or stat.S_ISSOCK(today.st_mode)):
                    yield items.unpack(stored[name]) if name in stored else {}, file, today

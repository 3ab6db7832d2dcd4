"""Restores an SQLite database together with its logs, never beside logs from another time.

SQLite replays whatever log has the database's name, so a stray log destroys the database.
"""

import contextlib
import os
import re
import stat
from collections.abc import Iterable

from app.catalog import items
from app.catalog.undo_record import Swapped
from app.desktop.database_files import has_database_signs
from app.desktop.open_files import OpenFiles
from app.desktop.trash import Trash
from app.domain import units
from app.domain.restore import Existing
from app.domain.run import NoteKind
from app.engine.repository.chunks import UnreadableError
from app.engine.restore.contents import content_of
from app.engine.restore.file_writer import status_of
from app.engine.restore.files import FileRestorer, StoredEntry
from app.engine.restore.log import RestoreLog
from app.engine.restore.temporary import paths_beside, set_aside

Members = dict[bytes, StoredEntry]
"""A database's files by the ending of their names, which is empty for the database itself."""

ENDINGS = (*units.COMPANIONS, b"")
_CONTENTS = (*units.LOGS, b"")
"""Logs are written first: a database without its log could be opened, and be out of date."""
_RESTORED = re.compile(rb" \(restored(?: \d+)?\)")


def possible_databases(names: Iterable[bytes]) -> set[bytes]:
    """The names of the databases that these logs could belong to, also without "(restored)"."""
    found = {units.database_of(name) for name in names if name.endswith(units.COMPANIONS)}
    return found | {_RESTORED.sub(b"", name) for name in found}


class DatabaseRestorer:
    def __init__(self, files: FileRestorer, log: RestoreLog, trash: Trash, open_files: OpenFiles):
        self._files, self._log = files, log
        self._trash, self._open_files = trash, open_files

    def is_database(self, members: Members, target: bytes) -> bool:
        """Judges by the first bytes, stored or current. An unreadable file counts as a database."""
        if not all(stat.S_ISREG(items.unpack(m.packed)[b"mode"]) for m in members.values()):
            return False
        try:
            return has_database_signs(target) or any(
                self._files.head(member).startswith(units.DATABASE_SIGNS)
                for member in members.values()
            )
        except UnreadableError:
            return True

    def restore(self, members: Members, target: bytes, existing: Existing) -> bytes | None:
        """Returns where the database is now."""
        try:
            return self._restore(members, target, existing)
        except OSError as error:
            self._log.fail(target, error)
            return None

    def _restore(self, members: Members, target: bytes, existing: Existing) -> bytes | None:
        if self._can_complete(members, target):
            self._complete(members, target)
            return target
        if existing is Existing.SKIP:
            self._log.note(NoteKind.EXISTING_SKIPPED, target)
            return None
        others = paths_beside(target, b"restored", is_folder=False)
        beside = next(other for other in others if self._can_complete(members, other))
        is_whole = self._complete(members, beside)
        current = status_of(target)
        may_replace = (
            is_whole and b"" in members and not (current and stat.S_ISDIR(current.st_mode))
        )
        if existing is Existing.REPLACE and may_replace:
            if not self._is_in_use(target):
                self._replace(members, target, beside)
                return target
            self._log.note(NoteKind.IN_USE, target)
        self._log.note(NoteKind.KEPT_BOTH, beside)
        return beside

    def _can_complete(self, members: Members, path: bytes) -> bool:
        """Whether every file of the database that exists at `path` is identical to the backup's."""
        present = {ending: current for ending in _CONTENTS if (current := status_of(path + ending))}
        if not present.keys() <= members.keys():
            return False
        lacking = members.keys() - present.keys() - {units.WAL_INDEX}
        # A journal that is gone was committed. Restoring it would roll that transaction back.
        if lacking and b"" in present and (units.JOURNAL in lacking or self._is_in_use(path)):
            return False
        is_same = self._files.writer.is_same
        return all(
            is_same(items.unpack(members[ending].packed), path + ending, current)
            for ending, current in present.items()
        )

    def _complete(self, members: Members, path: bytes) -> bool:
        """Writes the missing files, and returns whether all are there. SQLite rebuilds `-shm`."""
        is_whole, is_new = True, not os.path.lexists(path)
        for ending in filter(members.__contains__, ENDINGS):
            if os.path.lexists(path + ending) or (ending == units.WAL_INDEX and not is_new):
                self._files.count_as_done(members[ending].size)
                self._log.unchanged += 1
            else:
                written = self._files.write_now(members[ending], path + ending)
                is_whole &= written.path == path + ending or ending == units.WAL_INDEX
        return is_whole

    def _is_in_use(self, path: bytes) -> bool:
        return self._open_files.any_within(*(path + ending for ending in ENDINGS))

    def _replace(self, members: Members, target: bytes, beside: bytes) -> None:
        """Swaps the files in such an order that no database ever lies beside another's log."""
        present = [ending for ending in reversed(ENDINGS) if os.path.lexists(target + ending)]
        journal = self._files.writer.journal
        files = {ending: content_of(items.unpack(each.packed)) for ending, each in members.items()}
        journal.append(Swapped(beside, target, files))
        self._log.note_replaced(set_aside(target, self._trash, journal, present))
        for ending in ENDINGS:
            with contextlib.suppress(FileNotFoundError):
                os.rename(beside + ending, target + ending)
                self._log.rename(beside + ending, target + ending)

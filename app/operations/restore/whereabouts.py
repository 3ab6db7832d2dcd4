"""What became of backed-up files: deleted, moved or excluded, between backups or since the last.

The catalog tells what went between two backups. The disk tells the rest, if the last backup was
made on this computer.
"""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

from app.catalog import changes
from app.catalog.moves import KnownMoves
from app.catalog.view import BackupsView
from app.desktop.folders import Folders
from app.desktop.hanging import HangGuard
from app.domain.backup import Backup, Comparison, DiskChanges, Entry
from app.domain.plan import Plan, Role
from app.operations.restore import explained_changes
from app.operations.restore.exclusions import Exclusions
from app.operations.restore.judge import Judge
from app.operations.restore.recently_deleted import recently_deleted
from app.operations.restore.source_disks import SourceDisks

_ENTRIES_AT_ONCE = 10_000


@dataclass
class Whereabouts:
    _view: BackupsView
    _plan: Plan
    _folders: Folders
    _computer: str
    _known_moves: KnownMoves
    _guard: HangGuard
    _seconds: float
    is_complete: bool = True
    """False once a disk has not answered in time. The catalog alone then spoke for its files."""

    def of(self, entries: Iterable[Entry], at: Backup | None = None) -> list[Entry]:
        """The same entries in the same order, each with its path's `presence`.

        With `at`, that is as of this backup. Otherwise, or if it is the last one, as of now.
        """
        with self._judge(at) as judge:
            return judge.of(list(entries)) if judge else list(entries)

    def each_of(self, entries: Iterator[Entry], at: Backup) -> Iterator[Entry]:
        """Like `of`, for more entries than should be in memory together."""
        with self._judge(at) as judge:
            assert judge
            while some := list(islice(entries, _ENTRIES_AT_ONCE)):
                yield from judge.of(some)

    def recently_deleted(self, limit: int | None = None) -> list[Entry]:
        """Newest first, but hidden paths last: programs delete files there all day.

        A deleted folder is listed with only a few of its files, so that it hides nothing else.
        """
        with self._judge(None) as judge:
            return list(islice(recently_deleted(judge), limit)) if judge else []

    def compare(self, old: Backup, new: Backup, limit: int | None = None) -> Comparison:
        with self._judge(new) as judge:
            assert judge
            return changes.compare(
                judge.reader,
                old,
                new,
                limit,
                partial(explained_changes.between_backups, judge, old),
            )

    def explain(self, old: Backup, found: DiskChanges, limit: int | None) -> Comparison:
        """Marks what was moved or excluded, among the changes from a backup to the disk."""
        with self._judge(old) as judge:
            assert judge
            return explained_changes.with_disk(judge, old, found, limit)

    @contextlib.contextmanager
    def _judge(self, at: Backup | None) -> Iterator[Judge | None]:
        """None if there is no backup."""
        with self._view.reading() as reader:
            backups = reader.timeline.backups
            if not (backups or at):
                yield None
                return
            now = reader.timeline.rank((at or backups[-1]).id)
            exclusions = Exclusions(self._plan, backups, self._folders, self._computer)
            disks = None
            if self._plan.role is Role.ACTIVE and backups[-1].computer == self._computer:
                disks = SourceDisks(
                    self._plan, backups[-1], exclusions.today, self._guard, self._seconds
                )
            yield Judge(reader, now, exclusions, disks, self._known_moves)
            self.is_complete &= not (disks and disks.late)

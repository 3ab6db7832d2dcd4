"""Finds the backups that pruning must keep because they hold a deleted file's last version."""

import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from itertools import pairwise

from app.catalog.reader import IS_FOLDER, CatalogReader
from app.catalog.schema import OPEN
from app.domain.backup import Backup
from app.domain.deleted_files import protection_expired
from app.domain.paths import prefix_of

Span = tuple[int, int]


class Deletions:
    def __init__(
        self,
        reader: CatalogReader,
        own: Sequence[Backup],
        now: datetime,
        counts: Callable[[bytes], bool],
    ):
        """`own` are the backups that this computer prunes, in the order in which they were made.

        Removed backups still show when a file was deleted. Forgetting one only makes that later.
        """
        timeline = reader.timeline
        self._db, self._series, self._counts = reader.db, timeline.series, counts
        computers = {backup.computer for backup in own}
        numbered = [(timeline.seq(backup.id), backup) for backup in own]
        numbered += (
            (seq, backup)
            for seq, backup in timeline.removed()
            if backup.computer in computers and backup.made < own[-1].made
        )
        numbered.sort(key=lambda pair: pair[1].made)
        self._seqs, self._backups = [seq for seq, _ in numbered], [each for _, each in numbered]
        real = {(timeline.seq(backup.id), backup.id) for backup in own}
        self._real = {rank for rank, (seq, each) in enumerate(numbered) if (seq, each.id) in real}
        self._has_expired = protection_expired(self._backups, now)
        self._ranks = functools.cache(self._ranks_in)

    def to_keep(self, staying: Collection[str]) -> set[str]:
        """The ids of the fewest backups that must be kept besides those `staying`."""
        kept = {rank for rank in self._real if self._backups[rank].id in staying}
        holders = {
            span: max(ranks)
            for span in self._spans_without(kept)
            if (ranks := self._real.intersection(self._ranks(span)))
        }
        more = set()
        for span in sorted(holders, key=holders.__getitem__):
            if kept.isdisjoint(self._ranks(span)) and self._has_a_deleted_file(span):
                kept.add(holders[span])
                more.add(self._backups[holders[span]].id)
        return more

    def _ranks_in(self, span: Span) -> list[int]:
        return [rank for rank, seq in enumerate(self._seqs) if span[0] <= seq <= span[1]]

    def _spans_without(self, kept: set[int]) -> Iterator[Span]:
        """The (first, last) spans of the versions that no kept backup holds."""
        bounds = [0, *sorted(self._seqs[rank] for rank in kept), OPEN + 1]
        going = [self._seqs[rank] for rank in self._real - kept]
        for low, high in pairwise(bounds):
            if between := [seq for seq in going if low < seq < high]:
                yield from self._db.execute(
                    "SELECT DISTINCT first, last FROM version WHERE series = ?"
                    f" AND last >= ? AND last < ? AND first > ? {_indexed(high)}",
                    (self._series, min(between), high, low),
                )

    def _has_a_deleted_file(self, span: Span) -> bool:
        last = self._ranks(span)[-1]
        for folder_id, folder, name, content in self._db.execute(
            "SELECT v.folder, path, name, content FROM version AS v"
            " CROSS JOIN folder ON folder.id = v.folder WHERE v.series = :series"
            f" AND first = :first AND last = :last {_indexed(span[1])} AND NOT {IS_FOLDER}"
            " AND NOT EXISTS (SELECT 1 FROM version WHERE series = :series AND folder = v.folder"
            " AND name = v.name AND :newest BETWEEN first AND last)",
            {"series": self._series, "first": span[0], "last": span[1], "newest": self._seqs[-1]},
        ):
            path = prefix_of(folder) + name
            if (
                self._counts(path)
                and self._was_deleted_lately(path, last)
                and self._is_last_version(folder_id, name, last)
                and not self._was_moved(content, last)
            ):
                return True
        return False

    def _was_deleted_lately(self, path: bytes, last: int) -> bool:
        later = range(last + 1, len(self._backups))
        rank = next((rank for rank in later if self._backups[rank].covers(path)), None)
        return rank is not None and not self._has_expired[rank]

    def _is_last_version(self, folder: int, name: bytes, last: int) -> bool:
        """An earlier version with the same contents is no substitute: it would date the deletion
        too early, and so expire too soon."""
        query = "SELECT first, last FROM version WHERE series = ? AND folder = ? AND name = ?"
        spans = self._db.execute(query, (self._series, folder, name)).fetchall()
        return all(rank <= last for span in spans for rank in self._ranks(tuple(span)))

    def _was_moved(self, content: int, last: int) -> bool:
        arrivals = self._arrivals.get(content, ())
        return any(last not in self._ranks(span) and self._counts(path) for span, path in arrivals)

    @functools.cached_property
    def _arrivals(self) -> dict[int, list[tuple[Span, bytes]]]:
        """The newest backup's files that appeared within the protection period, by content key."""
        since = max(
            (rank for rank in self._real if self._has_expired[rank]), default=min(self._real)
        )
        found = defaultdict(list)
        for content, first, last, folder, name in self._db.execute(
            "SELECT content, first, last, path, name FROM version"
            " CROSS JOIN folder ON folder.id = version.folder WHERE version.series = ?"
            f" AND ? BETWEEN first AND last AND NOT ? BETWEEN first AND last AND NOT {IS_FOLDER}",
            (self._series, self._seqs[-1], self._seqs[since]),
        ):
            found[content].append(((first, last), prefix_of(folder) + name))
        return found


def _indexed(last: int) -> str:
    """SQLite uses its partial index of ended versions only if the query has this exact term."""
    return f"AND last < {OPEN}" if last < OPEN else ""

"""One series' backups. A *rank* is a backup's place in time; a *seq* is its catalog number."""

import functools
from bisect import bisect_left, bisect_right
from collections import deque
from datetime import datetime
from itertools import pairwise
from typing import Any

from app.catalog import records
from app.domain.backup import Backup, Presence
from app.domain.errors import HaypileError, Reason

NOWHERE = -1


class _Unpacked:
    """What follows from a series' rows alone, so that any transaction or thread can use it."""

    def __init__(self, connection: Any, rows: list[tuple[int, bytes]]):
        self.rows = rows
        numbered = sorted(_numbered(connection, rows), key=lambda pair: pair[1].made)
        self.backups = [backup for _, backup in numbered]
        self.seqs = [seq for seq, _ in numbered]
        self.ranks = {backup.id: rank for rank, backup in enumerate(self.backups)}
        self._by_seq = sorted(range(len(numbered)), key=self.seqs.__getitem__)
        self._sorted_seqs = sorted(self.seqs)

    def newest_in(self, first: int, last: int, up_to: int) -> int:
        """The rank of the newest backup in a span, no later than the rank `up_to`."""
        if up_to >= 0 and first <= self.seqs[up_to] <= last:
            return up_to
        seqs = self._sorted_seqs
        ranks = self._by_seq[bisect_left(seqs, first) : bisect_right(seqs, last)]
        return max(filter(up_to.__ge__, ranks), default=NOWHERE)

    @functools.cached_property
    def turns(self) -> list[int]:
        """The ranks of the backups that cover other paths than the one before."""
        covered = ((backup.roots, backup.gaps) for backup in self.backups)
        return [rank for rank, (old, new) in enumerate(pairwise(covered), 1) if old != new]


# A command or a page opens many short transactions, which mostly find the same rows.
_recent: deque[_Unpacked] = deque(maxlen=4)


def _numbered(connection: Any, rows: list[tuple[int, bytes]]) -> list[tuple[int, Backup]]:
    backups = records.unpack(connection, [record for _, record in rows])
    return [(seq, backup) for (seq, _), backup in zip(rows, backups, strict=True)]


class Timeline:
    def __init__(self, connection: Any, series_key: str):
        self._db = connection
        query = "SELECT id, stamp FROM series WHERE key = ?"
        self.series: int
        self.stamp: str | None
        self.series, self.stamp = connection.execute(query, [series_key]).get or (0, None)
        rows = self._rows("backup")
        if not (known := next((each for each in _recent.copy() if each.rows == rows), None)):
            _recent.append(known := _Unpacked(connection, rows))
        self._known = known
        self.backups, self.seqs = known.backups.copy(), known.seqs.copy()
        self.newest_in = functools.cache(known.newest_in)

    def removed(self) -> list[tuple[int, Backup]]:
        """The removed backups that the catalog remembers, each with its seq."""
        if not self._db.table_exists(None, "removed"):
            return []
        return _numbered(self._db, self._rows("removed"))

    @property
    def last_rank(self) -> int:
        return len(self.backups) - 1

    def rank(self, backup_id: str) -> int:
        if backup_id not in self._known.ranks:
            raise HaypileError(Reason.BACKUP_UNKNOWN, subject=backup_id[:12])
        return self._known.ranks[backup_id]

    def seq(self, backup_id: str) -> int:
        return int(self.seqs[self.rank(backup_id)])

    def presence_of(
        self, path: bytes, last_seen: int, now: int
    ) -> tuple[Presence, datetime | None]:
        """Whether a path last seen at one rank is present, deleted or unread at rank `now`."""
        if last_seen == now:
            return Presence.PRESENT, None
        without = self.first_without(path, last_seen, now)
        return (Presence.DELETED, without.time) if without else (Presence.UNREAD, None)

    def first_without(self, path: bytes, last_seen: int, now: int) -> Backup | None:
        """The first later backup that would hold the path, had it still existed."""
        turns = self._known.turns
        for rank in (last_seen + 1, *turns[bisect_right(turns, last_seen + 1) :]):
            if rank <= now and self.backups[rank].covers(path):
                return self.backups[rank]
        return None

    def _rows(self, table: str) -> list[tuple[int, bytes]]:
        query = f"SELECT seq, record FROM {table} WHERE series = ?"
        return list(self._db.execute(query, [self.series]))

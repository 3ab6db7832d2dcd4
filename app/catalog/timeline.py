"""One series' backups. A *rank* is a backup's place in time; a *seq* is its catalog number."""

import functools
from datetime import datetime, timedelta
from typing import Any

import apsw
import msgpack

from app.domain.backup import EPOCH, Backup, Presence, Root, microseconds
from app.domain.errors import HaypileError, Reason

NOWHERE = -1


def pack_backup(backup: Backup) -> bytes:
    time = microseconds(backup.time)
    roots = [(root.source, root.path) for root in backup.roots]
    record = {**vars(backup), "time": time, "roots": roots}
    packed: bytes = msgpack.packb(record, unicode_errors="surrogateescape")
    return packed


def _unpack_backup(packed: bytes) -> Backup:
    try:
        record = msgpack.unpackb(packed, use_list=False, unicode_errors="surrogateescape")
        record["time"] = EPOCH + timedelta(microseconds=record["time"])
        record["roots"] = tuple(Root(*root) for root in record["roots"])
        return Backup(**record)
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise apsw.CorruptError(f"unreadable backup record: {error}") from None


class Timeline:
    def __init__(self, connection: Any, series_key: str):
        self._db = connection
        query = "SELECT id, stamp FROM series WHERE key = ?"
        self.series: int
        self.stamp: str | None
        self.series, self.stamp = connection.execute(query, [series_key]).get or (0, None)
        rows = connection.execute("SELECT seq, record FROM backup WHERE series = ?", [self.series])
        numbered = [(seq, _unpack_backup(record)) for seq, record in rows]
        numbered.sort(key=lambda pair: pair[1].made)
        self.backups = [backup for _, backup in numbered]
        self.seqs = [seq for seq, _ in numbered]
        self._ranks = {backup.id: rank for rank, backup in enumerate(self.backups)}
        self.newest_in = functools.cache(self._newest_in)

    def removed(self) -> list[tuple[int, Backup]]:
        """The removed backups that the catalog remembers, each with its seq."""
        if not self._db.table_exists(None, "removed"):
            return []
        rows = self._db.execute("SELECT seq, record FROM removed WHERE series = ?", [self.series])
        return [(seq, _unpack_backup(record)) for seq, record in rows]

    @property
    def last_rank(self) -> int:
        return len(self.backups) - 1

    def rank(self, backup_id: str) -> int:
        if backup_id not in self._ranks:
            raise HaypileError(Reason.BACKUP_UNKNOWN, subject=backup_id[:12])
        return self._ranks[backup_id]

    def seq(self, backup_id: str) -> int:
        return int(self.seqs[self.rank(backup_id)])

    def _newest_in(self, first: int, last: int, up_to: int) -> int:
        """The rank of the newest backup in a span, no later than the rank `up_to`."""
        ranks = (rank for rank in range(up_to, -1, -1) if first <= self.seqs[rank] <= last)
        return next(ranks, NOWHERE)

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
        for rank in range(last_seen + 1, now + 1):
            if self.backups[rank].covers(path):
                return self.backups[rank]
        return None

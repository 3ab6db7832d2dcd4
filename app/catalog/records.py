"""How a `Backup` is stored in the catalog.

Its long values, such as the files that it skipped, are mostly those of the backup before. So each
is stored once, as a *part*, and the record holds only its hash.
"""

import contextlib
import functools
import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from datetime import timedelta
from typing import Any

import apsw
import msgpack

from app.catalog import compressed
from app.domain.backup import EPOCH, Backup, Root, microseconds

TABLE = "CREATE TABLE part (hash BLOB PRIMARY KEY, value BLOB NOT NULL);"
_LONGEST_IN_A_RECORD = 200
_PART = 1


def pack(db: Any, backup: Backup) -> bytes:
    """Stores its parts, and returns its record."""

    def shortened(value: object) -> object:
        if not isinstance(value, tuple | bytes):
            return value
        if len(packed := msgpack.packb(value)) <= _LONGEST_IN_A_RECORD:
            return value
        key = hashlib.sha256(packed).digest()[:16]
        db.execute("INSERT OR IGNORE INTO part VALUES (?, ?)", (key, compressed.compress(packed)))
        return msgpack.ExtType(_PART, key)

    record = {field.name: getattr(backup, field.name) for field in fields(backup)}
    record["time"] = microseconds(backup.time)
    record["roots"] = tuple((root.source, root.path) for root in backup.roots)
    short = {name: shortened(value) for name, value in record.items()}
    packed: bytes = msgpack.packb(short, unicode_errors="surrogateescape")
    return packed


def unpack(db: Any, records: Iterable[bytes]) -> list[Backup]:
    """The backups share their equal parts in memory too."""

    @functools.cache
    def part(_code: int, key: bytes) -> Any:
        stored = db.execute("SELECT value FROM part WHERE hash = ?", [key]).get
        return msgpack.unpackb(compressed.decompress(stored), use_list=False)

    @functools.cache
    def roots(pairs: tuple[tuple[bytes, bytes], ...]) -> tuple[Root, ...]:
        return tuple(Root(*pair) for pair in pairs)

    def backup(packed: bytes) -> Backup:
        record = _fields_of(packed, part)
        record["time"] = EPOCH + timedelta(microseconds=record["time"])
        record["roots"] = roots(record["roots"])
        return Backup(**record)

    with _as_damage():
        return list(map(backup, records))


def drop_unused_parts(db: Any) -> None:
    if not (stored := {key for (key,) in db.execute("SELECT hash FROM part")}):
        return
    rows = db.execute("SELECT record FROM backup UNION ALL SELECT record FROM removed")
    with _as_damage():
        for (packed,) in rows:
            _fields_of(packed, lambda _code, key: stored.discard(key))
    db.executemany("DELETE FROM part WHERE hash = ?", [(key,) for key in stored])


def move_to_parts(db: Any) -> None:
    """Upgrades a catalog of version 1, whose records hold all their values."""
    db.execute(TABLE)
    for backup_id, record in db.execute("SELECT id, record FROM backup").fetchall():
        (backup,) = unpack(db, [record])
        db.execute("UPDATE backup SET record = ? WHERE id = ?", (pack(db, backup), backup_id))


def _fields_of(packed: bytes, part: Callable[[int, bytes], object]) -> Any:
    return msgpack.unpackb(packed, use_list=False, unicode_errors="surrogateescape", ext_hook=part)


@contextlib.contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise apsw.CorruptError(f"unreadable backup record: {error}") from None

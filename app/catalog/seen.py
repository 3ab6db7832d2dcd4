"""How each file looked when it was last read, and the item that this gave.

It has a file of its own beside the catalog, because it is committed at every checkpoint, while
the catalog only learns of finished backups. Losing it costs one full read, so it is dropped
rather than ever failing a backup.
"""

import contextlib
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from app.catalog import database
from app.errors import HaypileError
from app.model.paths import parents

_SCHEMA = """
CREATE TABLE folder (id INTEGER PRIMARY KEY, path BLOB NOT NULL UNIQUE);
CREATE TABLE seen (
    folder INTEGER NOT NULL,
    name BLOB NOT NULL,
    stamp BLOB NOT NULL,
    packed BLOB NOT NULL,
    crc INTEGER NOT NULL,
    PRIMARY KEY (folder, name)
) WITHOUT ROWID;
"""
_ROWS_AT_ONCE = 2000

Record = tuple[bytes, bytes, bytes, int]
"""Name, stamp, packed item, and the item's CRC."""


def read_folder(connection: sqlite3.Connection, path: bytes) -> dict[bytes, Record]:
    rows = connection.execute(
        "SELECT name, stamp, packed, crc FROM seen"
        " WHERE folder = (SELECT id FROM folder WHERE path = ?)",
        [path],
    )
    return {row[0]: row for row in rows}


def item_if_unchanged(record: Record | None, stamp: bytes) -> bytes | None:
    """The CRC keeps a flipped bit here from ever reaching a backup."""
    if (
        record
        and record[1] == stamp
        and type(record[2]) is bytes
        and zlib.crc32(record[2]) == record[3]
    ):
        return record[2]
    return None


def _begin(path: Path) -> sqlite3.Connection:
    try:
        connection = database.open_for_writing(path, _SCHEMA)
    except (HaypileError, OSError):
        connection = sqlite3.connect("", isolation_level=None)  # Lasts for this run alone.
        connection.executescript(_SCHEMA)
    connection.execute("BEGIN")
    return connection


class Seen:
    def __init__(self, path: Path):
        self._path = path
        self._db = _begin(path)
        self._rows: list[tuple[int, bytes, bytes, bytes, int]] = []
        self._visited: set[bytes] = set()
        self._folder = (b"", 0)

    def folder(self, path: bytes) -> dict[bytes, Record]:
        self._visited.add(path)
        with self._or_start_afresh():
            return read_folder(self._db, path)
        return {}

    def record(self, folder: bytes, name: bytes, stamp: bytes, packed: bytes) -> None:
        if self._folder[0] != folder:
            with self._or_start_afresh():
                self._db.execute("INSERT OR IGNORE INTO folder (path) VALUES (?)", [folder])
                found = self._db.execute("SELECT id FROM folder WHERE path = ?", [folder])
                self._folder = (folder, found.fetchone()[0])
        self._rows.append((self._folder[1], name, stamp, packed, zlib.crc32(packed)))
        if len(self._rows) >= _ROWS_AT_ONCE:
            self._flush()

    def forget(self, folder: bytes, names: Iterable[bytes]) -> None:
        with self._or_start_afresh():
            self._db.executemany(
                "DELETE FROM seen"
                " WHERE folder = (SELECT id FROM folder WHERE path = ?) AND name = ?",
                [(folder, name) for name in names],
            )

    def forget_unvisited(self, keeping: Iterable[bytes]) -> None:
        """Folders within `keeping` could not be read this time, and may well come back."""
        kept = set(keeping)
        with self._or_start_afresh():
            folders = self._db.execute("SELECT id, path FROM folder WHERE typeof(path) = 'blob'")
            gone = [
                (folder,)
                for folder, path in folders
                if path not in self._visited and kept.isdisjoint([path, *parents(path)])
            ]
            self._db.executemany("DELETE FROM seen WHERE folder = ?", gone)
            self._db.executemany("DELETE FROM folder WHERE id = ?", gone)

    def commit(self) -> None:
        self._flush()
        with self._or_start_afresh():
            self._db.execute("COMMIT")
            self._db.execute("BEGIN")

    def close(self) -> None:
        self._db.close()

    def _flush(self) -> None:
        with self._or_start_afresh():
            self._db.executemany("INSERT OR REPLACE INTO seen VALUES (?, ?, ?, ?, ?)", self._rows)
        self._rows.clear()

    @contextlib.contextmanager
    def _or_start_afresh(self) -> Iterator[None]:
        try:
            yield
        except database.FAILURES:
            self._db.close()
            with contextlib.suppress(OSError):
                database.discard(self._path)
            self._db = _begin(self._path)
            self._rows.clear()
            self._folder = (b"", 0)

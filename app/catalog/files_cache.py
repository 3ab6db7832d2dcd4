"""The files cache, as in Borg: each file's stamp when it was last read, and its item.

It has a file of its own beside the catalog, because it is committed at every checkpoint, while
the catalog only learns of finished backups. Losing it costs one full read, so it is dropped
rather than ever failing a backup.

A row holds a block: the files of one folder whose names lie in a range. So a folder in which
nothing changed costs one row and a few comparisons of whole lists.
"""

import contextlib
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import apsw
import msgpack

from app.catalog import compressed, database, items
from app.catalog.database import DatabaseFile
from app.domain.errors import HaypileError
from app.domain.paths import is_within, parents, split

_SEEN = """
CREATE TABLE seen (
    folder BLOB NOT NULL,
    last BLOB NOT NULL,  -- the end of its range of names, which starts after the row before
    crc INTEGER NOT NULL,
    block BLOB NOT NULL,  -- compressed
    UNIQUE (folder, last)
);
"""
_OUTLINE = "CREATE TABLE outline (packed BLOB NOT NULL);"
_OWN = b""
"""In place of `last`, for the row that holds the folder's own item."""
AFTER_ALL_NAMES = b"\xff" * 256
UNTRUSTED = b""
"""The stamp of a file that has to be read again. It equals no real stamp."""


class Block(NamedTuple):
    """Finished items of one folder, in columns. The last two columns have an entry per chunk."""

    names: list[bytes]
    stamps: list[bytes]
    packed: list[bytes]
    sizes: list[int]
    chunk_ids: list[bytes]
    stored_sizes: list[int]

    @classmethod
    def empty(cls) -> "Block":
        return cls([], [], [], [], [], [])

    @classmethod
    def unpack(cls, stored: bytes) -> "Block":
        return cls(*msgpack.unpackb(stored)) if stored else cls.empty()

    def pack(self) -> bytes:
        return msgpack.packb(self) if self.names else b""

    def add(
        self, name: bytes, stamp: bytes, packed: bytes, chunks: Sequence[tuple[bytes, int, int]]
    ) -> "Block":
        self.names.append(name)
        self.stamps.append(stamp)
        self.packed.append(packed)
        size = 0
        for chunk_id, chunk_size, stored_size in chunks:
            size += chunk_size
            self.chunk_ids.append(chunk_id)
            self.stored_sizes.append(stored_size)
        self.sizes.append(size)
        return self

    def extend(self, other: "Block") -> None:
        for ours, theirs in zip(self, other, strict=True):
            ours += theirs  # type: ignore[operator]

    def chunk_starts(self) -> list[int]:
        """Where each file's chunks begin in the last two columns, and where they all end."""
        counts: Iterable[int] = map(bool, self.sizes)
        if len(self.sizes) - self.sizes.count(0) != len(self.chunk_ids):
            counts = (len(items.chunks_of(packed)) for packed in self.packed)
        return [0, *accumulate(counts)]

    def part(self, files: slice, chunks: slice) -> "Block":
        return Block._make(
            [*(each[files] for each in self[:4]), *(each[chunks] for each in self[4:])]
        )


def has_stamps(stored: bytes, names: list[bytes], stamps: list[bytes]) -> bool:
    """Whether a stored block has exactly these names and stamps, without unpacking it."""
    return stored.startswith(msgpack.packb((names, stamps))[1:], 1)


def _key(last: bytes) -> bytes:
    """Sorts as the names do. Most ranges end after all names, so that is short."""
    return b"z" if last == AFTER_ALL_NAMES else b"n" + last


def _crc(folder: bytes, block: bytes) -> int:
    return zlib.crc32(block, zlib.crc32(folder))


def _row(folder: bytes, last: bytes, data: bytes) -> tuple[bytes, bytes, int, bytes]:
    block = compressed.compress(data)
    return folder, last, _crc(folder, block), block


def _data_in(folder: bytes, crc: int, block: bytes) -> bytes:
    """The CRC keeps a flipped bit here from ever reaching a backup. A damaged row has no data."""
    return compressed.decompress(block) if _crc(folder, block) == crc else b""


def _compress_rows(db: Any) -> None:
    """Upgrades version 1. That clamped times to 1970 to 2038, so such files must be read again."""
    marks = [b"\xa5mtime" + msgpack.packb(time) for time in (0, (2**31 - 1 - 48 * 3600) * 10**9)]
    db.execute(f"ALTER TABLE seen RENAME TO old; {_SEEN} {_OUTLINE}")
    query = "SELECT * FROM old WHERE NOT (instr(block, ?) OR instr(block, ?))"
    for folder, last, crc, data in db.execute(query, marks):
        if {*map(type, (folder, last, data))} == {bytes} and _crc(folder, data) == crc:
            db.execute("INSERT INTO seen VALUES (?, ?, ?, ?)", _row(folder, _key(last), data))
    db.execute("DROP TABLE old")


# Its rows take a few kilobytes, and would leave much of a smaller page empty.
SCHEMA = database.Schema(_SEEN + _OUTLINE, version=2, upgrade=_compress_rows, page_bytes=32768)


class FilesCacheReader:
    """Reads the cache as it was when the backup began. Unreadable rows count as cache misses."""

    def __init__(self, file: DatabaseFile):
        self._db: Any = None
        with contextlib.suppress(*database.FAILURES):
            db = database.connect(file)
            is_current = database.bring_up_to_date(db, SCHEMA)
            db.execute("BEGIN")
            if is_current and db.execute("SELECT 1 FROM seen LIMIT 1").get:
                self._db = db

    def close(self) -> None:
        """An open reader keeps the writer from truncating the log, which would grow every run."""
        if self._db:
            self._db.close()

    def blocks(self, folder: bytes, after: bytes, last: bytes) -> list[bytes]:
        """The packed blocks that overlap a range of names. Of two that overlap, the first wins."""
        found: list[bytes] = []
        if self._db:
            query = "SELECT last, crc, block FROM seen WHERE folder = ? AND last > ? ORDER BY last"
            try:
                for end, crc, block in self._db.execute(query, (folder, _key(after))):
                    found.append(_data_in(folder, crc, block))
                    if end > _key(last):
                        found.append(b"")  # Makes the caller write a row for just this range.
                    if end >= _key(last):
                        break
            except (*database.FAILURES, TypeError):
                found.append(b"")  # Makes the caller write this range again.
        return found

    def items(self, folder: bytes) -> bytes:
        """The folder's own item and then those of its files, as far as they can be read."""
        found: list[bytes] = []
        for last, data in self._rows(folder):
            found += [data] if last == _OWN else Block.unpack(data).packed
        return b"".join(found)

    def names(self, folder: bytes) -> set[bytes]:
        blocks = (Block.unpack(data) for last, data in self._rows(folder) if last != _OWN)
        return {name for block in blocks for name in block.names}

    def _rows(self, folder: bytes) -> Iterator[tuple[bytes, bytes]]:
        query = "SELECT last, crc, block FROM seen WHERE folder = ? ORDER BY last"
        with contextlib.suppress(*database.FAILURES, TypeError):
            for last, crc, block in self._db.execute(query, [folder]) if self._db else ():
                yield last, _data_in(folder, crc, block)

    def outline(self) -> Any:
        """The last that was committed, or None."""
        with contextlib.suppress(*database.FAILURES):
            if self._db and (stored := self._db.execute("SELECT packed FROM outline").get):
                return compressed.unpack(stored)
        return None


def _begin(file: DatabaseFile) -> apsw.Connection | None:
    for _ in range(2):  # A file that turns out to be damaged is deleted by the first attempt.
        with contextlib.suppress(HaypileError, OSError):
            connection = database.open_for_writing(file, SCHEMA)
            connection.execute("BEGIN")
            return connection
    return None


class FilesCacheWriter:
    def __init__(self, file: DatabaseFile):
        self._file = file
        self._db = _begin(file)

    def put(self, folder: bytes, after: bytes, last: bytes, packed_block: bytes) -> None:
        query = "DELETE FROM seen WHERE folder = ? AND last > ? AND last <= ?"
        self._execute(query, [(folder, _key(after), _key(last))])
        if packed_block:
            row = _row(folder, _key(last), packed_block)
            self._execute("INSERT INTO seen VALUES (?, ?, ?, ?)", [row])

    def put_own_item(self, folder: bytes, packed: bytes) -> None:
        self._execute(
            "INSERT INTO seen VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE"
            " SET crc = excluded.crc, block = excluded.block"
            " WHERE (crc, block) != (excluded.crc, excluded.block)",
            [_row(folder, _OWN, packed)],
        )

    def forget_unvisited(self, visited: set[bytes], keeping: Iterable[bytes]) -> None:
        """Drops folders that are gone. Those within `keeping` were only unreadable, and stay."""
        kept = set(keeping)
        query = "SELECT DISTINCT folder FROM seen WHERE typeof(folder) = 'blob'"
        gone = [
            (path,)
            for (path,) in self._execute(query, [()])
            if path not in visited and kept.isdisjoint([path, *parents(path)])
        ]
        self._execute("DELETE FROM seen WHERE folder = ?", gone)

    def commit(self, outline: object = None) -> None:
        """The old outline goes in any case: files that were reread may differ from its backup."""
        self._execute("DELETE FROM outline", [()])
        if outline:
            self._execute("INSERT INTO outline VALUES (?)", [(compressed.pack(outline),)])
        self._execute("COMMIT; BEGIN", [()])

    def close(self) -> None:
        if self._db:
            self._db.close()

    def _execute(self, statement: str, values: Sequence[tuple[Any, ...]]) -> list[Any]:
        """After a failure, deletes the cache and starts an empty one."""
        try:
            return self._db.executemany(statement, values).fetchall() if self._db else []
        except database.FAILURES:
            self.close()
            with contextlib.suppress(OSError):
                database.discard(self._file.path)
            self._db = _begin(self._file)
            return []


def forget_outline(file: DatabaseFile) -> None:
    """Makes the next backup look at every folder's rows, and write those that are wrong."""
    with contextlib.suppress(*database.FAILURES), contextlib.closing(database.connect(file)) as db:
        db.execute("DELETE FROM outline")


def erase_from_files_cache(file: DatabaseFile, paths: Sequence[bytes]) -> None:
    """Removes whole blocks, so neighbouring files are read again. On failure, deletes the cache."""
    with contextlib.suppress(*database.FAILURES), contextlib.closing(database.connect(file)) as db:
        # An item holds its own path, and a hard link also its master's, without the slash.
        def names_one(*row: Any) -> bool:
            folder, data = row[0], compressed.decompress(row[1])
            return any(path[1:] in data or is_within(folder, path) for path in paths)

        database.bring_up_to_date(db, SCHEMA)
        db.create_scalar_function("names_one", names_one, 2)
        # This build of SQLite overwrites what it deletes.
        db.execute("DELETE FROM outline")
        db.execute("DELETE FROM seen WHERE names_one(CAST(folder AS BLOB), block)")
        db.executemany("DELETE FROM seen WHERE folder = ?", [split(path)[:1] for path in paths])
        is_blocked, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").get
        if not is_blocked:
            return
    database.discard(file.path)

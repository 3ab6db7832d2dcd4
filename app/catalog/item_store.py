"""The catalog's items, compressed in blocks: neighbours differ in little but their chunks' ids.

An item's number tells its block and its slot there. Hard links are resolved to their chunks.
"""

import itertools
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import apsw

from app.catalog import compressed

TABLE = "CREATE TABLE block (id INTEGER PRIMARY KEY, items BLOB NOT NULL);"
SLOTS = 32
_BLOCKS_REMEMBERED = 64

_Block = tuple[list[int], list[bytes]]
"""Each item's checksum, which includes its name, and the items. An unused slot has no bytes."""


class ItemStore:
    """For one transaction."""

    def __init__(self, connection: apsw.Connection):
        self._db: Any = connection
        self._recent: dict[int, _Block] = {}

    def get(self, number: int, name: bytes) -> bytes:
        block, slot = divmod(number, SLOTS)
        checksums, items = self._recent.get(block) or self._load(block)
        if slot >= len(items) or zlib.crc32(items[slot], zlib.crc32(name)) != checksums[slot]:
            raise apsw.CorruptError("an item fails its checksum")
        return items[slot]

    def add(self, names: Sequence[bytes], items: Sequence[bytes]) -> range:
        """Returns their numbers."""
        first = self._db.execute("SELECT coalesce(max(id) + 1, 0) FROM block").get
        checksums = list(map(zlib.crc32, items, map(zlib.crc32, names)))
        for block, at in enumerate(range(0, len(items), SLOTS), first):
            self._save(block, checksums[at : at + SLOTS], items[at : at + SLOTS])
        return range(first * SLOTS, first * SLOTS + len(items))

    def remove(self, ascending: Iterable[int]) -> None:
        for block, numbers in itertools.groupby(ascending, lambda number: number // SLOTS):
            checksums, items = self._load(block)
            for slot in {number % SLOTS for number in numbers}.intersection(range(len(items))):
                checksums[slot], items[slot] = 0, b""
            self._save(block, checksums, items)

    def _load(self, block: int) -> _Block:
        if len(self._recent) >= _BLOCKS_REMEMBERED:
            self._recent.clear()
        stored = self._db.execute("SELECT items FROM block WHERE id = ?", [block]).get
        self._recent[block] = found = compressed.unpack(stored)
        return found  # type: ignore[no-any-return]

    def _save(self, block: int, checksums: Sequence[int], items: Sequence[bytes]) -> None:
        self._recent.pop(block, None)
        if any(items):
            row = block, compressed.pack((checksums, items))
            self._db.execute("INSERT OR REPLACE INTO block VALUES (?, ?)", row)
        else:
            self._db.execute("DELETE FROM block WHERE id = ?", [block])


def fill_from_rows(connection: apsw.Connection) -> None:
    """Upgrades a catalog of version 1, which has a row for each item."""
    db: Any = connection
    db.execute(TABLE)
    store, rows = ItemStore(db), db.execute("SELECT id, crc, packed FROM item ORDER BY id")
    for block, found in itertools.groupby(rows, lambda row: row[0] // SLOTS):
        checksums, items = [0] * SLOTS, [b""] * SLOTS
        for number, checksum, packed in found:
            checksums[number % SLOTS], items[number % SLOTS] = checksum, packed
        store._save(block, checksums, items)
    db.execute("DROP TABLE item")

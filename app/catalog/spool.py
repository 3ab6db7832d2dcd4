"""Holds archives' items on the disk, grouped by folder, while they are indexed."""

import itertools
import marshal
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from app.catalog import database, items
from app.domain.paths import split

Entry = tuple[bytes, bytes, int, bool, int]
"""A name, its packed item, its size, whether it is a folder, and its place in its batch."""


@dataclass(eq=False, slots=True)
class Batch:
    """Neighbouring items of an archive, which other archives may have too."""

    rows: dict[bytes, int]
    """The spool's row for each folder that holds some of them."""
    linked: list[bytes]
    """The paths of the hard links among them, and of their masters."""
    refused: list[bytes]


def normalised(stored: bytes) -> bytes:
    path = b"/" + stored
    if b"/." in path or b"//" in path or path.endswith(b"/"):
        return b"/" + b"/".join(name for name in path.split(b"/") if name not in (b"", b"."))
    return path


def is_hard_link(item: items.Item) -> bool:
    return b"source" in item and b"chunks" not in item and not stat.S_ISLNK(item[b"mode"])


def entry_for(name: bytes, item: items.Item, place: int = 0) -> Entry:
    return name, items.pack(item), items.size_of(item), stat.S_ISDIR(item[b"mode"]), place


class Spool:
    def __init__(self, folder: Path) -> None:
        """Pass the catalog's folder: the temporary one may be small."""
        self._db = database.scratch("CREATE TABLE spool (entries BLOB);", folder)
        self._numbers = itertools.count(1)
        self._batches: set[Batch] = set()

    def close(self) -> None:
        self._db.close()

    def add(self, found: Iterable[items.Item]) -> Batch:
        batch, by_folder = Batch({}, [], []), defaultdict(list)
        for place, item in enumerate(found):
            if b"part" in item or (path := normalised(item[b"path"])) == b"/":
                continue
            if b"\0" in path or (b"/.." in path and b".." in path.split(b"/")):
                batch.refused.append(path)
                continue
            if is_hard_link(item):
                batch.linked += path, normalised(item[b"source"])
            folder, name = split(path)
            by_folder[folder].append(entry_for(name, item, place))
        batch.rows = dict(zip(by_folder, self._numbers, strict=False))
        rows = zip(batch.rows.values(), map(marshal.dumps, by_folder.values()), strict=True)
        self._db.executemany("INSERT INTO spool (rowid, entries) VALUES (?, ?)", rows)
        self._batches.add(batch)
        return batch

    def entries(self, rows: Sequence[int]) -> Iterator[Entry]:
        found = self._db.executemany("SELECT entries FROM spool WHERE rowid = ?", zip(rows))
        return itertools.chain.from_iterable(marshal.loads(blob) for (blob,) in found)

    def keep_only(self, batches: set[Batch]) -> None:
        rows = (row for batch in self._batches - batches for row in batch.rows.values())
        self._db.executemany("DELETE FROM spool WHERE rowid = ?", zip(rows))
        self._batches = set(batches)

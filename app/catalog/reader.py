"""Reads folders, versions and items from the catalog, within one transaction."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator
from typing import Any

import apsw

from app.catalog import database
from app.catalog.database import DatabaseFile
from app.catalog.item_store import ItemStore
from app.catalog.items import Item, as_listed, has_times_of, unpack
from app.catalog.schema import SCHEMA
from app.catalog.timeline import NOWHERE, Timeline
from app.domain import units
from app.domain.backup import Backup, Entry, Listing, ListingOptions, SortKey
from app.domain.paths import prefix_of, split

IS_FOLDER = f"(mode & {0o170000} = {stat.S_IFDIR})"
_IN_FOLDER = (
    "series = :series"
    " AND folder = (SELECT id FROM folder WHERE series = :series AND path = :folder)"
)
IS_HIDDEN = "(name >= x'2e' AND name < x'2f')"
IN_OLD, IN_NEW = "(:old BETWEEN first AND last)", "(:new BETWEEN first AND last)"
_HELD = ":seq BETWEEN first AND last"
_HELD_AFTER = f"{_HELD} AND name > :after ORDER BY name"
_ORDER = {SortKey.NAME: "coalesce(folded, name)", SortKey.SIZE: "size", SortKey.MODIFIED: "mtime"}
_MARKS = ",".join({f"x'{mark.hex()}'" for kind in units.ATOMIC_FOLDERS for mark in kind.marks})

Row = tuple[bytes, int, int, int]
"""Name, mode, size and modification time."""
ListedRow = tuple[bytes, int, int, int, int]
"""The same, and the rank of the last backup that holds it."""
ItemRow = tuple[bytes, int, int, bytes]
"""Name, mode, size and packed item."""


def _order(options: ListingOptions, backwards: bool) -> str:
    terms = [(_ORDER[options.sort], options.descending), ("name", options.descending)]
    if options.folders_first and options.sort is SortKey.NAME:
        terms.insert(0, (IS_HIDDEN, False))
    if options.folders_first:
        terms.insert(0, (IS_FOLDER, True))
    return ", ".join(f"{term} {'DESC' if down != backwards else 'ASC'}" for term, down in terms)


class CatalogReader:
    def __init__(self, connection: apsw.Connection, series_key: str):
        self.db: Any = connection
        """Untyped, since only each query knows what its columns hold."""
        self.timeline = Timeline(connection, series_key)
        self.item_store = ItemStore(connection)
        connection.create_scalar_function(
            "newest_in", self.timeline.newest_in, 3, deterministic=True
        )

    def listing(self, backup_id: str, folder: bytes, options: ListingOptions) -> Listing:
        rows, total = self.sorted_rows(backup_id, folder, options)
        entries = tuple(self.entries_of(backup_id, folder, rows))
        if not options.offset and len(entries) != options.limit:
            return Listing(entries, len(entries))
        return Listing(entries, self._count(backup_id, folder) if total is None else total)

    def entries(self, backup_id: str, folder: bytes, options: ListingOptions) -> Iterator[Entry]:
        return self.entries_of(backup_id, folder, self.sorted_rows(backup_id, folder, options)[0])

    def entries_of(
        self, backup_id: str, folder: bytes, rows: Iterable[ListedRow]
    ) -> Iterator[Entry]:
        rank, prefix = self.timeline.rank(backup_id), prefix_of(folder)
        backup = self.timeline.backups[rank]
        for name, mode, size, mtime, seen in rows:
            if seen == rank:
                yield Entry(prefix + name, mode, size, mtime, backup)
            else:
                yield self.entry_of(prefix + name, [mode, size, mtime, seen], rank)

    def sorted_rows(
        self, backup_id: str, folder: bytes, options: ListingOptions
    ) -> tuple[Iterator[ListedRow], int | None]:
        """Also returns the folder's number of entries, if that was counted anyway."""
        rank = self.timeline.rank(backup_id)
        columns = "name, folded, mode, size, mtime"
        rows = f"SELECT {columns}, :rank AS seen FROM version WHERE {_IN_FOLDER} AND {_HELD}"
        total, absent = None, 0
        if options.show_deleted:
            present, absent = self._gather_absent(backup_id, folder)
            total = present + absent
        elif options.offset and options.limit:
            total = self._count(backup_id, folder)
        offset, limit = options.offset, -1 if options.limit is None else options.limit
        # SQLite sorts all the rows that it skips, so a late page is read from the other end.
        if backwards := bool(total and limit > 0 and 2 * offset > total):
            after = (total or 0) - offset - limit
            offset, limit = max(after, 0), max(limit + min(after, 0), 0)
        order = _order(options, backwards)
        if absent and limit >= 0:  # Limiting before the union is faster than limiting after it.
            rows = f"SELECT * FROM ({rows} ORDER BY {order} LIMIT :offset + :limit)"
        if absent:
            rows += " UNION ALL SELECT * FROM absent"
        values = self._where(backup_id, folder) | {"rank": rank, "limit": limit, "offset": offset}
        page = self.db.execute(
            f"SELECT name, mode, size, mtime, seen FROM ({rows})"
            f" ORDER BY {order} LIMIT :limit OFFSET :offset",
            values,
        )
        return reversed(page.fetchall()) if backwards else page, total

    def all_paths(self) -> Iterator[bytes]:
        """Of files and folders, in any backup."""
        rows = self.db.execute(
            "SELECT (SELECT path FROM folder WHERE id = folder), name FROM version"
            " WHERE series = ? GROUP BY folder, name",
            [self.timeline.series],
        )
        return (prefix_of(folder) + name for folder, name in rows)

    def _count(self, backup_id: str, folder: bytes) -> int:
        query = f"SELECT count(*) FROM version WHERE {_IN_FOLDER} AND {_HELD}"
        return int(self.db.execute(query, self._where(backup_id, folder)).get)

    def _gather_absent(self, backup_id: str, folder: bytes) -> tuple[int, int]:
        """Put the last version of each name that only earlier backups hold in the table `absent`.

        Returns how many names are present and absent. There may be 100,000, so one pass does
        both, and calls into Python only for the absent.
        """
        rank = self.timeline.rank(backup_id)
        until_then = self.timeline.seqs[: rank + 1]
        values = self._where(backup_id, folder) | {"rank": rank}
        names: list[bytes] = []
        self.db.create_scalar_function("note_absent", names.append, 1)
        present = self.db.execute(
            f"SELECT count(*) FROM (SELECT 1 FROM version WHERE {_IN_FOLDER}"
            " AND first <= :highest AND last >= :lowest"
            f" GROUP BY name HAVING iif(max({_HELD}), 1, note_absent(name)))",
            values | {"lowest": min(until_then), "highest": max(until_then)},
        ).get
        self.db.execute("DROP TABLE IF EXISTS temp.absent")
        self.db.execute("CREATE TEMP TABLE absent (name, folded, mode, size, mtime, seen)")
        # With max(), SQLite takes the other columns from the row that has the maximum.
        self.db.executemany(
            "INSERT INTO absent SELECT name, folded, mode, size, mtime,"
            f" max(newest_in(first, last, :rank)) AS seen FROM version WHERE {_IN_FOLDER}"
            f" AND name = :name GROUP BY name HAVING seen != {NOWHERE}",
            (values | {"name": name} for name in names),
        )
        return present, self.db.execute("SELECT count(*) FROM absent").get

    def entry(self, backup_id: str, path: bytes) -> Entry | None:
        rank = self.timeline.rank(backup_id)
        if path == b"/":
            return self.entry_of(
                path, [stat.S_IFDIR | 0o755, self.timeline.backups[rank].size, 0, rank], rank
            )
        folder, name = split(path)
        row = self.db.execute(
            "SELECT mode, size, mtime FROM version"
            f" WHERE {_IN_FOLDER} AND name = :name AND {_HELD}",
            self._where(backup_id, folder) | {"name": name},
        ).fetchone()
        return self.entry_of(path, [*row, rank], rank) if row else None

    def content(self, backup_id: str, path: bytes) -> int | None:
        """A number that is equal for equal contents."""
        folder, name = split(path)
        query = f"SELECT content FROM version WHERE {_IN_FOLDER} AND name = :name AND {_HELD}"
        values = self._where(backup_id, folder) | {"name": name}
        content: int | None = self.db.execute(query, values).get
        return content

    def versions(self, path: bytes) -> list[Entry]:
        """Newest first. Only the newest can be marked as deleted: the others were replaced."""
        folder, name = split(path)
        now = self.timeline.last_rank
        rows = self.db.execute(
            "SELECT mode, size, mtime, max(newest_in(first, last, :now)) AS seen FROM version"
            f" WHERE {_IN_FOLDER} AND name = :name GROUP BY content HAVING seen != {NOWHERE}"
            " ORDER BY seen DESC",
            {"series": self.timeline.series, "folder": folder, "name": name, "now": now},
        )
        return [
            self.entry_of(path, row, row[3] if older else now) for older, row in enumerate(rows)
        ]

    def last_entry(self, path: bytes, now: int, condition: str = "1") -> Entry | None:
        """The path's last version up to the backup of that rank."""
        folder, name = split(path)
        row = self.db.execute(
            "SELECT mode, size, mtime, max(newest_in(first, last, :now)) FROM version"
            f" WHERE {_IN_FOLDER} AND name = :name AND {condition}",
            {"series": self.timeline.series, "folder": folder, "name": name, "now": now},
        ).get
        return None if row[3] in (None, NOWHERE) else self.entry_of(path, row, now)

    def folder_times(self, backup_id: str) -> dict[bytes, int]:
        """The modification time of each folder."""
        rows = self.db.execute(
            "SELECT (SELECT path FROM folder WHERE id = folder), name, mtime FROM version"
            f" WHERE series = :series AND {IS_FOLDER} AND {_HELD}",
            self._where(backup_id, b"/"),
        )
        return {b"/": 0} | {prefix_of(folder) + name: mtime for folder, name, mtime in rows}

    def items_like(self, path: bytes, current: os.stat_result) -> list[Item]:
        """Of the versions, in any backup, that have this file's size and modification time."""
        folder, name = split(path)
        size = current.st_size if stat.S_ISREG(current.st_mode) else 0
        values = {"series": self.timeline.series, "folder": folder, "name": name, "size": size}
        rows = self._items(
            f"name = :name AND size = :size AND mtime = :mtime AND NOT {IS_FOLDER}",
            values | {"mtime": as_listed(current.st_mtime_ns)},
        )
        return [unpack(row[3]) for row in rows]

    def is_unsaved(self, path: bytes, current: os.stat_result) -> bool | None:
        """Whether no backup has the file as it is. None if only its contents could tell."""
        if not (alike := self.items_like(path, current)):
            return True
        return False if any(has_times_of(item, current) for item in alike) else None

    def children(
        self, backup_id: str, folder: bytes, after: bytes = b"", limit: int = -1
    ) -> list[Row]:
        query = f"SELECT name, mode, size, mtime FROM version WHERE {_IN_FOLDER} AND {_HELD_AFTER}"
        values = self._where(backup_id, folder) | {"after": after, "limit": limit}
        return list(self.db.execute(f"{query} LIMIT :limit", values))

    def is_atomic_folder(self, backup_id: str, folder: bytes) -> bool:
        """Whether the folder is a Git repository or the like."""
        values = self._where(backup_id, folder)
        query = f"SELECT name FROM version WHERE {_IN_FOLDER} AND {_HELD} AND name IN ({_MARKS})"
        names = [name for (name,) in self.db.execute(query, values)]
        return units.atomic_folder_kind(names) is not None

    def amount(self, backup_id: str, path: bytes) -> tuple[int, int]:
        """The number and size of the files at or below a path."""
        entry = self.entry(backup_id, path)
        if entry is None or not stat.S_ISDIR(entry.mode):
            return (1, entry.size) if entry else (0, 0)
        return self.count_files(backup_id, path), entry.size

    def count_files(self, backup_id: str, folder: bytes, at_most: int = -1) -> int:
        """Counts the files at any depth below the folder."""
        prefix = prefix_of(folder)
        more = {"prefix": prefix, "beyond": prefix[:-1] + b"0", "most": at_most}
        files = self.db.execute(
            "SELECT count(*) FROM (SELECT 1 FROM folder CROSS JOIN version"
            " ON version.series = :series AND version.folder = id WHERE folder.series = :series"
            " AND path >= :folder AND path < :beyond AND (path = :folder OR path >= :prefix)"
            f" AND {_HELD} AND NOT {IS_FOLDER} LIMIT :most)",
            self._where(backup_id, folder) | more,
        )
        return int(files.get)

    def items(self, backup_id: str, folder: bytes, after: bytes = b"") -> Iterator[ItemRow]:
        return self._items(_HELD_AFTER, self._where(backup_id, folder) | {"after": after})

    def item(self, backup_id: str, path: bytes) -> ItemRow | None:
        folder, name = split(path)
        values = self._where(backup_id, folder) | {"name": name}
        return next(self._items(f"{_HELD} AND name = :name", values), None)

    def _items(self, condition: str, values: dict[str, Any]) -> Iterator[ItemRow]:
        query = f"SELECT name, mode, size, item FROM version WHERE {_IN_FOLDER} AND {condition}"
        for name, mode, size, number in self.db.execute(query, values):
            yield name, mode, size, self.item_store.get(number, name)

    def between(self, old: Backup, new: Backup) -> dict[str, Any]:
        """The parameters of a query that uses IN_OLD and IN_NEW."""
        seq = self.timeline.seq
        return {"series": self.timeline.series, "old": seq(old.id), "new": seq(new.id)}

    def _where(self, backup_id: str, folder: bytes) -> dict[str, Any]:
        timeline = self.timeline
        return {"series": timeline.series, "folder": folder, "seq": timeline.seq(backup_id)}

    def entry_of(self, path: bytes, row: list[int], now: int) -> Entry:
        """`row` has the mode, size and time, and the rank of the last backup that holds it."""
        mode, size, mtime, seen = row
        presence, deleted = self.timeline.presence_of(path, seen, now)
        return Entry(path, mode, size, mtime, self.timeline.backups[seen], presence, deleted)


@contextlib.contextmanager
def read(file: DatabaseFile, series_key: str) -> Iterator[CatalogReader]:
    with database.reading(file, SCHEMA) as connection:
        yield CatalogReader(connection, series_key)

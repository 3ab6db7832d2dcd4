"""Adds backups to the catalog and removes them. The caller holds the repository's lock."""

import hashlib
import itertools
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import apsw

from app.catalog import database, items, records
from app.catalog.database import DatabaseFile
from app.catalog.item_store import ItemStore
from app.catalog.schema import OPEN, REMOVED, SCHEMA
from app.catalog.timeline import Timeline
from app.domain.backup import Backup

FolderEntry = tuple[bytes, bytes, int]
"""A name, its packed item, and its size with everything below it."""

_REMOVED_DAYS_KEPT = 100
_ROWS_AT_ONCE, _ROWS_IN_A_STATEMENT = 2048, 128


def _digest(files: list[FolderEntry], folders: list[FolderEntry], kept: list[bytes]) -> bytes:
    summing = hashlib.sha256(b"/".join(kept) + b"\0")
    for start in range(0, len(files), _ROWS_AT_ONCE):
        summing.update(b"".join([file[1] for file in files[start : start + _ROWS_AT_ONCE]]))
    for _, packed, size in folders:
        summing.update(b"%b%d" % (packed, size))
    return summing.digest()


class SeriesWriter:
    """Nothing shows until `publish`, and closing without it leaves the catalog as it was."""

    def __init__(self, file: DatabaseFile, series_key: str):
        self._path = file.path
        self._key = series_key
        self._db: Any = database.open_for_writing(file, SCHEMA)
        with database.typed_errors(file.path):
            self._db.execute("INSERT OR IGNORE INTO series (key) VALUES (?)", [series_key])
            self._series = self._value("SELECT id FROM series WHERE key = ?", series_key)
        self._seq = 0
        self._items = ItemStore(self._db)
        self._visited: set[bytes] = set()
        self._new: list[FolderEntry] = []
        self._folders_of_new: list[int] = []

    def close(self) -> None:
        self._db.close()

    def backup_ids(self) -> set[str]:
        with database.typed_errors(self._path):
            return {backup.id for backup in Timeline(self._db, self._key).backups}

    def begin(self) -> None:
        with database.typed_errors(self._path):
            self._db.execute("BEGIN IMMEDIATE")
            self._seq = self._value("SELECT next_seq FROM series WHERE id = ?", self._series)
        self._visited.clear()
        self._items = ItemStore(self._db)

    def abandon(self) -> None:
        if self._db.in_transaction:
            self._db.execute("ROLLBACK")
        self._new.clear()
        self._folders_of_new.clear()

    def last_indexed(self) -> str | None:
        """The id of the backup that was indexed last, unless that has been removed."""
        with database.typed_errors(self._path):
            query = "SELECT id FROM backup WHERE series = ? AND seq = ?"
            found: str | None = self._db.execute(query, (self._series, self._seq - 1)).get
            return found

    def keep(self, folders: Iterable[bytes]) -> None:
        """In place of `put_folder`, for folders that are as in the `last_indexed` backup."""
        self._visited.update(folders)

    def put_folder(
        self,
        path: bytes,
        files: list[FolderEntry],
        folders: list[FolderEntry],
        kept: Iterable[bytes] = (),
    ) -> None:
        """Call once for each folder of the backup, including the root and implied folders.

        `kept` names further subfolders: those that are passed to `keep`.
        """
        digest = _digest(files, folders, kept := list(kept))
        with database.typed_errors(self._path):
            query = "SELECT id, digest FROM folder WHERE series = ? AND path = ?"
            folder, known = self._db.execute(query, (self._series, path)).fetchone() or (None, None)
            if known != digest:
                self._db.execute(
                    "INSERT OR REPLACE INTO folder VALUES (?, ?, ?, ?)",
                    (folder, self._series, path, digest),
                )
                folder = self._db.last_insert_rowid()
                children = files + folders
                if known is not None:
                    children = self._close_stale(folder, children, set(kept))
                self._insert(folder, children)
        self._visited.add(path)

    def publish(self, backup: Backup) -> None:
        with database.typed_errors(self._path):
            self._flush()
            query = "SELECT id, path FROM folder WHERE series = ? AND digest IS NOT NULL"
            rows = self._db.execute(query, [self._series])
            gone = [(folder,) for folder, path in rows if path not in self._visited]
            self._db.executemany(
                f"UPDATE version SET last = {self._seq - 1}"
                f" WHERE series = {self._series} AND folder = ? AND last = {OPEN}",
                gone,
            )
            self._db.executemany("UPDATE folder SET digest = NULL WHERE id = ?", gone)
            self._db.execute(
                "INSERT INTO backup VALUES (?, ?, ?, ?)",
                (backup.id, self._series, self._seq, records.pack(self._db, backup)),
            )
            self._db.execute(
                "UPDATE series SET next_seq = ?, stamp = NULL WHERE id = ?",
                (self._seq + 1, self._series),
            )
            self._db.execute("COMMIT")

    def remove(self, backup_ids: Collection[str]) -> None:
        """Also drops every version that no remaining backup holds."""
        if not backup_ids:
            return
        with database.typed_errors(self._path):
            self._db.execute("BEGIN IMMEDIATE")
            self._remember(backup_ids)
            rows = self._db.execute("SELECT id, seq FROM backup WHERE series = ?", [self._series])
            lowest = min((seq for backup_id, seq in rows if backup_id in backup_ids), default=0)
            self._db.executemany("DELETE FROM backup WHERE id = ?", [(i,) for i in backup_ids])
            records.drop_unused_parts(self._db)
            self._db.execute("CREATE TEMP TABLE kept (seq INTEGER PRIMARY KEY)")
            self._db.execute(
                f"INSERT INTO kept SELECT seq FROM backup WHERE series = {self._series}"
            )
            self._db.execute(
                "CREATE TEMP TABLE orphan AS SELECT folder, name, first, last, item FROM version"
                f" {self._where_orphans_may_be(lowest)}"
                " AND NOT EXISTS (SELECT 1 FROM kept WHERE seq BETWEEN first AND last)"
            )
            numbers = self._db.execute("SELECT item FROM orphan ORDER BY item")
            ItemStore(self._db).remove(number for (number,) in numbers)
            for statement in (
                f"DELETE FROM version WHERE series = {self._series}"
                " AND (folder, name, first) IN (SELECT folder, name, first FROM orphan)",
                f"UPDATE folder SET digest = x'' WHERE id IN"
                f" (SELECT folder FROM orphan WHERE last = {OPEN})",
                f"DELETE FROM folder WHERE series = {self._series}"
                " AND (digest IS NULL OR id IN (SELECT folder FROM orphan)) AND NOT EXISTS"
                f" (SELECT 1 FROM version WHERE series = {self._series} AND folder = folder.id)",
                "DROP TABLE kept",
                "DROP TABLE orphan",
                "COMMIT",
            ):
                self._db.execute(statement)

    def change_id(self, old: str, new: str) -> None:
        """For an archive that was rewritten with the same items."""
        with database.typed_errors(self._path):
            for backup in Timeline(self._db, self._key).backups:
                if backup.id == old:
                    values = new, records.pack(self._db, replace(backup, id=new)), old
                    self._db.execute("UPDATE backup SET id = ?, record = ? WHERE id = ?", values)

    def mark_current(self, stamp: str) -> None:
        with database.typed_errors(self._path):
            self._db.execute("UPDATE series SET stamp = ? WHERE id = ?", (stamp, self._series))

    def _remember(self, backup_ids: Collection[str]) -> None:
        database.run_script(self._db, REMOVED)
        timeline = Timeline(self._db, self._key)
        for seq, backup in zip(timeline.seqs, timeline.backups, strict=True):
            if backup.id in backup_ids:
                record = records.pack(self._db, replace(backup, unsettled=(), refused=()))
                values = self._series, f"{backup.time:%F}", seq, record
                self._db.execute("INSERT OR REPLACE INTO removed VALUES (?, ?, ?, ?)", values)
        self._db.execute(
            "DELETE FROM removed WHERE rowid IN"
            " (SELECT rowid FROM removed WHERE series = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
            (self._series, _REMOVED_DAYS_KEPT),
        )

    def _where_orphans_may_be(self, lowest_removed: int) -> str:
        """While the backup that was indexed last is there, only ended versions need a look."""
        query = "SELECT next_seq - 1 IN kept FROM series WHERE id = ?"
        where = f"WHERE series = {self._series} AND last >= {lowest_removed}"
        if self._value(query, self._series):
            return f"INDEXED BY ended {where} AND last < {OPEN}"
        return where

    def _close_stale(
        self, folder: int, children: list[FolderEntry], kept: set[bytes]
    ) -> list[FolderEntry]:
        """End the versions that this backup no longer holds, and return the new ones."""
        fresh = {child[0]: child for child in children}
        stale, item = [], self._items.get
        for name, first, size, number in self._db.execute(
            "SELECT name, first, size, item FROM version"
            f" WHERE series = ? AND folder = ? AND last = {OPEN}",
            (self._series, folder),
        ):
            if name in fresh and fresh[name] == (name, item(number, name), size):
                del fresh[name]
            elif name not in kept:
                stale.append((self._seq - 1, self._series, folder, name, first))
        self._db.executemany(
            "UPDATE version SET last = ?"
            " WHERE series = ? AND folder = ? AND name = ? AND first = ?",
            stale,
        )
        return list(fresh.values())

    def _insert(self, folder: int, children: list[FolderEntry]) -> None:
        start = 0
        while some := children[start : start + _ROWS_AT_ONCE - len(self._new)]:
            start += len(some)
            self._new += some
            self._folders_of_new += [folder] * len(some)
            if len(self._new) == _ROWS_AT_ONCE:  # A fixed size lets statements be reused.
                self._flush()

    def _flush(self) -> None:
        if not self._new:
            return
        names, packed, sizes = zip(*self._new, strict=True)
        ids = self._items.add(names, packed)
        modes, times, contents = zip(*map(items.summarise, packed), strict=True)
        folded = [None if (bare := items.fold(name)) == name else bare for name in names]
        row = f"({self._series}, ?, ?, {self._seq}, {OPEN}, ?, ?, ?, ?, ?, ?)"
        columns = names, modes, sizes, times, contents, ids, folded
        self._insert_rows("version", row, self._folders_of_new, *columns)
        self._new.clear()
        self._folders_of_new.clear()

    def _insert_rows(self, table: str, row: str, *columns: Iterable[object]) -> None:
        """Inserts many rows with each statement, which takes half the time of `executemany`."""
        values = list(itertools.chain.from_iterable(zip(*columns, strict=True)))
        at_once = _ROWS_IN_A_STATEMENT * len(columns)
        for start in range(0, len(values), at_once):
            some = values[start : start + at_once]
            rows = ",".join([row] * (len(some) // len(columns)))
            self._db.execute(f"INSERT OR FAIL INTO {table} VALUES {rows}", some)

    def _value(self, query: str, *parameters: object) -> int:
        row = self._db.execute(query, parameters).get
        if row is None:
            raise apsw.CorruptError("a series is missing")
        return int(row)

"""The catalog's file and schema.

A `version` row is one state of one path, alive from the backup numbered `first` to the one
numbered `last`, so an unchanged file costs no write. Backups are numbered in the order in which
they were indexed, which need not be that of their times.
"""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from app.desktop.folders import private_folder, state_unwritable
from app.errors import HaypileError, Reason

VERSION = 1
OPEN = 2**31 - 1
"""The `last` of a version that the backup indexed last still holds."""

_SCHEMA = f"""
CREATE TABLE series (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    next_seq INTEGER NOT NULL DEFAULT 1,
    stamp TEXT  -- the state of the repository with which this series agrees
);
CREATE TABLE backup (
    id TEXT PRIMARY KEY,
    series INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    record BLOB NOT NULL
);
CREATE TABLE folder (
    id INTEGER PRIMARY KEY,
    series INTEGER NOT NULL,
    path BLOB NOT NULL,
    digest BLOB,  -- of its open versions; NULL when it has none
    UNIQUE (series, path)
);
CREATE TABLE version (
    series INTEGER NOT NULL,
    folder INTEGER NOT NULL,
    name BLOB NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    mode INTEGER NOT NULL,
    size INTEGER NOT NULL,
    mtime INTEGER NOT NULL,
    content INTEGER NOT NULL,  -- equal for equal contents
    item INTEGER NOT NULL,
    folded BLOB,  -- the name as it is searched, where that differs
    PRIMARY KEY (series, folder, name, first)
) WITHOUT ROWID;
CREATE INDEX ended ON version (series, last) WHERE last < {OPEN};
CREATE TABLE item (
    id INTEGER PRIMARY KEY,
    crc INTEGER NOT NULL,
    packed BLOB NOT NULL  -- Borg's item, with hard links resolved to chunks
);
"""
FAILURES = (sqlite3.DatabaseError, UnicodeDecodeError)
"""SQLite's complaint about a damaged schema quotes it, and so may not be text."""
_SECONDS_TO_WAIT = 30
_UNWRITABLE = {
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_BUSY,
}


def _is_unwritable(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _UNWRITABLE


def discard(path: Path) -> None:
    for suffix in ("-wal", "-shm", ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def damaged(path: Path, detail: str) -> HaypileError:
    """Drop a file that cannot be trusted, so that it is built again."""
    discard(path)
    return HaypileError(Reason.CATALOG_DAMAGED, os.fsencode(path), detail=detail)


@contextlib.contextmanager
def guarding(path: Path) -> Iterator[None]:
    try:
        yield
    except FAILURES as error:
        if _is_unwritable(error):
            raise state_unwritable(path, error) from None
        raise damaged(path, str(error)) from None


def open_for_writing(path: Path, schema: str = _SCHEMA) -> sqlite3.Connection:
    """Starts afresh when the file is of another version, or no database at all."""
    private_folder(path.parent)
    with guarding(path):
        connection = _connect(path)
        try:
            current = connection.execute("PRAGMA user_version").fetchone()[0] == VERSION
        except FAILURES as error:
            if _is_unwritable(error):
                raise
            current = False
        if not current:
            connection.close()
            connection = _create(path, schema)
        # Losing the last commits to a power cut is harmless: they are indexed again.
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA journal_size_limit = 4000000")
        return connection


def _create(path: Path, schema: str) -> sqlite3.Connection:
    # Built under another name, so that no reader meets a database without tables.
    draft = path.with_name(path.name + ".new")
    discard(draft)
    with contextlib.closing(sqlite3.connect(draft, isolation_level=None)) as connection:
        connection.executescript(
            f"PRAGMA page_size = 16384; BEGIN; {schema} PRAGMA user_version = {VERSION}; COMMIT;"
            "PRAGMA journal_mode = WAL;"
        )
    discard(path)
    draft.rename(path)
    return _connect(path)


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, _SECONDS_TO_WAIT, isolation_level=None, check_same_thread=False)


def connect_existing(path: Path) -> sqlite3.Connection:
    uri = f"{path.as_uri()}?mode=rw"
    return sqlite3.connect(uri, _SECONDS_TO_WAIT, isolation_level=None, uri=True)


@contextlib.contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One short transaction. A catalog that does not exist reads as an empty one."""
    exists = path.exists()
    with guarding(path):
        connection = connect_existing(path) if exists else sqlite3.connect(":memory:")
        with contextlib.closing(connection):
            if not exists:
                connection.executescript(_SCHEMA)
            elif connection.execute("PRAGMA user_version").fetchone()[0] != VERSION:
                raise damaged(path, "written by another version")
            connection.execute("BEGIN")
            yield connection

"""The catalog's tables.

A `version` row is one state of one path, alive from the backup numbered `first` to the one
numbered `last`, so an unchanged file costs no write. Backups are numbered in the order in which
they were indexed, which need not be that of their times.
"""

import apsw

from app.catalog import item_store, records
from app.catalog.database import Schema

OPEN = 2**31 - 1
"""The value of `last` for a version that is still in the backup that was indexed last."""

REMOVED = """
CREATE TABLE IF NOT EXISTS removed (  -- the last of each day, to tell when files were deleted
    series INTEGER NOT NULL,
    day TEXT NOT NULL,
    seq INTEGER NOT NULL,
    record BLOB NOT NULL,
    UNIQUE (series, day)
);
"""
"""Remembers removed backups. The table is created when it is first needed."""
_TABLES = f"""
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
"""


def _upgrade(connection: apsw.Connection) -> None:
    item_store.fill_from_rows(connection)
    records.move_to_parts(connection)


SCHEMA = Schema(_TABLES + item_store.TABLE + records.TABLE, version=2, upgrade=_upgrade)

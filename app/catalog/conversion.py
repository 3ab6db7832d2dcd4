"""Re-encrypts a repository's local files under another key, so no source has to be read again."""

import contextlib

from app.catalog import database, files_cache, private_names, schema
from app.catalog.database import DatabaseFile
from app.catalog.local_files import LocalFiles


def exist(files: LocalFiles) -> bool:
    return (
        files.catalog.path.exists()
        or files.names.path.exists()
        or bool(files.plans_with_files_cache())
    )


def convert(old: LocalFiles, new: LocalFiles) -> None:
    """Deletes the old files, even those that cannot be converted: such files are rebuilt later."""
    _move(old.catalog, new.catalog, schema.SCHEMA)
    _move(old.names, new.names, private_names.SCHEMA)
    for plan_id in old.plans_with_files_cache():
        _move(old.files_cache(plan_id), new.files_cache(plan_id), files_cache.SCHEMA)


def _move(old: DatabaseFile, new: DatabaseFile, tables: database.Schema) -> None:
    with contextlib.suppress(*database.FAILURES):
        if database.is_current(old, tables) and not new.path.exists():
            with (
                contextlib.closing(database.connect(old)) as source,
                database.creating(new, tables) as target,
            ):
                query = "SELECT name FROM sqlite_schema WHERE type = 'table'"
                for (table,) in target.execute(query).fetchall():
                    columns = target.execute(f"PRAGMA table_info({table!s})").fetchall()
                    target.executemany(
                        f"INSERT INTO {table!s} VALUES ({','.join('?' * len(columns))})",
                        source.execute(f"SELECT * FROM {table!s}"),
                    )
    database.discard(old.path)

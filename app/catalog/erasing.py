"""Removes erased paths from a files cache. Dropping it would cost a full read of the sources."""

import contextlib
from collections.abc import Sequence

from app.catalog import database
from app.catalog.database import DatabaseFile
from app.domain.paths import split


def erase_from_files_cache(file: DatabaseFile, paths: Sequence[bytes]) -> None:
    """Removes whole blocks, so neighbouring files are read again. On failure, deletes the cache."""
    with contextlib.suppress(*database.FAILURES):
        if _cleaned(file, paths):
            return
    database.discard(file.path)


def _cleaned(file: DatabaseFile, paths: Sequence[bytes]) -> bool:
    """Deleting is enough: this build of SQLite overwrites deleted data."""
    with contextlib.closing(database.connect(file)) as connection:
        for path in paths:
            # An item holds its own path, and a hard link also its master's, without the first
            # slash.
            connection.execute(
                "DELETE FROM seen WHERE folder = ? OR instr(block, ?)", (split(path)[0], path[1:])
            )
        is_blocked, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").get
        return not is_blocked

"""Takes paths out of a `seen` file, which would cost a full read of the sources to rebuild."""

import contextlib
from collections.abc import Sequence

from app.catalog import database
from app.catalog.database import DatabaseFile
from app.domain.paths import split


def erase_from_files_cache(file: DatabaseFile, paths: Sequence[bytes]) -> None:
    """Their neighbours go too, and are read again. A file that cannot be cleaned is dropped."""
    with contextlib.suppress(*database.FAILURES):
        if _cleaned(file, paths):
            return
    database.discard(file.path)


def _cleaned(file: DatabaseFile, paths: Sequence[bytes]) -> bool:
    """This build of SQLite overwrites what it deletes."""
    with contextlib.closing(database.connect(file)) as connection:
        for path in paths:
            # An item has its own path, and a hard link's that of its master, without the slash.
            connection.execute(
                "DELETE FROM seen WHERE folder = ? OR instr(block, ?)", (split(path)[0], path[1:])
            )
        is_blocked, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").get
        return not is_blocked

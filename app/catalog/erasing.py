"""Takes paths out of a `seen` file, which would cost a full read of the sources to rebuild."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from app.catalog import database
from app.model.paths import prefix_of, split

_FOLDERS = "SELECT id FROM folder WHERE path = :path OR instr(path, :prefix) = 1"


def erase_from_seen(file: Path, paths: Sequence[bytes]) -> None:
    """A file that cannot be cleaned is dropped."""
    with contextlib.suppress(*database.FAILURES):
        if _cleaned(file, paths):
            return
    database.discard(file)


def _cleaned(file: Path, paths: Sequence[bytes]) -> bool:
    with contextlib.closing(database.connect_existing(file)) as connection:
        for path in paths:
            folder, name = split(path)
            values = {"path": path, "prefix": prefix_of(path), "folder": folder, "name": name}
            # The item of a hard link names its master.
            connection.execute(
                f"DELETE FROM seen WHERE folder IN ({_FOLDERS}) OR instr(packed, substr(:path, 2))"
                " OR (name = :name AND folder = (SELECT id FROM folder WHERE path = :folder))",
                values,
            )
            connection.execute(f"DELETE FROM folder WHERE id IN ({_FOLDERS})", values)
        connection.execute("VACUUM")
        is_blocked, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not is_blocked

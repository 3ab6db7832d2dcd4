"""The file names in the history's notes and in damage reports, encrypted like the catalog.

The settings are read without a password, so they must not name what is in a backup.
"""

import contextlib
import json
from collections.abc import Callable, Iterable
from typing import TypeVar

from app.catalog import database
from app.catalog.database import DatabaseFile
from app.domain import codec
from app.domain.damage import HarmedFiles
from app.domain.older_copy import Erasure
from app.domain.run import FileNote, Run

T = TypeVar("T")

SCHEMA = database.Schema("CREATE TABLE record (key TEXT NOT NULL UNIQUE, value TEXT NOT NULL);")
RUNS_KEPT = 200
_DAMAGE = "damage"
_PICKS = " picks"

Notes = tuple[FileNote, ...]


class PrivateNames:
    def __init__(self, file: DatabaseFile):
        self._file = file

    def notes(self, run: Run) -> Notes:
        return self._get(_key_of(run), Notes) or ()

    def keep_notes(self, run: Run, notes: Notes) -> None:
        self._set(_key_of(run), notes)

    def picks(self, runs: Iterable[Run]) -> dict[int, Notes]:
        """By the id of each restore whose picks are still kept."""
        ids = {_key_of(run) + _PICKS: run.id for run in runs}
        with database.reading(self._file, SCHEMA) as connection:
            query = "SELECT key, value FROM record WHERE key LIKE ?"
            rows = connection.execute(query, ["%" + _PICKS]).fetchall()
        return {
            ids[str(key)]: codec.decode(json.loads(str(text)), Notes)
            for key, text in rows
            if key in ids
        }

    def keep_picks(self, run: Run, picks: Notes) -> None:
        """Under a run's key, so that they are erased and dropped like its notes."""
        self._set(_key_of(run) + _PICKS, picks)

    def harmed_files(self) -> tuple[HarmedFiles, ...]:
        return self._get(_DAMAGE, tuple[HarmedFiles, ...]) or ()

    def keep_harmed_files(self, files: tuple[HarmedFiles, ...]) -> None:
        if files != self.harmed_files():
            self._set(_DAMAGE, files)

    def erasures(self, plan_id: str) -> tuple[Erasure, ...]:
        return self._get(f"erasures {plan_id}", tuple[Erasure, ...]) or ()

    def keep_erasure(self, plan_id: str, erasure: Erasure) -> None:
        self._set(f"erasures {plan_id}", (*self.erasures(plan_id), erasure)[-RUNS_KEPT:])

    def change_notes(self, change: Callable[[FileNote], FileNote]) -> None:
        with database.reading(self._file, SCHEMA) as connection:
            query = "SELECT key FROM record WHERE key LIKE 'run %' ORDER BY rowid"
            keys = connection.execute(query).fetchall()
        for (key,) in keys:
            old = self._get(str(key), Notes) or ()
            if (new := tuple(map(change, old))) != old:
                self._set(str(key), new)

    def _get(self, key: str, kind: type[T]) -> T | None:
        with database.reading(self._file, SCHEMA) as connection:
            text = connection.execute("SELECT value FROM record WHERE key = ?", [key]).get
        return codec.decode(json.loads(text), kind) if text else None

    def _set(self, key: str, value: object) -> None:
        connection = database.open_for_writing(self._file, SCHEMA)
        with database.typed_errors(self._file.path), contextlib.closing(connection):
            connection.pragma("synchronous", "FULL")
            text = json.dumps(codec.encode(value))
            connection.execute("INSERT OR REPLACE INTO record VALUES (?, ?)", (key, text))
            connection.execute(
                "DELETE FROM record WHERE rowid IN"
                " (SELECT rowid FROM record WHERE key LIKE 'run %'"
                " ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                [RUNS_KEPT],
            )


def _key_of(run: Run) -> str:
    """Includes the run's time, since ids start again if the history is lost."""
    return f"run {run.id} {run.started.timestamp()}"

"""The file names in the history's notes and in damage reports, encrypted like the catalog.

The settings are read without a password, so they must not name what is in a backup.
"""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import apsw

from app.catalog import database
from app.catalog.database import DatabaseFile
from app.domain import codec, note_blocks
from app.domain.damage import HarmedFiles
from app.domain.older_copy import Erasure
from app.domain.run import FileNote, Run

T = TypeVar("T")

_RECORDS = "CREATE TABLE record (key TEXT NOT NULL UNIQUE, value TEXT NOT NULL);"
_BLOCKS = "CREATE TABLE block (key TEXT PRIMARY KEY, notes BLOB NOT NULL);"
_RUN_KEYS = "SELECT key FROM record WHERE key LIKE 'run %' ORDER BY rowid"
RUNS_KEPT = 200
_DAMAGE = "damage"
_PICKS = " picks"

Notes = tuple[FileNote, ...]


class PrivateNames:
    def __init__(self, file: DatabaseFile):
        self._file = file

    def notes(self, run: Run) -> Notes:
        return self._notes(_key_of(run))

    def keep_notes(self, run: Run, notes: Notes) -> None:
        self._set_notes(_key_of(run), notes)

    def picks(self, runs: Iterable[Run]) -> dict[int, Notes]:
        """By the id of each restore whose picks are still kept."""
        with database.reading(self._file, SCHEMA) as connection:
            found = {run.id: _notes_in(connection, _key_of(run) + _PICKS) for run in runs}
        return {run_id: picks for run_id, picks in found.items() if picks}

    def keep_picks(self, run: Run, picks: Notes) -> None:
        """Under a run's key, so that they are erased and dropped like its notes."""
        self._set_notes(_key_of(run) + _PICKS, picks)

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
            keys = connection.execute(_RUN_KEYS).fetchall()
        for (key,) in keys:
            old = self._notes(str(key))
            if (new := tuple(map(change, old))) != old:
                self._set_notes(str(key), new)

    def _get(self, key: str, kind: type[T]) -> T | None:
        with database.reading(self._file, SCHEMA) as connection:
            text = connection.execute("SELECT value FROM record WHERE key = ?", [key]).get
        return codec.decode(json.loads(text), kind) if text else None

    def _set(self, key: str, value: object) -> None:
        with self._writing() as connection:
            text = json.dumps(codec.encode(value))
            connection.execute("INSERT OR REPLACE INTO record VALUES (?, ?)", (key, text))

    def _notes(self, key: str) -> Notes:
        with database.reading(self._file, SCHEMA) as connection:
            return _notes_in(connection, key)

    def _set_notes(self, key: str, notes: Notes) -> None:
        with self._writing() as connection:
            _write_notes(connection, key, notes)
            connection.execute(
                "DELETE FROM record WHERE rowid IN"
                " (SELECT rowid FROM record WHERE key LIKE 'run %'"
                " ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                [RUNS_KEPT],
            )
            connection.execute(
                "DELETE FROM block WHERE key NOT IN (SELECT used.value"
                " FROM record, json_each(record.value) AS used WHERE record.key LIKE 'run %')"
            )

    @contextlib.contextmanager
    def _writing(self) -> Iterator[apsw.Connection]:
        connection = database.open_for_writing(self._file, SCHEMA)
        with database.typed_errors(self._file.path), contextlib.closing(connection):
            connection.pragma("synchronous", "FULL")
            connection.execute("BEGIN IMMEDIATE")
            yield connection
            connection.execute("COMMIT")


def _notes_in(db: Any, key: str) -> Notes:
    """A run's record lists the keys of its blocks of notes."""
    rows = db.execute(
        "SELECT notes FROM record, json_each(record.value) AS used"
        " LEFT JOIN block ON block.key = used.value WHERE record.key = ? ORDER BY used.key",
        [key],
    )
    try:
        return tuple(note for (stored,) in rows for note in note_blocks.unpack(stored))
    except codec.DECODING_ERRORS as error:
        raise apsw.CorruptError(f"unreadable notes: {error}") from None


def _write_notes(db: Any, key: str, notes: Notes) -> None:
    blocks = list(map(note_blocks.pack, note_blocks.cut(notes)))
    db.executemany("INSERT OR IGNORE INTO block VALUES (?, ?)", blocks)
    listed = json.dumps([block_key for block_key, _ in blocks])
    db.execute("INSERT OR REPLACE INTO record VALUES (?, ?)", (key, listed))


def _move_to_blocks(db: Any) -> None:
    """Upgrades a file of version 1, where a run's record holds its notes."""
    db.execute(_BLOCKS)
    for (key,) in db.execute(_RUN_KEYS).fetchall():
        text = db.execute("SELECT value FROM record WHERE key = ?", [key]).get
        try:
            _write_notes(db, key, codec.decode(json.loads(text), Notes))
        except codec.DECODING_ERRORS:
            db.execute("DELETE FROM record WHERE key = ?", [key])


SCHEMA = database.Schema(_RECORDS + _BLOCKS, version=2, upgrade=_move_to_blocks)


def _key_of(run: Run) -> str:
    """Includes the run's time, since ids start again if the history is lost."""
    return f"run {run.id} {run.started.timestamp()}"

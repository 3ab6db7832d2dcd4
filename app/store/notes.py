"""The notes of the history's runs. `domain/note_blocks.py` tells how runs share them."""

import sqlite3
from collections.abc import Iterable

from app.domain import note_blocks
from app.domain.run import FileNote


def read(connection: sqlite3.Connection, run_id: int) -> tuple[FileNote, ...]:
    rows = connection.execute(
        "SELECT notes FROM run_note LEFT JOIN volatile_note_block ON key = block"
        " WHERE run_id = ? ORDER BY id",
        [run_id],
    )
    return tuple(note for (stored,) in rows for note in note_blocks.unpack(stored))


def write(connection: sqlite3.Connection, run_id: int, notes: Iterable[FileNote]) -> None:
    """Replaces those that the run had. `drop_unused` must follow if there were any."""
    connection.execute("DELETE FROM run_note WHERE run_id = ?", [run_id])
    for block in note_blocks.cut(notes):
        key, stored = note_blocks.pack(block)
        shortfall = next((note.path for note in block if note.kind.is_shortfall), None)
        connection.execute(
            "INSERT OR IGNORE INTO volatile_note_block VALUES (?, ?, ?)", (key, shortfall, stored)
        )
        connection.execute("INSERT INTO run_note (run_id, block) VALUES (?, ?)", (run_id, key))


def first_shortfalls(connection: sqlite3.Connection, plan_id: str) -> dict[int, bytes]:
    # With min(), SQLite takes the other columns from the row that has the minimum.
    rows = connection.execute(
        "SELECT run_id, shortfall, min(id) FROM run_note JOIN volatile_note_block ON key = block"
        " WHERE run_id IN (SELECT id FROM run WHERE plan_id = ?) AND shortfall IS NOT NULL"
        " GROUP BY run_id",
        [plan_id],
    )
    return {run_id: path for run_id, path, _ in rows}


def drop_unused(connection: sqlite3.Connection) -> None:
    connection.execute(
        "DELETE FROM volatile_note_block WHERE key NOT IN (SELECT block FROM run_note)"
    )

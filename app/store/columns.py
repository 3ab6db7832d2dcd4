"""Rows by column name, and the forms in which times and other values are stored."""

import json
import sqlite3
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from app.domain import codec


def select(connection: sqlite3.Connection, query: str, *values: object) -> list[sqlite3.Row]:
    cursor = connection.cursor()
    cursor.row_factory = sqlite3.Row
    return cursor.execute(query, values).fetchall()


def insert(connection: sqlite3.Connection, table: str, row: Mapping[str, object]) -> int:
    """Returns the new row's id."""
    query = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    return connection.execute(query, list(row.values())).lastrowid or 0


def update(
    connection: sqlite3.Connection, table: str, row_id: object, row: Mapping[str, object]
) -> bool:
    """Returns whether there is such a row."""
    query = f"UPDATE {table} SET {', '.join(f'{name} = ?' for name in row)} WHERE id = ?"
    return connection.execute(query, [*row.values(), row_id]).rowcount > 0


def to_time(time: datetime | None) -> str | None:
    if time is None:
        return None
    return time.astimezone(UTC).replace(tzinfo=None).isoformat(" ", "microseconds")


def from_time(stored: str) -> datetime:
    return datetime.fromisoformat(stored).replace(tzinfo=UTC)


def to_json(value: object) -> str:
    return json.dumps(codec.encode(value))


def from_json(stored: str | float, kind: Any) -> Any:
    """SQLite hands back as a number any JSON that is one."""
    return codec.decode(stored if isinstance(stored, int | float) else json.loads(stored), kind)

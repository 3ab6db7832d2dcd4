"""Small named values that belong to no plan."""

from collections.abc import Callable
from typing import TypeVar

import sqlalchemy as sa

from app.model import codec
from app.store import tables
from app.store.database import Database

T = TypeVar("T")


class PreferenceStore:
    def __init__(self, database: Database):
        self._database = database

    def get(self, key: str, kind: type[T], default: T) -> T:
        with self._database.reading() as connection:
            return _get(connection, key, kind, default)

    def update(self, key: str, kind: type[T], default: T, change: Callable[[T], T]) -> T:
        """No other process comes between the reading and the writing."""
        with self._database.writing() as connection:
            value = change(_get(connection, key, kind, default))
            _set(connection, key, value)
        return value

    def set(self, key: str, value: object) -> None:
        with self._database.writing() as connection:
            _set(connection, key, value)

    def remove(self, key: str) -> None:
        with self._database.writing() as connection:
            connection.execute(tables.preference.delete().where(tables.preference.c.key == key))


def _get(connection: sa.Connection, key: str, kind: type[T], default: T) -> T:
    query = sa.select(tables.preference.c.value).where(tables.preference.c.key == key)
    row = connection.execute(query).first()
    return default if row is None else codec.decode(row.value, kind)


def _set(connection: sa.Connection, key: str, value: object) -> None:
    insert = tables.preference.insert().prefix_with("OR REPLACE")
    connection.execute(insert.values(key=key, value=codec.encode(value)))

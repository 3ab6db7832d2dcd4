"""Small named values that belong to no plan."""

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
            query = sa.select(tables.preference.c.value).where(tables.preference.c.key == key)
            row = connection.execute(query).first()
        return default if row is None else codec.decode(row.value, kind)

    def set(self, key: str, value: object) -> None:
        insert = tables.preference.insert().prefix_with("OR REPLACE")
        with self._database.writing() as connection:
            connection.execute(insert.values(key=key, value=codec.encode(value)))

    def remove(self, key: str) -> None:
        with self._database.writing() as connection:
            connection.execute(tables.preference.delete().where(tables.preference.c.key == key))

"""The cache of thumbnails: always encrypted, bounded, and keyed by a picture's contents."""

import contextlib
import os
from collections.abc import Mapping, Sequence

from app.catalog import database
from app.catalog.database import DatabaseFile
from app.catalog.local_files import LocalFiles

MAX_BYTES = 300_000_000
_SCHEMA = database.Schema(
    "CREATE TABLE thumbnail (content INTEGER NOT NULL UNIQUE, jpeg BLOB NOT NULL);"
)
_DROPPED_AT_ONCE = 50
_THROWAWAY_KEY = os.urandom(32)


class ThumbnailCache:
    def __init__(self, files: LocalFiles, max_bytes: int = MAX_BYTES):
        """A destination without encryption has no key, so its cache lasts until Haypile quits."""
        self._file = DatabaseFile(files.thumbnails, files.key or _THROWAWAY_KEY)
        self._max_bytes = max_bytes

    def get(self, contents: Sequence[int | None]) -> list[bytes | None]:
        query = "SELECT jpeg FROM thumbnail WHERE content = ?"
        with database.reading(self._file, _SCHEMA) as connection:
            return [connection.execute(query, [content]).get for content in contents]

    def add(self, made: Mapping[int, bytes]) -> None:
        """Drops the oldest to stay within the bound."""
        connection = database.open_for_writing(self._file, _SCHEMA)
        with database.typed_errors(self._file.path), contextlib.closing(connection), connection:
            connection.executemany("INSERT OR REPLACE INTO thumbnail VALUES (?, ?)", made.items())
            most = self._max_bytes // connection.pragma("page_size")
            while connection.pragma("page_count") - connection.pragma("freelist_count") > most:
                connection.execute(
                    "DELETE FROM thumbnail WHERE rowid IN"
                    " (SELECT rowid FROM thumbnail ORDER BY rowid LIMIT ?)",
                    [_DROPPED_AT_ONCE],
                )
                if not connection.changes():
                    break

"""Detects damage to the settings, and keeps a backup copy of everything but the history.

SQLite does not notice a flipped bit in a value, and one in a retention rule could delete backups.
So each change also stores a checksum in the database's header.
"""

import contextlib
import os
import re
import shutil
import sqlite3
import zlib
from pathlib import Path

from app.desktop.private_file import write_privately
from app.shortages import raise_if_shortage

_NO_CHECKSUM = 0
_PAGES_CHECKED_AT_START = 2000
# Every version must leave out the same tables, or it would take newer settings for damaged ones.
_LEFT_OUT = re.compile("run|run_note|sqlite_sequence|volatile_.+")
_SIGNS_OF_DAMAGE = ("could not decode", "unsupported file format", "string or blob too big")
_SCHEMA = "SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY type DESC, name"


def is_damage(error: BaseException, path: Path) -> bool:
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_READONLY:
        # SQLite also refuses to write if the header's "write version" is above 2.
        with path.open("rb") as file:
            return file.read(19)[18:] > b"\2"
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
        # Once it is emptied, a new connection waits in vain for those that still have it open.
        return path.exists() and not path.stat().st_size
    text = str(error).lower()
    if text.startswith("no such table"):
        return _has_no_tables(path)
    return type(error) is sqlite3.DatabaseError or text.startswith(_SIGNS_OF_DAMAGE)


def _has_no_tables(path: Path) -> bool:
    """As a file that was emptied while it was open. A newer version may merely have dropped one."""
    with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(path)) as again:
        return not again.execute(_SCHEMA).fetchall()
    return True


def _kept_rows(connection: sqlite3.Connection) -> dict[str, list[tuple[object, ...]]]:
    return {
        name: connection.execute(f'SELECT * FROM "{name}"').fetchall()
        for kind, name, _ in connection.execute(_SCHEMA).fetchall()
        if kind == "table" and not _LEFT_OUT.fullmatch(name)
    }


def _checksum(connection: sqlite3.Connection) -> int:
    contents = connection.execute(_SCHEMA).fetchall(), _kept_rows(connection)
    return zlib.crc32(ascii(contents).encode()) >> 1 or 1


def _stored_checksum(connection: sqlite3.Connection) -> int:
    """Up to revision 0002 it was in `user_version`. That stays empty now: those versions cover
    the volatile tables too, and must get as far as refusing the newer revision."""
    query = "SELECT user_version | application_id FROM pragma_user_version, pragma_application_id"
    return int(connection.execute(query).fetchone()[0])


def require_checksum(connection: sqlite3.Connection) -> None:
    if _stored_checksum(connection) not in (_NO_CHECKSUM, _checksum(connection)):
        raise sqlite3.DatabaseError("the checksum is wrong")


def require_sound_structure(connection: sqlite3.Connection) -> None:
    """A damaged index could hide a plan. In a large database, the history is not checked."""
    is_small = connection.execute("PRAGMA page_count").fetchone()[0] <= _PAGES_CHECKED_AT_START
    for tables in [""] if is_small else [f'("{name}")' for name in _kept_rows(connection)]:
        (verdict,) = connection.execute(f"PRAGMA integrity_check{tables}").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError(verdict)


def update_checksum(connection: sqlite3.Connection) -> bool:
    """Returns whether the checksum has changed."""
    if has_changed := (checksum := _checksum(connection)) != _stored_checksum(connection):
        connection.execute(f"PRAGMA application_id = {checksum}")
        connection.execute("PRAGMA user_version = 0")
    return has_changed


class SettingsBackup:
    """A copy of the database, compressed by zlib, which adds a checksum of its own."""

    def __init__(self, original: Path):
        self._original = original
        self._path = original.with_suffix(".spare")
        self.damaged_copy = original.with_suffix(".damaged")

    def read(self) -> bytes | None:
        try:
            return zlib.decompress(self._path.read_bytes())
        except (OSError, zlib.error) as error:
            raise_if_shortage(error)
            return None

    def matches(self, connection: sqlite3.Connection) -> bool:
        if not (image := self.read()):
            return False
        with contextlib.closing(sqlite3.connect(":memory:")) as copy:
            copy.deserialize(image)
            return _stored_checksum(copy) == _stored_checksum(connection)

    def restore(self) -> bool:
        """False if there is no copy. Writes through SQLite, as others may have the file open."""
        if not (image := self.read()):
            return False
        shutil.copyfile(self._original, self.damaged_copy)
        with contextlib.closing(sqlite3.connect(":memory:")) as copy:
            copy.deserialize(image)
            try:
                self._overwrite_with(copy)
            except sqlite3.Error as error:
                if not is_damage(error, self._original):
                    raise
                self._remove_original()
                self._overwrite_with(copy)
        return True

    def set_original_aside(self) -> None:
        """For damage that there is no copy to mend. The next start then begins with no plans."""
        shutil.copyfile(self._original, self.damaged_copy)
        self._remove_original()

    def _remove_original(self) -> None:
        for ending in ("-wal", "-shm", ""):
            Path(f"{self._original}{ending}").unlink(missing_ok=True)

    def _overwrite_with(self, copy: sqlite3.Connection) -> None:
        def give_up_if_stuck(status: int, *_: int) -> None:
            """Python would wait for ever for those that had it open when it was emptied."""
            if status == sqlite3.SQLITE_BUSY and not self._original.stat().st_size:
                raise sqlite3.DatabaseError("the file is empty, and locked")

        with contextlib.closing(sqlite3.connect(self._original, timeout=1)) as original:
            copy.backup(original, progress=give_up_if_stuck)
            original.execute("PRAGMA journal_mode = WAL")

    def save(self, connection: sqlite3.Connection) -> None:
        """Call in a write transaction. If the disk is full, the next start tries again."""
        with contextlib.closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
            for _, name, statement in connection.execute(_SCHEMA).fetchall():
                if name != "sqlite_sequence":
                    copy.execute(statement)
            for name, rows in _kept_rows(connection).items():
                for row in rows:
                    copy.execute(f'INSERT INTO "{name}" VALUES ({",".join("?" * len(row))})', row)
            update_checksum(copy)
            with contextlib.suppress(OSError):
                write_privately(os.fsencode(self._path), zlib.compress(copy.serialize(), 1))

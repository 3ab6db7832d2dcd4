"""How the catalog and the other local files are created, opened, upgraded and encrypted."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from dataclasses import field, replace
from pathlib import Path
from typing import NamedTuple

import apsw

from app.desktop.folders import private_folder, state_unwritable
from app.domain.errors import HaypileError, Reason
from app.domain.values import frozen
from app.shortages import raise_if_shortage

FAILURES = (apsw.Error, UnicodeDecodeError)
"""SQLite's error message quotes a damaged schema, and so may not be valid UTF-8."""
_MILLISECONDS_TO_WAIT = 30_000
_UNWRITABLE = (apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError, apsw.BusyError)


@frozen
class DatabaseFile:
    path: Path
    key: bytes | None = field(default=None, repr=False)
    """None where it is not encrypted."""


class Schema(NamedTuple):
    script: str
    version: int = 1
    upgrade: Callable[[apsw.Connection], None] | None = None
    """Converts a file of the version before."""
    page_bytes: int = 16384


def discard(path: Path) -> None:
    for suffix in ("-wal", "-shm", ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def damaged(path: Path, detail: str) -> HaypileError:
    """Deletes a file that cannot be trusted, so that it is rebuilt, and returns the error."""
    discard(path)
    return HaypileError(Reason.CATALOG_DAMAGED, os.fsencode(path), detail=detail)


@contextlib.contextmanager
def typed_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except _UNWRITABLE as error:
        raise state_unwritable(path, error) from None
    except FAILURES as error:
        raise_if_shortage(error)
        raise damaged(path, str(error)) from None


def connect(file: DatabaseFile, create: bool = False) -> apsw.Connection:
    flags = apsw.SQLITE_OPEN_READWRITE | (apsw.SQLITE_OPEN_CREATE if create else 0)
    connection = apsw.Connection(_uri(file.path), flags | apsw.SQLITE_OPEN_URI)
    connection.set_busy_timeout(_MILLISECONDS_TO_WAIT)
    if file.key:
        connection.pragma("cipher", "aegis")
        connection.pragma("key", f"raw:{file.key.hex()}")
    return connection


def _uri(path: Path) -> str:
    """Unlike a plain file name, a URI can hold bytes that are not UTF-8."""
    return path.absolute().as_uri()


def run_script(connection: apsw.Connection, script: str) -> None:
    """Fetches all rows, since APSW pauses a script at each statement that returns one."""
    connection.execute(script).fetchall()


def open_for_writing(file: DatabaseFile, schema: Schema) -> apsw.Connection:
    """Recreates the file if it is of another version, or is no database at all."""
    private_folder(file.path.parent)
    with typed_errors(file.path):
        if not is_current(file, schema):
            with creating(file, schema):
                pass
        connection = connect(file)
        # Losing the last commits to a power cut is harmless: they are indexed again.
        run_script(connection, "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4000000")
        return connection


def is_current(file: DatabaseFile, schema: Schema) -> bool:
    """Whether it exists, opens with its key, and is of this version or could be upgraded to it."""
    if not file.path.exists():
        return False
    try:
        with contextlib.closing(connect(file)) as connection:
            return bring_up_to_date(connection, schema)
    except _UNWRITABLE:
        raise
    except FAILURES:
        return False


def bring_up_to_date(connection: apsw.Connection, schema: Schema) -> bool:
    """False if the file is of a version that cannot be upgraded."""
    if schema.upgrade and connection.pragma("user_version") == schema.version - 1:
        try:
            connection.execute("BEGIN IMMEDIATE")
        except apsw.BusyError:
            if connection.pragma("user_version") == schema.version:
                return True  # Another process was quicker, and has gone on to write.
            raise
        if is_due := connection.pragma("user_version") < schema.version:
            schema.upgrade(connection)
            connection.pragma("user_version", schema.version)
        connection.execute("COMMIT")
        if is_due:
            with contextlib.suppress(*_UNWRITABLE):
                run_script(connection, "PRAGMA temp_store = MEMORY; VACUUM")
    return bool(connection.pragma("user_version") == schema.version)


@contextlib.contextmanager
def creating(file: DatabaseFile, schema: Schema) -> Iterator[apsw.Connection]:
    """Builds the file under a temporary name, so that no reader finds it without its tables."""
    draft = replace(
        file, path=file.path.with_name(f"{file.path.name}.{threading.get_native_id()}.new")
    )
    for abandoned in file.path.parent.glob(f"{file.path.name}.*.new"):
        if not Path("/proc", abandoned.suffixes[-2][1:]).exists():
            discard(abandoned)
    discard(draft.path)
    try:
        with contextlib.closing(connect(draft, create=True)) as connection:
            run_script(
                connection, f"PRAGMA page_size = {schema.page_bytes}; PRAGMA journal_mode = OFF"
            )
            run_script(connection, f"BEGIN; {schema.script} PRAGMA user_version = {schema.version}")
            yield connection
            run_script(connection, "COMMIT; PRAGMA journal_mode = WAL")
        discard(file.path)
        draft.path.rename(file.path)
    finally:
        discard(draft.path)


def scratch(schema: str, folder: Path) -> apsw.Connection:
    """A temporary database for data that may not fit in memory: unlinked, with a throwaway key."""
    with tempfile.NamedTemporaryFile(prefix="scratch-", dir=folder) as file:
        connection = connect(DatabaseFile(Path(file.name), os.urandom(32)))
        run_script(connection, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        run_script(connection, f"BEGIN; {schema}")
    return connection


@contextlib.contextmanager
def reading(file: DatabaseFile, schema: Schema) -> Iterator[apsw.Connection]:
    """One short transaction. A file that does not exist reads as an empty one."""
    exists = file.path.exists()
    with typed_errors(file.path):
        connection = connect(file) if exists else apsw.Connection(":memory:")
        with contextlib.closing(connection):
            if not exists:
                run_script(connection, schema.script)
            elif not bring_up_to_date(connection, schema):
                raise damaged(file.path, "written by another version")
            connection.execute("BEGIN")
            yield connection

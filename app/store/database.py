"""Opens the settings database, migrates it, and hands out short transactions."""

import contextlib
import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from app.desktop.folders import private_folder, state_unwritable
from app.domain.codec import DECODING_ERRORS
from app.domain.errors import HaypileError, Problem, Reason
from app.store import connections, settings_backup

# Listed here so that a current database never costs the import of Alembic.
REVISIONS = ("0001", "0002", "0003", "0004", "0005", "0006", "0007")


class Database:
    def __init__(self, path: Path, obstacle: Problem | None = None):
        self._path, self._obstacle = path, obstacle
        self._backup = settings_backup.SettingsBackup(path)
        self.recovery: Problem | None = None
        """Set if the database was damaged, and has been restored from its copy or begun anew."""
        self._writer = threading.local()
        self._recovering = threading.Lock()
        self._last_recovery: Problem | None = None
        """Threads that meet the same damage recover once, and all say the same."""
        self._is_set_aside = False
        private_folder(path.parent)
        self._connect = partial(connections.connect, path)
        self._connections = connections.Connections(path)
        try:
            self._open()
        except HaypileError as error:
            if error.reason not in (Reason.SETTINGS_RECOVERED, Reason.SETTINGS_DAMAGED):
                raise
            self.recovery = error.problem
            self._open()
        self.damaged_copy = self._backup.damaged_copy

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        if outer := getattr(self._writer, "connection", None):
            yield outer
            return
        with self._connection() as connection:
            connection.execute("BEGIN")
            yield connection

    @contextlib.contextmanager
    def reading_unchecked(self) -> Iterator[sqlite3.Connection]:
        """For tables outside the checksum, where damage shows only as a value that won't decode."""
        with self.reading() as connection:
            try:
                yield connection
            except DECODING_ERRORS as error:
                raise sqlite3.DatabaseError(repr(error)) from None

    @contextlib.contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Whatever this thread reads or writes inside the block joins its transaction."""
        if outer := getattr(self._writer, "connection", None):
            yield outer
            return
        with self._connection() as connection, self._changing(connection):
            self._writer.connection = connection
            try:
                yield connection
            finally:
                self._writer.connection = None

    def require_lasting(self) -> None:
        if self._obstacle:
            raise HaypileError.of(self._obstacle)

    def wipe_deleted(self) -> None:
        """Leaves no copy of deleted rows in the file, its log, or older copies of it."""
        self._backup.damaged_copy.unlink(missing_ok=True)
        for revision in REVISIONS:  # Copies made before migrations.
            for suffix in ("", "-wal", "-shm"):
                self._path.with_suffix(f".{revision}.db{suffix}").unlink(missing_ok=True)
        with self._typed_errors(), contextlib.closing(self._connect()) as connection:
            connection.execute("VACUUM")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._connections.close()

    def _open(self) -> None:
        with self.reading() as connection:
            settings_backup.require_checksum(connection)
            settings_backup.require_sound_structure(connection)
            revision = self._known_revision(connection)
            lacks_backup = revision and not self._backup.matches(connection)
        if revision != REVISIONS[-1]:
            self._migrate()
        elif lacks_backup:
            with contextlib.suppress(HaypileError), self.writing() as connection:
                self._backup.save(connection)

    @contextlib.contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        if self._is_set_aside:
            self._is_set_aside = False
            self._migrate()
        with self._typed_errors(), self._connections.borrow() as connection:
            yield connection

    @contextlib.contextmanager
    def _changing(self, connection: sqlite3.Connection) -> Iterator[None]:
        # IMMEDIATE waits for the lock. A reader that upgrades later would fail at once instead.
        connection.execute("BEGIN IMMEDIATE")
        settings_backup.require_checksum(connection)
        self._known_revision(connection)  # A newer Haypile may have migrated it meanwhile.
        yield
        if settings_backup.update_checksum(connection):
            self._backup.save(connection)

    @contextlib.contextmanager
    def _typed_errors(self) -> Iterator[None]:
        earlier = self._last_recovery
        try:
            yield
        except (UnicodeDecodeError, sqlite3.Error) as cause:
            with self._recovering:
                # SQLite's complaint may quote damaged text, which then cannot be decoded.
                is_undecodable = isinstance(cause, UnicodeDecodeError)
                if self._last_recovery is earlier and (
                    is_undecodable or settings_backup.is_damage(cause, self._path)
                ):
                    self._last_recovery = self._recover(str(cause)).problem
                    self._connections.close()  # Some may have opened the damaged file meanwhile.
                if self._last_recovery and self._last_recovery is not earlier:
                    raise HaypileError.of(self._last_recovery) from None
            if isinstance(cause, sqlite3.OperationalError):
                raise state_unwritable(self._path, cause) from None
            raise

    def _recover(self, detail: str) -> HaypileError:
        self._connections.close()
        try:
            if not (is_back := self._backup.restore()):
                self._backup.set_original_aside()
                self._is_set_aside = True
        except (OSError, sqlite3.Error) as error:
            return state_unwritable(self._path, error)
        if is_back:
            return HaypileError(Reason.SETTINGS_RECOVERED, os.fsencode(self._path), detail=detail)
        return HaypileError(Reason.SETTINGS_DAMAGED, bytes(self._backup.damaged_copy), "", detail)

    def _known_revision(self, connection: sqlite3.Connection) -> str | None:
        if not connection.execute("PRAGMA table_info(alembic_version)").fetchall():
            return None
        (revision,) = connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()
        if revision not in REVISIONS:
            raise HaypileError(Reason.SETTINGS_TOO_NEW, os.fsencode(self._path))
        return str(revision)

    def _migrate(self) -> None:
        from app.store.migrations.upgrade import upgrade

        with self._path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with self._typed_errors(), contextlib.closing(self._connect()) as original:
                revision = self._known_revision(original)
                if revision == REVISIONS[-1]:
                    return
                if not revision and self._backup.read():
                    raise sqlite3.DatabaseError("the file is missing or empty")
                original.execute("PRAGMA journal_mode = WAL")
                if revision:
                    copy = sqlite3.connect(self._path.with_suffix(f".{revision}.db"))
                    with contextlib.closing(copy):
                        original.backup(copy)
            with self._typed_errors():
                upgrade(self._connect, self._changing)
            with (
                contextlib.suppress(sqlite3.Error),
                contextlib.closing(self._connect()) as migrated,
            ):
                migrated.execute("VACUUM")  # Gives back the space of dropped tables.

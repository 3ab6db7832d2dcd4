"""Opens the settings database, migrates it, and hands out short transactions."""

import contextlib
import fcntl
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa

from app.desktop.folders import private_folder, state_unwritable
from app.errors import HaypileError, Reason

# Listed here so that a current database never costs the import of Alembic.
REVISIONS = ("0001",)
_SECONDS_TO_WAIT_FOR_A_WRITER = 60


class Database:
    def __init__(self, path: Path):
        self._path = path
        private_folder(path.parent)
        self._engine = sa.create_engine(
            "sqlite://", creator=self._connect, poolclass=sa.QueuePool, max_overflow=-1
        )
        if self._revision() != REVISIONS[-1]:
            self._migrate()

    def reading(self) -> contextlib.AbstractContextManager[sa.Connection]:
        return self._transaction("BEGIN")

    def writing(self) -> contextlib.AbstractContextManager[sa.Connection]:
        # A reader that later upgrades fails at once with "database is locked"; this waits.
        return self._transaction("BEGIN IMMEDIATE")

    def sweep(self) -> None:
        with self._worded_errors(), contextlib.closing(self._connect()) as connection:
            connection.execute("VACUUM")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._engine.dispose()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._path, _SECONDS_TO_WAIT_FOR_A_WRITER, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA foreign_keys = ON")
        return connection

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        with self._worded_errors(), self._engine.begin() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    @contextlib.contextmanager
    def _worded_errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            if type(cause) is sqlite3.DatabaseError:
                path = os.fsencode(self._path)
                raise HaypileError(Reason.SETTINGS_DAMAGED, path, detail=str(cause)) from None
            if isinstance(cause, sqlite3.OperationalError):
                raise state_unwritable(self._path, cause) from None
            raise

    def _revision(self) -> str | None:
        with self.reading() as connection:
            if not sa.inspect(connection).has_table("alembic_version"):
                return None
            revision = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if revision not in REVISIONS:
            raise HaypileError(Reason.SETTINGS_TOO_NEW, os.fsencode(self._path))
        return str(revision)

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config

        with self._path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            revision = self._revision()
            if revision == REVISIONS[-1]:
                return
            with self._worded_errors(), contextlib.closing(self._connect()) as original:
                original.execute("PRAGMA journal_mode = WAL")
                if revision:
                    copy = sqlite3.connect(self._path.with_suffix(f".{revision}.db"))
                    with contextlib.closing(copy):
                        original.backup(copy)
            # One transaction: a migration that is killed leaves the database as it was.
            with self.writing() as connection:
                config = Config(attributes={"connection": connection})
                config.set_main_option("script_location", "app.store:migrations")
                command.upgrade(config, "head")

"""Connections to the settings database, kept for reuse by any thread."""

import contextlib
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path

_SECONDS_TO_WAIT_FOR_A_WRITER = 60
_KEPT = 3


def connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=_SECONDS_TO_WAIT_FOR_A_WRITER, isolation_level=None, check_same_thread=False
    )
    connection.execute("PRAGMA foreign_keys = ON")
    return connection


class Connections:
    def __init__(self, path: Path):
        self._path = path
        self._guard = threading.Lock()
        self._idle: list[sqlite3.Connection] = []

    @contextlib.contextmanager
    def borrow(self) -> Iterator[sqlite3.Connection]:
        """Commits at the end. After an exception, it rolls back and is closed."""
        with self._guard:
            idle, kept = self._idle, self._idle.pop() if self._idle else None
        with contextlib.ExitStack() as closing:
            connection = closing.enter_context(contextlib.closing(kept or connect(self._path)))
            with connection:
                yield connection
            with self._guard:
                if idle is self._idle and len(idle) < _KEPT:
                    idle.append(connection)
                    closing.pop_all()

    def close(self) -> None:
        """Those that are borrowed are closed when they come back. New ones can still be had."""
        with self._guard:
            idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

"""Tells an SQLite database by its first bytes, without opening it as one."""

import contextlib
import os
import stat

from app.domain import units


def looks_like_database(path: bytes) -> bool:
    """Whether the file is a database, or has a log beside it."""
    has_log = any(os.path.lexists(path + ending) for ending in units.COMPANIONS)
    return has_log or _head(path) == units.DATABASE_START


def has_database_signs(path: bytes) -> bool:
    """Whether the file or one of its logs begins as SQLite's do."""
    return any(_head(path + each).startswith(units.DATABASE_SIGNS) for each in (b"", *units.LOGS))


def _head(path: bytes) -> bytes:
    with contextlib.suppress(OSError):
        if stat.S_ISREG(os.lstat(path).st_mode):
            with open(path, "rb") as file:
                return file.read(len(units.DATABASE_START))
    return b""

"""Vorta's settings database, as the profiles that Vorta would export from it."""

import os
import shutil
import sqlite3
import tempfile
from collections import defaultdict
from contextlib import closing

from app.domain.errors import HaypileError, Reason
from app.importers.fields import Fields
from app.importers.files import damaged, open_regular, unreadable
from app.shortages import NO_SPACE, temporary_folder

MAGIC = b"SQLite format 3\0"
MAX_BYTES = 200_000_000
_MAX_ROWS = 50_000
_MAX_VALUE_BYTES = 2_000_000
_COPIES = 3
_TABLES = ("backupprofilemodel", "repomodel", "repopassword", "schemaversion")
_LISTS = {
    "SourceFileModel": "sourcedirmodel",
    "ExclusionModel": "exclusionmodel",
    "WifiSettingModel": "wifisettingmodel",
}

_Row = dict[str, object]


def profiles(path: bytes) -> list[Fields]:
    tables = _read_copy(path)
    repositories = {row.get("id"): row for row in tables["repomodel"]}
    passwords = {row.get("url"): row.get("password") for row in tables["repopassword"]}
    lists: defaultdict[object, dict[str, list[_Row]]] = defaultdict(dict)
    for key, table in _LISTS.items():
        for row in tables[table]:
            lists[row.get("profile_id")].setdefault(key, []).append(row)
    found = []
    for profile in tables["backupprofilemodel"]:
        repo = repositories.get(profile.get("repo_id"), {})
        joined = {"repo": repo, "password": passwords.get(repo.get("url"))}
        joined["SchemaVersion"] = next(iter(tables["schemaversion"]), None)
        found.append(Fields(profile | joined | lists[profile.get("id")], path))
    return found


def _read_copy(path: bytes) -> dict[str, list[_Row]]:
    """Reads a copy. SQLite creates or changes the log files beside a database even to read it, and
    in immutable mode it would miss the latest changes, which are in those files.
    """
    real = os.path.realpath(path)
    try:
        for _attempt in range(_COPIES):
            with tempfile.TemporaryDirectory(prefix="haypile-") as folder:
                copy = os.fsencode(folder) + b"/copy"
                before = _stamps(real)
                for suffix in before:
                    _copy(real + suffix, copy + suffix)
                if _stamps(real) == before:
                    return _tables(copy, path)
    except OSError as error:
        if error.errno in NO_SPACE:
            full = os.fsencode(temporary_folder())
            raise HaypileError(Reason.TEMPORARY_FOLDER_FULL, full, detail=str(error)) from None
        raise unreadable(path, error) from None
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise damaged(path, str(error)) from None
    raise HaypileError(Reason.FILE_UNREADABLE, path, detail="it keeps changing; quit Vorta")


def _copy(original: bytes, copy: bytes) -> None:
    with open_regular(original, MAX_BYTES) as theirs, open(copy, "wb") as ours:
        shutil.copyfileobj(theirs, ours)


def _stamps(path: bytes) -> dict[bytes, tuple[int, int]]:
    present = (s for s in (b"", b"-wal", b"-journal") if os.path.exists(path + s))
    statuses = {suffix: os.stat(path + suffix) for suffix in present}
    return {suffix: (each.st_size, each.st_mtime_ns) for suffix, each in statuses.items()}


def _tables(copy: bytes, path: bytes) -> dict[str, list[_Row]]:
    with closing(sqlite3.connect(copy)) as database:
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)
        database.row_factory = sqlite3.Row
        # Tables only: a view could compute for ever.
        listed = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        present = {row["name"] for row in listed}
        if "backupprofilemodel" not in present:
            raise HaypileError(Reason.IMPORT_FOREIGN, path)
        if os.path.getsize(copy) % database.execute("PRAGMA page_size").fetchone()[0]:
            raise damaged(path, "its last page is incomplete")
        tables: dict[str, list[_Row]] = defaultdict(list)
        for table in present & {*_TABLES, *_LISTS.values()}:
            rows = database.execute(f"SELECT * FROM {table}").fetchmany(_MAX_ROWS + 1)
            if len(rows) > _MAX_ROWS:
                raise HaypileError(Reason.IMPORT_TOO_COMPLEX, path)
            tables[table] = [dict(row) for row in rows]
        return tables

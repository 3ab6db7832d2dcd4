"""Files that belong together, and are corrupt if they are mixed from two points in time.

Such a *unit* is backed up in a consistent state, and restored whole. It is either an SQLite
database with its logs, or an *atomic folder*: one kept by a version-control system or a database.
"""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

DATABASE_START = b"SQLite format 3\0"
WAL, JOURNAL, WAL_INDEX = b"-wal", b"-journal", b"-shm"
LOGS = (JOURNAL, WAL)
COMPANIONS = (*LOGS, WAL_INDEX)
WAL_STARTS = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")
JOURNAL_START = b"\xd9\xd5\x05\xf9\x20\xa1\x63\xd7"
_LOG_ENDING = re.compile(b"|".join(LOGS))
_NONE: frozenset[bytes] = frozenset()
DATABASE_SIGNS = (DATABASE_START, *WAL_STARTS, JOURNAL_START)
"""An encrypted database has no recognisable header, but its logs do."""


class AtomicFolderKind(NamedTuple):
    name: str
    marks: tuple[bytes, ...]
    """Names that such a folder always contains, the rarest first."""
    immutable: bytes = b""
    """Subfolders of this name hold files that never change, and that the other files refer to."""
    lock_ending: bytes = b""
    """The ending of lock files, which would make the restored folder look busy."""


ATOMIC_FOLDERS = (
    AtomicFolderKind("Git", (b"HEAD", b"objects", b"refs"), b"objects", b".lock"),
    AtomicFolderKind("Mercurial", (b"00changelog.i", b"requires")),
    AtomicFolderKind("Subversion working copy", (b"wc.db", b"pristine")),
    AtomicFolderKind("Subversion repository", (b"locks", b"format", b"db", b"hooks")),
    AtomicFolderKind("Bazaar", (b"branch-format", b"branch-lock")),
    AtomicFolderKind("Darcs", (b"hashed_inventory", b"patches")),
    AtomicFolderKind("Jujutsu", (b"working_copy", b"repo")),
    AtomicFolderKind("LevelDB, RocksDB", (b"CURRENT", b"LOCK")),
    AtomicFolderKind("LMDB", (b"data.mdb", b"lock.mdb")),
    AtomicFolderKind("Xapian", (b"iamglass",)),
    AtomicFolderKind("PostgreSQL", (b"PG_VERSION", b"base", b"global")),
    AtomicFolderKind("MySQL, MariaDB", (b"ibdata1", b"mysql")),
    AtomicFolderKind("MongoDB", (b"WiredTiger.turtle",)),
    AtomicFolderKind("Borg", (b"nonce", b"config", b"data", b"README")),
    AtomicFolderKind("restic", (b"snapshots", b"config", b"data", b"index", b"keys")),
)
ATOMIC_FOLDER_MARKS = frozenset(kind.marks[0] for kind in ATOMIC_FOLDERS)


def atomic_folder_kind(names: Collection[bytes]) -> AtomicFolderKind | None:
    """The kind of atomic folder that contains these names, if any."""
    if ATOMIC_FOLDER_MARKS.isdisjoint(names):
        return None
    return next(
        (kind for kind in ATOMIC_FOLDERS if all(mark in names for mark in kind.marks)), None
    )


def database_of(name: bytes, endings: tuple[bytes, ...] = COMPANIONS) -> bytes:
    """For a log or WAL index, the name of its database. For any other file, its own name."""
    return (name.endswith(endings) and name.rpartition(b"-")[0]) or name


def with_logs(names: Iterable[bytes]) -> frozenset[bytes]:
    """The names of possible databases: those for which `names` has a `-wal` or `-journal`."""
    joined = b"/".join(names)
    if not _LOG_ENDING.search(joined):
        return _NONE
    return frozenset(database_of(name) for name in joined.split(b"/") if name.endswith(LOGS))

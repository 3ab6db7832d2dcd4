"""What the planner tells the recorder to do, in the order of the walk.

A step covers a run of files, so that the main process spends next to nothing on an unchanged one.
"""

import stat
from typing import NamedTuple

from app.catalog.files_cache import Block
from app.domain.units import AtomicFolderKind
from app.engine.backup.file_reader import FolderToRead
from app.engine.syscalls import Status

LinkKey = tuple[int, int, int, int, int]
"""Identifies a hard-linked file: it is the same for all of its names."""


class EnterFolder(NamedTuple):
    folder: FolderToRead
    depth: int
    packed: bytes | None
    """The folder's item. None for a folder that only leads to a source."""
    entries: int


class SameFolders(NamedTuple):
    """Neighbouring subfolders that are, with all below them, as in the last backup."""

    places: range
    """In that backup's outline."""
    names: list[bytes]


class Unchanged(NamedTuple):
    """A whole block of unchanged files, packed as the files cache stores it."""

    stored: bytes
    regular_files: int
    files: int


class Ready(NamedTuple):
    """Finished items, which need no reading."""

    block: Block
    regular_files: int


class Read(NamedTuple):
    names: list[bytes]
    sizes: list[int]


class LinkMaster(NamedTuple):
    """The file just recorded has other hard links."""

    name: bytes
    key: LinkKey


class Link(NamedTuple):
    name: bytes
    key: LinkKey
    packed: bytes | None
    """The entry's own item, in case its master was not stored. None for a regular file."""


class EndRange(NamedTuple):
    """The steps since the last EndRange covered the names after `after`, up to `last`."""

    after: bytes
    last: bytes
    is_cache_outdated: bool


class OpenAtomicFolder(NamedTuple):
    """The steps until CloseAtomicFolder belong to an atomic folder that has changed."""

    path: bytes
    depth: int
    kind: AtomicFolderKind


class CloseAtomicFolder(NamedTuple):
    pass


Step = (
    EnterFolder
    | SameFolders
    | Unchanged
    | Ready
    | Read
    | LinkMaster
    | Link
    | EndRange
    | OpenAtomicFolder
    | CloseAtomicFolder
)


def files_kept_by(step: Step) -> int:
    if isinstance(step, Unchanged):
        return step.files
    return len(step.block.names) if isinstance(step, Ready) else 0


def link_key(status: Status) -> LinkKey | None:
    """Includes size and times, so that a reused inode number never links two different files."""
    if status.st_nlink < 2 or stat.S_ISLNK(status.st_mode):
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

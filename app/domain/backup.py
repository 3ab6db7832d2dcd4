"""A stored backup, and what browsing it shows. Every path is absolute."""

import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from functools import cached_property

from app.domain.paths import is_within, is_within_any, rebased
from app.domain.values import frozen

EPOCH = datetime.fromtimestamp(0, UTC)


def microseconds(time: datetime) -> int:
    return (time - EPOCH) // timedelta(microseconds=1)


def from_nanoseconds(time_ns: int) -> datetime:
    return EPOCH + timedelta(microseconds=time_ns // 1000)


@frozen
class Root:
    source: bytes
    """The source's path as the plan names it."""
    path: bytes
    """The path that the archive stores, with symbolic links resolved."""


@frozen
class Backup:
    id: str
    name: str
    time: datetime
    files: int
    size: int
    added: int | None
    """Bytes that this backup added to the destination, where known."""
    roots: tuple[Root, ...]
    gaps: tuple[bytes, ...] = ()
    """Paths at or below which something could not be read."""
    complete: bool = True
    """False when a source was missing. Skipped files alone leave a backup complete."""
    refused: tuple[bytes, ...] = ()
    """Stored paths that lead through `..` or a symbolic link, and are never restored."""
    computer: str = ""
    """The id of the computer that made it, where known."""
    home: bytes = b""
    """That computer's home folder, as the backup stores it."""

    order: int = 0
    """Rises with each backup in a repository, whatever the clock says. 0 where it is unknown."""
    mounts: tuple[bytes, ...] = ()
    """The mount points that held its sources or lay inside them."""
    absent: tuple[bytes, ...] = ()
    """The gaps that are mount points inside a source, and were not mounted."""
    inconsistent: tuple[bytes, ...] = ()
    """The gaps that are databases or atomic folders: stored, but not in a consistent state."""
    unsettled: tuple[bytes, ...] = ()
    """Other files that changed while they were read."""
    coverage: bytes = field(default=b"", repr=False)
    """A packed `Coverage`, since it can be large and is rarely needed. Empty if it is unknown."""

    @property
    def made(self) -> tuple[int, datetime, str]:
        """A sort key that puts a destination's backups in the order in which they were made."""
        return self.order or microseconds(self.time), self.time, self.name

    def only_leads_to_sources(self, folder: bytes) -> bool:
        """Whether it lies above a source, as /home does, and was not backed up itself."""
        tops = [root.path for root in self.roots]
        is_above = any(is_within(top, folder) for top in tops)
        return is_above and not any(is_within(folder, top) for top in tops)

    def as_excluded(self, path: bytes) -> bytes | None:
        """A stored path as the plan would name it. None for a source, and for what holds one."""
        holding = [root for root in self.roots if is_within(path, root.path)]
        if not holding or any(is_within(root.path, path) for root in self.roots):
            return None
        root = max(holding, key=lambda root: len(root.path))
        return rebased(path, root.path, root.source)

    def covers(self, path: bytes) -> bool:
        """Whether the path would be in this backup, had it existed."""
        is_in_source = any(is_within(path, root.path) for root in self.roots)
        return is_in_source and not (self.gaps and is_within_any(path, self._gap_set))

    @cached_property
    def _gap_set(self) -> frozenset[bytes]:
        return frozenset(self.gaps)


class Presence(StrEnum):
    PRESENT = "present"
    DELETED = "deleted"
    UNREAD = "unread"
    """Not in this backup because it was skipped, or its source was absent."""
    MOVED = "moved"
    EXCLUDED = "excluded"
    BACK = "back"
    """Deleted, but on the disk again, and in no backup since."""


@dataclass(frozen=True, slots=True)
class Entry:
    path: bytes
    mode: int
    size: int
    """For a folder, the total size of its contents."""
    mtime_ns: int
    backup: Backup
    """A backup that holds this version: the one to restore it from."""
    presence: Presence = Presence.PRESENT
    deleted: datetime | None = None
    """The time of the first backup without it. None if it was deleted since the last backup."""
    moved_to: bytes | None = None

    @property
    def has_date(self) -> bool:
        """A folder that only leads to a source was not backed up itself, and has none."""
        return bool(self.mtime_ns) or not stat.S_ISDIR(self.mode)


class SortKey(StrEnum):
    NAME = "name"
    SIZE = "size"
    MODIFIED = "modified"


@frozen
class ListingOptions:
    show_deleted: bool = False
    sort: SortKey = SortKey.NAME
    descending: bool = False
    folders_first: bool = True
    offset: int = 0
    limit: int | None = None


@frozen
class Listing:
    entries: tuple[Entry, ...]
    total: int


class ChangeKind(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    REMOVED = "removed"
    MOVED = "moved"
    EXCLUDED = "excluded"
    UNREAD = "unread"
    """One of the two sides could not read the path, so it is unknown whether it changed."""


@dataclass(frozen=True, slots=True)
class Change:
    kind: ChangeKind
    path: bytes
    old_size: int | None
    new_size: int | None
    moved_to: bytes | None = None


@frozen
class Comparison:
    changes: tuple[Change, ...]
    """Folders are left out, and the list ends at the limit that was asked for."""
    counts: dict[ChangeKind, int]
    sizes: dict[ChangeKind, int]

    @staticmethod
    def of(changes: Iterable[Change], limit: int | None) -> "Comparison":
        counts, sizes = dict.fromkeys(ChangeKind, 0), dict.fromkeys(ChangeKind, 0)
        kept: list[Change] = []
        for change in changes:
            counts[change.kind] += 1
            size = change.old_size if change.new_size is None else change.new_size
            sizes[change.kind] += size or 0
            if limit is None or len(kept) < limit:
                kept.append(change)
        return Comparison(tuple(sorted(kept, key=lambda change: change.path)), counts, sizes)


@frozen
class DiskChanges:
    """From a backup to the disk, before it is known which removed files were moved or excluded."""

    listed: Comparison
    """Its limit is raised by one for each removed file, since a move takes up two changes."""
    removed: dict[bytes, int]
    added: dict[bytes, int]
    """The size of every such file. The added ones are given only if any was removed."""


@dataclass(frozen=True, slots=True)
class Usage:
    path: bytes
    is_folder: bool
    size: int


@frozen
class Mount:
    plan_id: str
    folder: bytes


@frozen
class Located:
    plan_id: str
    path: bytes
    """The path as backups store it."""
    is_folder: bool

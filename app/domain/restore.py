"""What to bring back, where to, and how it went."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from app.domain.backup import Backup
from app.domain.run import FileNote, RunDetails
from app.domain.values import frozen

MAX_NAMED = 500


class Existing(StrEnum):
    """What to do if a different file has the name. An identical file is never rewritten."""

    KEEP_BOTH = "keep-both"
    REPLACE = "replace"
    SKIP = "skip"


@frozen
class Pick:
    backup: Backup
    path: bytes | None = None
    """None picks every source of the backup."""


@frozen
class RestoreRequest:
    picks: tuple[Pick, ...]
    target: bytes | None
    """None restores in place."""
    existing: Existing = Existing.KEEP_BOTH
    without_disk: bool = False
    """Also writes into mount points whose disk or vault is not there."""
    from_nearest: bool = False
    """Take unchanged files from a faster destination, where there is one."""
    exactly: bool = False
    """With REPLACE: also moves what was added since the backup to the trash."""
    replaces_defaults: bool = False
    """Replaces the files that a new account starts with, whatever `existing` says."""


@frozen
class Placement:
    backup_id: str
    path: bytes
    target: bytes
    base: bytes | None = None
    """For a restore in place into another home folder: how far symbolic links are followed."""
    older: tuple[tuple[str, bytes], ...] = ()
    """Paths below it that this backup has no sound copy of, as (older backup's id, path)."""


class Group(StrEnum):
    """What a restore means for a file. Each file is in one group."""

    BACK = "comes-back"
    OLDER = "goes-back"
    """The current file differs."""
    ADDED = "added-since"
    LEFT = "left-alone"
    """Not in the backup, which may have excluded or missed it. A folder counts as one."""
    UNSURE = "looks-the-same"
    """Its size and modification time are the stored ones, but something was done to it since."""
    SAME = "same"


@frozen
class NamedFile:
    """A file, or a unit, that a summary names."""

    group: Group
    placement: Placement
    path: bytes
    is_unsaved: bool | None = False
    """Whether no backup has the current file as it is. None if that is not known."""
    time: datetime | None = None
    """When it was deleted, for a file that comes back, or else modified."""
    files: int = 1


@dataclass
class Summary:
    """It counts all files, and names the first of each group except the same."""

    counts: dict[Placement, Counter[Group]] = field(default_factory=dict)
    unsaved: Counter[Group] = field(default_factory=Counter)
    _totals: Counter[Group] = field(default_factory=Counter)
    _named: dict[tuple[Group, bool], list[NamedFile]] = field(default_factory=dict)

    def count(self, placement: Placement, group: Group, files: int = 1) -> None:
        self.counts.setdefault(placement, Counter())[group] += files
        self._totals[group] += files

    def add(self, file: NamedFile) -> None:
        self.count(file.placement, file.group, file.files)
        is_unsaved = bool(file.is_unsaved)
        self.unsaved[file.group] += is_unsaved
        if self.has_room(file.group, is_unsaved):
            self._named.setdefault((file.group, is_unsaved), []).append(file)

    def has_room(self, group: Group, is_unsaved: bool = False) -> bool:
        return len(self._named.get((group, is_unsaved), ())) < MAX_NAMED

    def include(self, other: "Summary") -> None:
        """For a summary of other groups."""
        for placement, counts in other.counts.items():
            self.counts.setdefault(placement, Counter()).update(counts)
        self._totals.update(other._totals)
        self.unsaved.update(other.unsaved)
        self._named.update(other._named)

    def totals(self) -> Counter[Group]:
        return +self._totals

    def named(self, group: Group) -> list[NamedFile]:
        """Those that are in no backup come first."""
        found = (*self._named.get((group, True), ()), *self._named.get((group, False), ()))
        return sorted(found, key=lambda file: (not file.is_unsaved, file.path))[:MAX_NAMED]


@frozen
class RestorePreview:
    """Judged by size and times. The restore itself compares contents."""

    placements: tuple[Placement, ...]
    files: int
    size: int
    summary: Summary
    space_needed: int
    space_free: int
    missing: tuple[FileNote, ...]
    absent_mounts: tuple[bytes, ...] = ()
    """Mount points with nothing mounted, which the restore would write into and so skips."""
    remarks: tuple[FileNote, ...] = ()
    unwritable: tuple[bytes, ...] = ()
    """The outermost folders that need writing, and that this account cannot write to."""
    defaults: tuple[bytes, ...] = ()
    """The files that differ, and are still as a new account has them."""
    busy_keyring: bool = False
    """Whether a keyring that is in use differs. It is never replaced."""
    can_replace: bool = False
    """Whether a current file may differ, even if the stored one was put beside it earlier."""

    @property
    def fits(self) -> bool:
        return self.space_needed <= self.space_free

    def needs_a_look(self, request: RestoreRequest) -> bool:
        """Whether to show the preview: something is in the way, or a pick grew to a unit."""
        is_wider = not {each.path for each in self.placements} <= {p.path for p in request.picks}
        return bool(is_wider or self.absent_mounts or self.unwritable)


@frozen
class Undoable:
    """The last restore that changed anything."""

    number: int
    plan_id: str
    repository_id: str
    time: datetime
    targets: tuple[bytes, ...] = field(default=(), compare=False)
    """The first few. Empty while the password is not at hand."""
    picks: int = field(default=0, compare=False)


@frozen
class RestoreResult:
    details: RunDetails
    paths: tuple[bytes, ...]
    """Where the picked files and folders are now."""
    undoable: Undoable | None = None

"""What to bring back, where to, and how it went."""

from dataclasses import dataclass
from enum import StrEnum

from app.domain.backup import Backup
from app.domain.run import FileNote, RunDetails


class Existing(StrEnum):
    """What to do if a different file has the name. An identical file is never rewritten."""

    KEEP_BOTH = "keep-both"
    REPLACE = "replace"
    SKIP = "skip"


@dataclass(frozen=True)
class Pick:
    backup: Backup
    path: bytes | None = None
    """None picks every source of the backup."""


@dataclass(frozen=True)
class RestoreRequest:
    picks: tuple[Pick, ...]
    target: bytes | None
    """None restores in place."""
    existing: Existing = Existing.KEEP_BOTH
    without_disk: bool = False
    """Also writes into mount points whose disk or vault is not there."""
    from_nearest: bool = False
    """Take unchanged files from a faster destination, where there is one."""


@dataclass(frozen=True)
class Placement:
    backup_id: str
    path: bytes
    target: bytes
    base: bytes | None = None
    """For a restore in place into another home folder: how far symbolic links are followed."""
    older: tuple[tuple[str, bytes], ...] = ()
    """Paths below it that this backup has no sound copy of, as (older backup's id, path)."""


@dataclass(frozen=True)
class RestorePreview:
    """Judged by size and modification time. The restore itself compares contents."""

    placements: tuple[Placement, ...]
    files: int
    size: int
    unchanged: int
    different: int
    newer: int
    """Of the different files, those that are newer on disk."""
    space_needed: int
    space_free: int
    missing: tuple[FileNote, ...]
    absent_mounts: tuple[bytes, ...] = ()
    """Mount points with nothing mounted, which the restore would write into and so skips."""
    remarks: tuple[FileNote, ...] = ()

    @property
    def fits(self) -> bool:
        return self.space_needed <= self.space_free

    def needs_a_look(self, request: RestoreRequest) -> bool:
        """Whether to show the preview: a mount is absent, or a pick grew to an atomic folder."""
        is_wider = not {each.path for each in self.placements} <= {p.path for p in request.picks}
        return bool(is_wider or self.absent_mounts)


@dataclass(frozen=True)
class RestoreResult:
    details: RunDetails
    paths: tuple[bytes, ...]
    """Where the picked files and folders are now."""

"""One plan at one destination, once, and how it ended."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from app.errors import Problem


class RunKind(StrEnum):
    BACKUP = "backup"
    RESTORE = "restore"
    PRUNE = "prune"
    ERASE = "erase"
    CHECK = "check"
    REPAIR = "repair"


class Outcome(StrEnum):
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    INCOMPLETE = "incomplete"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"
    FAILED = "failed"


class NoteKind(StrEnum):
    SKIPPED = "skipped"
    SOURCE_MISSING = "source-missing"
    CHANGED_WHILE_READ = "changed-while-read"
    MOUNT_LEFT_OUT = "mount-left-out"

    NOT_RESTORED = "not-restored"
    DAMAGED = "damaged"
    NOT_IN_BACKUP = "not-in-backup"
    """Its detail names the last backup that holds the path, if there is one."""
    UNSAFE_PATH = "unsafe-path"
    KEPT_BOTH = "kept-both"
    """Its path is the name that the restored copy got."""
    EXISTING_SKIPPED = "existing-skipped"
    PROTECTED = "protected"
    """Live state of Haypile or Borg, which a restore leaves alone."""
    OWNER_NOT_SET = "owner-not-set"
    ATTRIBUTES_NOT_SET = "attributes-not-set"

    STILL_HELD = "still-held"
    """After an erasure. Its path is a file's, an archive's name, or the destination."""

    ZEROED = "zeroed"
    DIFFERENT = "different"
    LIST_DAMAGED = "list-damaged"
    """Its path is a backup's name."""

    @property
    def is_shortfall(self) -> bool:
        """Whether the run did less than was asked."""
        return self in {
            NoteKind.SKIPPED,
            NoteKind.SOURCE_MISSING,
            NoteKind.NOT_RESTORED,
            NoteKind.DAMAGED,
            NoteKind.NOT_IN_BACKUP,
            NoteKind.UNSAFE_PATH,
        }


@dataclass(frozen=True, slots=True)
class FileNote:
    kind: NoteKind
    path: bytes
    detail: str = ""


class Limit(StrEnum):
    """What kept a backup from being faster."""

    SCANNING = "scanning"
    SOURCE = "source"
    PROCESSOR = "processor"
    DESTINATION = "destination"


@dataclass(frozen=True)
class Timing:
    """Seconds that add up to the backup's own time, without pauses and waiting for a lock."""

    scanning: float
    reading: float
    writing: float
    limit: Limit
    writer_share: float
    """Of all processor time, the part that more cores cannot spread."""


@dataclass(frozen=True)
class Totals:
    files: int = 0
    size: int = 0
    files_read: int = 0
    """For a restore, the files written."""
    added: int = 0
    """Bytes by which the destination grew. Negative after pruning."""
    backups_removed: int = 0
    stored: int = 0
    """Bytes that all backups at the destination take after a backup."""
    timing: Timing | None = None


@dataclass(frozen=True)
class Run:
    id: int
    plan_id: str
    repository_id: str
    kind: RunKind
    started: datetime
    finished: datetime | None
    outcome: Outcome
    scheduled: bool = False
    backup_name: str | None = None
    totals: Totals = Totals()
    shortfalls: int = 0
    missing_sources: int = 0
    problem: Problem | None = None

    @property
    def counts_as_backup(self) -> bool:
        """Skipped files leave a warning; a missing source means there is no backup."""
        return (
            self.kind is RunKind.BACKUP
            and self.outcome in (Outcome.SUCCEEDED, Outcome.INCOMPLETE)
            and not self.missing_sources
        )


@dataclass(frozen=True)
class RunDetails:
    run: Run
    notes: tuple[FileNote, ...] = ()
    log: str = ""


@dataclass(frozen=True)
class BackupOptions:
    reread: bool = False
    stock_borg: bool = False
    scheduled: bool = False
    """Runs at low priority, never opens the keyring's dialog, and rereads a share of files."""
    shows_progress: bool = True
    """Otherwise the second walk, which only gives the progress its total, is spared."""

"""A run is one operation of one plan at one destination: its options, outcome and notes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from app.domain.errors import Problem, Reason, is_denial
from app.domain.values import frozen

MOST_PICKS_NAMED = 100
"""A restore of more has no names in the history. One extra pick is stored, to tell that."""


class RunKind(StrEnum):
    BACKUP = "backup"
    RESTORE = "restore"
    UNDO = "undo"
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
    INCONSISTENT = "inconsistent"
    """A database or atomic folder that kept changing, so that no consistent copy was read."""
    MOUNT_LEFT_OUT = "mount-left-out"
    MOUNT_UNDECIDED = "mount-undecided"
    """A share or a vault inside a source, which the user has neither added nor excluded."""
    MOUNT_ABSENT = "mount-absent"

    PICKED = "picked"
    """What a restore was asked for. It is stored apart from the run's other notes."""
    NOT_RESTORED = "not-restored"
    NAME_REFUSED = "name-refused"
    """The target's file system does not allow the name."""
    DAMAGED = "damaged"
    NOT_IN_BACKUP = "not-in-backup"
    """Its detail names the last backup that holds the path, if there is one."""
    UNSAFE_PATH = "unsafe-path"
    KEPT_BOTH = "kept-both"
    """Its path is the name that the restored copy got."""
    EXISTING_SKIPPED = "existing-skipped"
    PROTECTED = "protected"
    """Live state of Haypile or Borg, which a restore leaves alone."""
    FROM_OLDER_BACKUP = "from-older-backup"
    """The chosen backup has no sound copy. Its detail names the backup that had one."""
    NEEDS_DISK = "needs-disk"
    """Its path is a mount point at which nothing is mounted."""
    IN_USE = "in-use"
    """Not replaced, because a program has it open. The restored copy is beside it."""
    REPLACED_KEPT = "replaced-kept"
    """No trash was available. Its path is the new name of the file that was replaced."""
    MADE_PRIVATE = "made-private"
    """A folder's mode was tightened, since it gave others more access than in the backup."""
    LINK_NOT_MADE = "link-not-made"
    """A hard link came back as a copy."""
    OWNER_NOT_SET = "owner-not-set"
    ATTRIBUTES_NOT_SET = "attributes-not-set"
    MAYBE_EXCLUDED = "maybe-excluded"
    """Not in the backup, but not known to have been added since, so it stays."""
    HOLDS_EXCLUDED = "holds-excluded"
    """An atomic folder that is not replaced. The restored copy is beside it."""
    LEFT_OPEN = "left-open"
    """Not moved, because a program is using it."""
    NOT_TRASHED = "not-trashed"

    CHANGED_SINCE = "changed-since"
    """Changed or added after the restore, so undoing leaves it."""
    NOT_PUT_BACK = "not-put-back"
    """What the restore moved away stays there, since its place was changed afterwards."""
    GONE_FROM_TRASH = "gone-from-trash"
    DISK_ABSENT = "disk-absent"
    NOT_UNDONE = "not-undone"

    STILL_HELD = "still-held"
    """Erased data remains. Its path is a file's path, an archive's name, or the destination."""

    ZEROED = "zeroed"
    DIFFERENT = "different"
    LIST_DAMAGED = "list-damaged"
    """Its path is a backup's name."""

    NAMES_LOCKED = "names-locked"
    """Replaces the notes on stored files, which need the password. Its detail is their number."""

    @property
    def is_about_mount(self) -> bool:
        return self in (NoteKind.MOUNT_UNDECIDED, NoteKind.MOUNT_ABSENT)

    @property
    def is_shortfall(self) -> bool:
        """Whether the run did less than was asked."""
        return self in _SHORTFALLS


_SHORTFALLS = {
    NoteKind.SKIPPED,
    NoteKind.SOURCE_MISSING,
    NoteKind.INCONSISTENT,
    NoteKind.MOUNT_UNDECIDED,
    NoteKind.MOUNT_ABSENT,
    NoteKind.NEEDS_DISK,
    NoteKind.IN_USE,
    NoteKind.NOT_RESTORED,
    NoteKind.NAME_REFUSED,
    NoteKind.DAMAGED,
    NoteKind.NOT_IN_BACKUP,
    NoteKind.UNSAFE_PATH,
    NoteKind.MAYBE_EXCLUDED,
    NoteKind.HOLDS_EXCLUDED,
    NoteKind.LEFT_OPEN,
    NoteKind.NOT_TRASHED,
    NoteKind.CHANGED_SINCE,
    NoteKind.NOT_PUT_BACK,
    NoteKind.GONE_FROM_TRASH,
    NoteKind.DISK_ABSENT,
    NoteKind.NOT_UNDONE,
}


@dataclass(frozen=True, slots=True)
class FileNote:
    kind: NoteKind
    path: bytes
    detail: str = ""

    @property
    def is_unreadable(self) -> bool:
        """Whether it is about something that is there, and could not be read."""
        is_denied = self.kind is NoteKind.SOURCE_MISSING and is_denial(self.detail)
        return is_denied or self.kind is NoteKind.SKIPPED


_NAMING_NO_STORED_FILE = {
    NoteKind.SKIPPED,
    NoteKind.SOURCE_MISSING,
    NoteKind.MOUNT_LEFT_OUT,
    NoteKind.MOUNT_UNDECIDED,
    NoteKind.MOUNT_ABSENT,
    NoteKind.NEEDS_DISK,
    NoteKind.LIST_DAMAGED,
    NoteKind.NAMES_LOCKED,
}


def damaged_list_notes(backup_names: Iterable[str]) -> list[FileNote]:
    names = (name.encode(errors="surrogateescape") for name in backup_names)
    return [FileNote(NoteKind.LIST_DAMAGED, name) for name in names]


def split_notes(notes: Sequence[FileNote]) -> tuple[tuple[FileNote, ...], tuple[FileNote, ...]]:
    """The notes that may be stored unencrypted, with a placeholder, and the private ones."""
    public = tuple(note for note in notes if note.kind in _NAMING_NO_STORED_FILE)
    private = tuple(note for note in notes if note.kind not in _NAMING_NO_STORED_FILE)
    stand_in = FileNote(NoteKind.NAMES_LOCKED, b"", str(len(private)))
    return (*public, stand_in) if private else public, private


class Bottleneck(StrEnum):
    """What kept a backup from being faster."""

    SCANNING = "scanning"
    SOURCE = "source"
    PROCESSOR = "processor"
    DESTINATION = "destination"


@frozen
class Timing:
    """Seconds that add up to the backup's own time, without pauses and waiting for a lock."""

    scanning: float
    reading: float
    writing: float
    limit: Bottleneck
    writer_share: float
    """The main process's share of all processor time, which more cores cannot spread."""


@frozen
class Totals:
    files: int = 0
    size: int = 0
    files_read: int = 0
    """For a restore, the files written. For an undo, the items put back. For a check, the files
    compared with their source."""
    added: int = 0
    """Bytes by which the destination grew. Negative after pruning."""
    backups_removed: int = 0
    stored: int = 0
    """Bytes that all backups at the destination take after a backup."""
    timing: Timing | None = None
    trashed: int = 0
    """Files and folders that a restore replaced, and moved to the trash."""
    mounts: int = 0
    """How many of a backup's shortfalls are mounts inside a source."""
    free: int | None = None
    """Bytes that the destination had left after a backup, if it told."""
    begun: bool = False
    """Whether a backup that ended early had opened the destination, and was reading files."""
    unchanged: int = 0
    """Files that a restore found in place already."""
    removed: int = 0
    """Files that went to the trash: for a restore those added since, for an undo the restored."""
    reach: datetime | None = None
    """Set if backups were removed to make room: the time of the oldest one that stayed."""


@frozen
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
    def skipped(self) -> int:
        return self.shortfalls - self.totals.mounts

    @property
    def found_destination_full(self) -> bool:
        return self.problem is not None and self.problem.reason is Reason.DESTINATION_FULL

    @property
    def lost_its_destination(self) -> bool:
        """Whether its drive or folder went away while it ran."""
        is_absent = self.problem is not None and self.problem.reason is Reason.DESTINATION_ABSENT
        return is_absent and self.outcome is Outcome.INTERRUPTED

    @property
    def had_begun(self) -> bool:
        return self.totals.begun or self.lost_its_destination

    @property
    def was_skipped(self) -> bool:
        """Whether the command before it asked for that."""
        return self.problem is not None and self.problem.reason is Reason.COMMAND_SKIPPED

    @property
    def counts_as_backup(self) -> bool:
        """Skipped files leave a warning; a missing source means there is no backup."""
        return (
            self.kind is RunKind.BACKUP
            and self.outcome in (Outcome.SUCCEEDED, Outcome.INCOMPLETE)
            and not self.missing_sources
        )


@frozen
class RunDetails:
    run: Run
    notes: tuple[FileNote, ...] = ()
    log: str = ""


@frozen
class HistoryEntry:
    run: Run
    paths: tuple[bytes, ...] = ()
    """What a restore was asked for, or the first thing that a backup lacks."""


@frozen
class BackupOptions:
    reread: bool = False
    stock_borg: bool = False
    scheduled: bool = False
    """Runs at low priority, never opens the keyring's dialog, and rereads a share of files."""
    shows_progress: bool = True
    """If False, the second walk is skipped, which only gives the progress bar its total."""
    settling_seconds: float = 2.0
    """A file that changed this shortly before it was read is read again next time: a second
    change in the same tick of the file system's clock would not show."""

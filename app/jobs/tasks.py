"""The tasks that the engine can be given, and the messages and results that it sends back.

`app/engine/main.py` maps each task to its handler. `Check` and `RunTestRestore` take a pause as a
request to stop, since waiting with the lock would hold up backups.
"""

from dataclasses import field
from datetime import datetime
from enum import Enum, auto
from typing import TYPE_CHECKING, Generic, TypeVar

from app.catalog.database import DatabaseFile
from app.catalog.local_files import LocalFiles
from app.catalog.thumbnails import ThumbnailCache
from app.catalog.undo_record import UndoRecord
from app.desktop.folders import Folders
from app.domain.advice import CompressionAdvice
from app.domain.backup import Backup, DiskChanges
from app.domain.checks import CheckPosition
from app.domain.connection import RcloneRemote
from app.domain.damage import Damage
from app.domain.erase import Occurrences
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.keys import ExportedKey, ImportedKey
from app.domain.location import Inspection, Location
from app.domain.mass_change import MassChange, SourceLosses
from app.domain.origin import Origin
from app.domain.paths import is_within, parents, split
from app.domain.plan import Selection, Settings
from app.domain.repair import DataLoss
from app.domain.restore import Existing, Placement, Summary
from app.domain.run import BackupOptions, FileNote, Totals
from app.domain.storage import Holdings, Need
from app.domain.survey import Survey
from app.domain.values import frozen
from app.locations.on_disk import is_own_entry

if TYPE_CHECKING:  # Most tasks never need the libraries that it imports.
    from app.domain.archive import Comment

T_co = TypeVar("T_co", covariant=True)

CHECKPOINT_SECONDS = 300


class Control(Enum):
    PAUSE = auto()
    RESUME = auto()
    STOP = auto()


@frozen
class LogLine:
    text: str


@frozen
class TaskResult:
    result: object = None
    problem: Problem | None = None
    waits: bool = False
    """Whether the engine waits for one more task, or for None, and then sends another result."""


@frozen
class RepoSpec:
    """What the engine needs to open a repository."""

    location: Location
    id: str
    """Empty while the repository is still to be found or made."""
    has_key: bool
    folders: Folders
    password: str | None = field(repr=False)
    local_key: bytes | None = field(default=None, repr=False)
    """Encrypts the repository's local files. None if the repository's own key is unusable."""
    computer: str = ""
    """This computer's id, by which a cloud repository knows its writer."""
    takes_over: bool = False
    """Whether a backup may replace that writer."""

    @property
    def address(self) -> bytes:
        return self.location.address

    @property
    def local(self) -> LocalFiles:
        if self.has_key and not self.local_key:
            raise HaypileError(Reason.KEY_MISSING, self.address)
        return LocalFiles.of(self.folders, self.id, self.local_key)


@frozen
class SourceScope:
    """What decides which current files belong in a backup."""

    selection: Selection
    folders: Folders
    repositories: tuple[bytes, ...] = ()
    source_mounts: tuple[bytes, ...] = ()
    is_encrypted: bool = True
    """Whether the destination is. If not, a vault inside a source needs the user's consent."""


class Task(Generic[T_co]):
    """A request to the engine. The type parameter is the type of its result."""


@frozen
class RepositoryTask(Task[T_co]):
    repo: RepoSpec


@frozen
class LoadPassword(Task[str | None]):
    """Reads a password from the keyring, without opening the keyring's dialog."""

    repository_id: str


class DeriveLocalKey(RepositoryTask[bytes]):
    """The key of the catalog and the other local files."""


@frozen
class RepositorySummary:
    protects_with_password: bool
    plans: "dict[str, Comment | None]"
    """The newest archive's comment, by plan id. None where it cannot be read."""
    foreign_archives: int
    is_older_copy: bool


class ExamineRepository(RepositoryTask[RepositorySummary]):
    """Tests the password, and finds out whose archives the repository holds."""


class AcceptOlderCopy(RepositoryTask[None]):
    """Lets backups go on in a repository that is older than when it was last seen."""


class BreakForeignLock(RepositoryTask[None]):
    """Removes a lock that another computer seems to have abandoned."""


@frozen
class BackupResult:
    name: str
    totals: Totals
    notes: tuple[FileNote, ...]
    source_mounts: tuple[bytes, ...]
    healed: tuple[str, ...] = ()
    """The damaged chunks that this backup stored again."""


@frozen
class BackUp(RepositoryTask[BackupResult]):
    scope: SourceScope
    plan_id: str
    settings: Settings
    time: datetime
    options: BackupOptions
    rotation: int = 0
    """Counts the scheduled runs, to choose the share of files that this one rereads."""
    checkpoint_seconds: float = CHECKPOINT_SECONDS
    pinned: tuple[str, ...] = ()
    origin: Origin = field(default_factory=Origin)
    warning: MassChange | None = None
    damaged: tuple[str, ...] = ()
    """In hex: chunks that must be stored again before anything relies on them."""
    may_wait: bool = False
    """Whether the engine may keep the repository open, to take a DeleteBackups next."""


@frozen
class IndexArchives(RepositoryTask[None]):
    """Sends CatalogChanged after each archive, and may be stopped between any two."""

    series: tuple[str, ...]


@frozen
class RestoreReport:
    totals: Totals
    notes: tuple[FileNote, ...]
    paths: tuple[bytes, ...]
    problem: Problem | None


@frozen
class ProtectedPaths:
    """What no restore may write to. Symbolic links are resolved."""

    folders: frozenset[bytes] = frozenset()
    repositories: frozenset[bytes] = frozenset()
    """In these, only Borg's and our files are protected: the user may have saved others there."""

    def has(self, path: bytes) -> bool:
        folder, name = split(path)
        return path in self.folders or (folder in self.repositories and is_own_entry(name))

    def covers(self, path: bytes) -> bool:
        return any(map(self.has, (path, *parents(path))))

    def lies_in(self, folder: bytes) -> bool:
        return any(is_within(each, folder) for each in self.folders | self.repositories)


@frozen
class Restore(RepositoryTask[RestoreReport]):
    series: str
    placements: tuple[Placement, ...]
    target: bytes | None
    existing: Existing
    protected: ProtectedPaths = field(default_factory=ProtectedPaths)
    threads: int | None = None
    absent_mounts: tuple[bytes, ...] = ()
    """Nothing is written into these mount points."""
    nearer: RepoSpec | None = None
    """A faster repository. Files that are unchanged in its latest backup are read from there."""
    keeps_units_whole: bool = True
    exactly: bool = False
    replacing: frozenset[bytes] = frozenset()
    """Files that are replaced, whatever `existing` says."""
    record: UndoRecord | None = None


@frozen
class FindAdded(Task[Summary]):
    """What was added since the backups. It needs no destination."""

    catalog: DatabaseFile
    series: str
    placements: tuple[Placement, ...]
    target: bytes | None
    folders: Folders
    protected: ProtectedPaths


@frozen
class UndoRestore(Task[RestoreReport | None]):
    record: UndoRecord
    folders: Folders


@frozen
class ReadFile(RepositoryTask[bytes]):
    series: str
    backup_id: str
    path: bytes
    limit: int


StoredFile = tuple[str, bytes]
"""A backup's id and a path."""


@frozen
class MakeThumbnails(RepositoryTask[None]):
    """The engine keeps asking with `ThumbnailsMade`, until the answer is None."""

    series: str
    cache: ThumbnailCache


@frozen
class ThumbnailsMade:
    """Answered with at most `room` more StoredFiles."""

    jpegs: dict[StoredFile, bytes | None]
    room: int
    is_idle: bool


@frozen
class DeleteBackups(RepositoryTask[int]):
    """Its result is the number of bytes freed."""

    plan_id: str
    names: tuple[str, ...]
    """With none, it only frees the space of what was deleted before."""
    scheduled: bool = False
    is_short: bool = False
    """Whether the destination is known to be short of space. All that can be is then freed."""
    drops_checkpoints: bool = False
    """Also those that would have saved the next backup work."""
    compacts: bool = True


@frozen
class MeasureBackups(RepositoryTask[Holdings | None]):
    """Its result is None without backups, or if Borg's reference counts cannot be had."""

    series: str
    may_write: bool
    """Whether it may open the repository for writing, to renew those counts."""


@frozen
class EstimateBackup(RepositoryTask[Need | None]):
    scope: SourceScope
    plan_id: str
    compression: str
    may_write: bool
    room: int | None
    """The changes are read if they may take more than this."""
    known: Need | None
    """Saves reading them again, if they are about the same."""


@frozen
class CountLosses(RepositoryTask[list[SourceLosses]]):
    scope: SourceScope
    plan_id: str
    old: Backup
    new: Backup
    keeps_deleted_files: bool = False


@frozen
class RecordMassChange(RepositoryTask[None]):
    """Writes a mass-change warning into a backup's comment, or removes it."""

    plan_id: str
    name: str
    warning: MassChange | None
    pinned: tuple[str, ...]


@frozen
class MeasureSources(Task[Survey]):
    scope: SourceScope
    all_presets: bool


@frozen
class FindUnreadable(Task[list[FileNote]]):
    scope: SourceScope


@frozen
class AdviseCompression(Task[CompressionAdvice]):
    scope: SourceScope
    repo: RepoSpec | None
    """None if the destination is absent. It needs no password."""
    threads: int | None
    gentle: bool


@frozen
class CompareWithDisk(Task[DiskChanges]):
    scope: SourceScope
    catalog: DatabaseFile
    series: str
    backup_id: str | None
    limit: int | None


@frozen
class ServeMount(RepositoryTask[None]):
    """Sends its result once the backups are mounted, and keeps running until they are unmounted."""

    plan_id: str
    series: str
    folder: bytes
    detached: bool


@frozen
class RunBorg(RepositoryTask[int]):
    arguments: tuple[str, ...]


class ExportKey(RepositoryTask[ExportedKey]):
    """Takes no lock, so it need not wait for a backup."""


@frozen
class ImportKey(RepositoryTask[ImportedKey]):
    """The key is written under the repository's password or, if there is none, under its own."""

    key: bytes = field(repr=False)
    passwords: tuple[str, ...] = field(repr=False)
    """The passwords to try on the key."""


@frozen
class RebuildConfig(RepositoryTask[None]):
    """For a folder whose `config` is damaged. The repository's id may be unknown."""

    key: bytes = field(default=b"", repr=False)
    passwords: tuple[str, ...] = field(default=(), repr=False)


@frozen
class ChangePassword(RepositoryTask[None]):
    """Also succeeds if the repository has the new password already."""

    old: tuple[str, ...] = field(repr=False)
    new: str = field(repr=False)
    may_wait: bool
    """Whether to wait if another Borg has locked the repository."""


class FindRepository(RepositoryTask[Inspection]):
    """Finds the repository at a remote address, or the place for a new one."""


class ReserveRepository(RepositoryTask[Inspection]):
    """Makes a remote repository without a key or contents, so that its id is known."""


@frozen
class InitialiseRepository(RepositoryTask[Inspection]):
    """Makes a repository in a folder, or gives a reserved one its key."""

    segment_size: int | None = None


class TryWriting(RepositoryTask[None]):
    """Writes a small file at a cloud's address, reads it back, and removes it."""


class ListRemotes(Task[tuple[RcloneRemote, ...]]):
    """The remotes in the user's own configuration of rclone."""


@frozen
class Erase(RepositoryTask[Occurrences]):
    plan_id: str
    paths: tuple[bytes, ...]
    compression: str
    preview: bool = False


@frozen
class CheckProgress:
    """Also sent during the check, so that little work is lost if the drive is unplugged."""

    position: CheckPosition | None
    """None at the end of the round."""
    share: float
    seconds: float
    size: int


@frozen
class Downloaded:
    """Sent by a check of a cloud: this many more bytes count against its budget."""

    size: int


@frozen
class CheckReport:
    damage: Damage
    reached: CheckProgress | None
    was_stopped: bool


@frozen
class Check(RepositoryTask[CheckReport]):
    """Rereads the known damage, and then continues the round from `start`."""

    known: Damage
    start: CheckPosition | None
    """With None, only the known damage is reread."""
    seconds: float | None = None
    seconds_used: float = 0.0
    threads: int | None = None
    scheduled: bool = False
    allowance: int | None = None
    """How many bytes it may download."""


@frozen
class TestRestoreResult:
    backup_name: str = ""
    restored: int = 0
    compared: int = 0
    different: tuple[bytes, ...] = ()
    suspect_chunks: tuple[tuple[str, ...], ...] = ()
    """The chunks of each file that could not be restored because of damage."""


@frozen
class RunTestRestore(RepositoryTask[TestRestoreResult]):
    series: str
    scratch: bytes
    include: tuple[bytes, ...] = ()
    scheduled: bool = False
    allowance: int | None = None


@frozen
class ParityResult:
    size: int = 0
    proofread_to: int = -1
    damage: Damage = field(default_factory=Damage)
    """Damaged segments get no new parity. With any other damage, no parity is written at all."""


@frozen
class UpdateParity(RepositoryTask[ParityResult]):
    percent: int
    """0 removes the parity."""
    proofread_to: int = -1
    thorough: bool = False
    """Verify all of the existing parity, not just the next part."""


@frozen
class ParityRepairResult:
    files: int = 0
    lacks_par2: bool = False
    """A damaged segment has parity, but par2 is not installed."""


@frozen
class RepairFromParity(RepositoryTask[ParityRepairResult]):
    """Also repairs what needs no parity: the encryption counter, and a lost commit."""

    segments: tuple[int, ...]


@frozen
class RepairAssessment:
    loss: DataLoss
    from_source: int = 0
    from_others: int = 0
    can_heal: bool = False
    """Data was found that an earlier repair had replaced with zeros."""
    unsigned: tuple[str, ...] = ()
    unsearched: tuple[str, ...] = ()
    """Ids of other repositories that could not be read."""
    rebuilt: bool = False


@frozen
class RecoverChunks(RepositoryTask[RepairAssessment]):
    """Stores lost chunks again, from the source and from `others`. It removes nothing."""

    suspect_chunks: tuple[str, ...]
    others: tuple[RepoSpec, ...]


@frozen
class RebuildRepository(RepositoryTask[RepairAssessment]):
    """Runs Borg's own repair, but stops before discarding anything that is not `accepted`."""

    suspect_chunks: tuple[str, ...]
    others: tuple[RepoSpec, ...]
    accepted: DataLoss
    suspect_segments: tuple[int, ...] | None = None
    """A cloud's repair downloads only these. With None, the index is in doubt, and it takes all."""

"""What a child process is asked to do for a check, and what it sends back.

Both tasks take a pause as a request to stop: waiting with the lock would hold up backups.
"""

from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import TYPE_CHECKING, Generic, TypeVar

from app.catalog.database import DatabaseFile
from app.catalog.local_files import LocalFiles
from app.desktop.folders import Folders
from app.domain.advice import CompressionAdvice
from app.domain.backup import Backup, Comparison
from app.domain.checks import CheckPosition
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
from app.domain.restore import Existing, Placement
from app.domain.run import BackupOptions, FileNote, Totals
from app.domain.survey import Survey
from app.locations.on_disk import is_own_entry

if TYPE_CHECKING:  # Most children never need the libraries behind it.
    from app.domain.archive import Comment

T_co = TypeVar("T_co", covariant=True)

CHECKPOINT_SECONDS = 300


class Control(Enum):
    PAUSE = auto()
    RESUME = auto()
    STOP = auto()


@dataclass(frozen=True)
class LogLine:
    text: str


@dataclass(frozen=True)
class TaskResult:
    result: object = None
    problem: Problem | None = None


@dataclass(frozen=True)
class RepoSpec:
    """What the engine needs to open a repository."""

    location: Location
    id: str
    """Empty while the repository is still to be found or made."""
    has_key: bool
    folders: Folders
    password: str | None = field(repr=False)
    local_key: bytes | None = field(default=None, repr=False)
    """Encrypts what this computer keeps of the repository. Unknown if its own key is unusable."""

    @property
    def address(self) -> bytes:
        return self.location.address

    @property
    def local(self) -> LocalFiles:
        if self.has_key and not self.local_key:
            raise HaypileError(Reason.KEY_MISSING, self.address)
        return LocalFiles.of(self.folders, self.id, self.local_key)


@dataclass(frozen=True)
class SourceScope:
    """What decides which of today's files belong in a backup."""

    selection: Selection
    folders: Folders
    repositories: tuple[bytes, ...] = ()
    source_mounts: tuple[bytes, ...] = ()
    is_encrypted: bool = True
    """Of the destination. Otherwise a vault inside a source is not backed up unasked."""


class Task(Generic[T_co]):
    """The parameter is the type of its result."""


@dataclass(frozen=True)
class LoadPassword(Task[str | None]):
    """From the keyring, without its dialog."""

    repository_id: str


@dataclass(frozen=True)
class DeriveLocalKey(Task[bytes]):
    repo: RepoSpec


@dataclass(frozen=True)
class RepositorySummary:
    protects_with_password: bool
    plans: "dict[str, Comment | None]"
    """By id, from each plan's newest archive. None where its comment cannot be read."""
    foreign_archives: int


@dataclass(frozen=True)
class ExamineRepository(Task[RepositorySummary]):
    repo: RepoSpec


@dataclass(frozen=True)
class BackupResult:
    name: str
    totals: Totals
    notes: tuple[FileNote, ...]
    source_mounts: tuple[bytes, ...]
    healed: tuple[str, ...] = ()
    """The damaged chunks that it stored again."""


@dataclass(frozen=True)
class BackUp(Task[BackupResult]):
    repo: RepoSpec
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


@dataclass(frozen=True)
class IndexArchives(Task[None]):
    """Sends CatalogChanged after each archive, and may be stopped between any two."""

    repo: RepoSpec
    series: str


@dataclass(frozen=True)
class RestoreReport:
    totals: Totals
    notes: tuple[FileNote, ...]
    paths: tuple[bytes, ...]
    problem: Problem | None


@dataclass(frozen=True)
class ProtectedPaths:
    """What no restore may write to. Symbolic links are resolved."""

    folders: frozenset[bytes] = frozenset()
    repositories: frozenset[bytes] = frozenset()
    """Only their own entries: the user may have saved files beside them."""

    def has(self, path: bytes) -> bool:
        folder, name = split(path)
        return path in self.folders or (folder in self.repositories and is_own_entry(name))

    def covers(self, path: bytes) -> bool:
        return any(map(self.has, (path, *parents(path))))

    def lies_in(self, folder: bytes) -> bool:
        return any(is_within(each, folder) for each in self.folders | self.repositories)


@dataclass(frozen=True)
class Restore(Task[RestoreReport]):
    repo: RepoSpec
    series: str
    placements: tuple[Placement, ...]
    target: bytes | None
    existing: Existing
    protected: ProtectedPaths = field(default_factory=ProtectedPaths)
    threads: int | None = None
    absent_mounts: tuple[bytes, ...] = ()
    """Nothing is written into these."""
    nearer: RepoSpec | None = None
    """Its latest backup gives the files that it has unchanged."""
    keeps_units_whole: bool = True


@dataclass(frozen=True)
class ReadFile(Task[bytes]):
    repo: RepoSpec
    series: str
    backup_id: str
    path: bytes
    limit: int


@dataclass(frozen=True)
class DeleteBackups(Task[int]):
    """Its result is the number of bytes freed."""

    repo: RepoSpec
    plan_id: str
    names: tuple[str, ...]
    scheduled: bool = False


@dataclass(frozen=True)
class CountLosses(Task[list[SourceLosses]]):
    repo: RepoSpec
    scope: SourceScope
    plan_id: str
    old: Backup
    new: Backup
    keeps_deleted_files: bool = False


@dataclass(frozen=True)
class RecordWarning(Task[None]):
    """Writes a warning of mass change, or that there is none, into a backup's comment."""

    repo: RepoSpec
    plan_id: str
    name: str
    warning: MassChange | None
    pinned: tuple[str, ...]


@dataclass(frozen=True)
class MeasureSources(Task[Survey]):
    scope: SourceScope
    all_presets: bool


@dataclass(frozen=True)
class AdviseCompression(Task[CompressionAdvice]):
    scope: SourceScope
    repo: RepoSpec | None
    """None if the destination is absent. It needs no password."""
    threads: int | None
    gentle: bool


@dataclass(frozen=True)
class CompareWithDisk(Task[Comparison]):
    scope: SourceScope
    catalog: DatabaseFile
    series: str
    backup_id: str | None
    limit: int | None


@dataclass(frozen=True)
class ServeMount(Task[None]):
    """Reports that it finished once it is mounted, and then lives until it is unmounted."""

    repo: RepoSpec
    plan_id: str
    series: str
    folder: bytes
    detached: bool


@dataclass(frozen=True)
class RunBorg(Task[int]):
    repo: RepoSpec
    arguments: tuple[str, ...]


@dataclass(frozen=True)
class ExportKey(Task[ExportedKey]):
    repo: RepoSpec


@dataclass(frozen=True)
class ImportKey(Task[ImportedKey]):
    """The key is written under the repository's password, or with none under its own."""

    repo: RepoSpec
    key: bytes = field(repr=False)
    passwords: tuple[str, ...] = field(repr=False)
    """Those that may open it."""


@dataclass(frozen=True)
class ChangePassword(Task[None]):
    """Succeeds too where the repository has the new password already."""

    repo: RepoSpec
    old: tuple[str, ...] = field(repr=False)
    new: str = field(repr=False)
    may_wait: bool
    """Whether to wait for another Borg that has the repository."""


@dataclass(frozen=True)
class FindRepository(Task[Inspection]):
    """Finds the repository at a remote address, or the place for a new one."""

    repo: RepoSpec


@dataclass(frozen=True)
class ReserveRepository(Task[Inspection]):
    """Makes a remote repository without a key or contents, so that its id is known."""

    repo: RepoSpec


@dataclass(frozen=True)
class InitialiseRepository(Task[Inspection]):
    """Makes a repository in a folder, or gives a reserved one its key."""

    repo: RepoSpec


@dataclass(frozen=True)
class Erase(Task[Occurrences]):
    repo: RepoSpec
    plan_id: str
    paths: tuple[bytes, ...]
    compression: str
    preview: bool = False


@dataclass(frozen=True)
class CheckProgress:
    """Also sent along the way, so that a drive that is pulled costs little of the work."""

    position: CheckPosition | None
    """None at the end of the round."""
    share: float
    seconds: float
    size: int


@dataclass(frozen=True)
class CheckReport:
    damage: Damage
    reached: CheckProgress | None
    was_stopped: bool


@dataclass(frozen=True)
class Check(Task[CheckReport]):
    """Looks at the known damage again, then reads on."""

    repo: RepoSpec
    known: Damage
    start: CheckPosition | None
    """None reads no further."""
    seconds: float | None = None
    seconds_used: float = 0.0
    threads: int | None = None
    scheduled: bool = False


@dataclass(frozen=True)
class TestRestoreResult:
    backup_name: str = ""
    restored: int = 0
    compared: int = 0
    different: tuple[bytes, ...] = ()
    doubted: tuple[tuple[str, ...], ...] = ()
    """The chunks of each file that could not be restored because of damage."""


@dataclass(frozen=True)
class RunTestRestore(Task[TestRestoreResult]):
    repo: RepoSpec
    series: str
    scratch: bytes
    include: tuple[bytes, ...] = ()
    scheduled: bool = False


@dataclass(frozen=True)
class ParityResult:
    size: int = 0
    proofread_to: int = -1
    damage: Damage = field(default_factory=Damage)
    """Damaged segments get no new parity. With any other damage, nothing does."""


@dataclass(frozen=True)
class UpdateParity(Task[ParityResult]):
    repo: RepoSpec
    percent: int
    """0 removes the parity."""
    proofread_to: int = -1
    thorough: bool = False
    """Read all of the parity back, not just the next part."""


@dataclass(frozen=True)
class ParityRepairResult:
    files: int = 0
    lacks_par2: bool = False
    """There is parity for a damaged segment, and no program to use it."""


@dataclass(frozen=True)
class RepairFromParity(Task[ParityRepairResult]):
    """Also mends the few things that need no parity: the counter, and a lost commit."""

    repo: RepoSpec
    segments: tuple[int, ...]


@dataclass(frozen=True)
class RepairAssessment:
    loss: DataLoss
    from_source: int = 0
    from_others: int = 0
    can_heal: bool = False
    """Data is back that an earlier repair replaced with zeros."""
    unsigned: tuple[str, ...] = ()
    unasked: tuple[str, ...] = ()
    """Ids of other repositories that could not be read."""
    rebuilt: bool = False


@dataclass(frozen=True)
class RecoverChunks(Task[RepairAssessment]):
    """Stores lost chunks again, from the source and from `others`. It removes nothing."""

    repo: RepoSpec
    doubted: tuple[str, ...]
    others: tuple[RepoSpec, ...]


@dataclass(frozen=True)
class RebuildRepository(Task[RepairAssessment]):
    """Borg's own repair. It stops short of giving up anything that was not accepted."""

    repo: RepoSpec
    doubted: tuple[str, ...]
    others: tuple[RepoSpec, ...]
    accepted: DataLoss

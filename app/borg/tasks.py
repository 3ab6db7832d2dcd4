"""What a child process can be asked to do, and what it sends back.

These travel pickled over a private socket between two processes of the same program, which is
also how the password reaches the child.
"""

from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import TYPE_CHECKING, Generic, TypeVar

from app.borg.on_disk import is_own_entry
from app.catalog.database import DatabaseFile
from app.catalog.local_files import LocalFiles
from app.desktop.folders import Folders
from app.errors import HaypileError, Problem, Reason
from app.model.advice import Advice
from app.model.backup import Backup, Comparison
from app.model.mass_change import MassChange, SourceLosses
from app.model.origin import Origin
from app.model.paths import is_within, parents, split
from app.model.plan import Selection, Settings
from app.model.restore import Existing, Placement
from app.model.run import BackupOptions, FileNote, Totals
from app.model.server import Server
from app.model.survey import Survey

if TYPE_CHECKING:  # Most children never need the libraries behind it.
    from app.model.archive import Comment

T_co = TypeVar("T_co", covariant=True)

CHECKPOINT_SECONDS = 300


class Command(Enum):
    PAUSE = auto()
    RESUME = auto()
    STOP = auto()


@dataclass(frozen=True)
class LogLine:
    text: str


@dataclass(frozen=True)
class Finished:
    result: object = None
    problem: Problem | None = None


@dataclass(frozen=True)
class Repo:
    folder: bytes
    id: str
    has_key: bool
    folders: Folders
    password: str | None = field(repr=False)
    server: Server | None = None
    local_key: bytes | None = field(default=None, repr=False)
    """Encrypts what this computer keeps of the repository. Unknown if its own key is unusable."""

    @property
    def local(self) -> LocalFiles:
        if self.has_key and not self.local_key:
            raise HaypileError(Reason.KEY_MISSING, self.folder)
        return LocalFiles.of(self.folders, self.id, self.local_key)


@dataclass(frozen=True)
class Scope:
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
class CreateRepository(Task[None]):
    folder: bytes
    password: str | None = field(repr=False)
    folders: Folders


@dataclass(frozen=True)
class DeriveLocalKey(Task[bytes]):
    repo: Repo


@dataclass(frozen=True)
class Contents:
    protects_with_password: bool
    plans: "dict[str, Comment | None]"
    """By id, from each plan's newest archive. None where its comment cannot be read."""
    foreign_archives: int


@dataclass(frozen=True)
class Examine(Task[Contents]):
    repo: Repo


@dataclass(frozen=True)
class Stored:
    name: str
    totals: Totals
    notes: tuple[FileNote, ...]
    source_mounts: tuple[bytes, ...]
    healed: tuple[str, ...] = ()
    """The damaged chunks that it stored again."""


@dataclass(frozen=True)
class BackUp(Task[Stored]):
    repo: Repo
    scope: Scope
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
class Index(Task[None]):
    """Sends CatalogChanged after each archive, and may be stopped between any two."""

    repo: Repo
    series: str


@dataclass(frozen=True)
class Restored:
    totals: Totals
    notes: tuple[FileNote, ...]
    paths: tuple[bytes, ...]
    problem: Problem | None


@dataclass(frozen=True)
class Protected:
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
class Restore(Task[Restored]):
    repo: Repo
    series: str
    placements: tuple[Placement, ...]
    target: bytes | None
    existing: Existing
    protected: Protected = field(default_factory=Protected)
    threads: int | None = None
    absent_mounts: tuple[bytes, ...] = ()
    """Nothing is written into these."""
    nearer: Repo | None = None
    """Its latest backup gives the files that it has unchanged."""
    keeps_units_whole: bool = True


@dataclass(frozen=True)
class ReadFile(Task[bytes]):
    repo: Repo
    series: str
    backup_id: str
    path: bytes
    limit: int


@dataclass(frozen=True)
class DeleteBackups(Task[int]):
    """Its result is the number of bytes freed."""

    repo: Repo
    plan_id: str
    names: tuple[str, ...]
    scheduled: bool = False


@dataclass(frozen=True)
class CountLosses(Task[list[SourceLosses]]):
    repo: Repo
    scope: Scope
    plan_id: str
    old: Backup
    new: Backup
    keeps_deleted_files: bool = False


@dataclass(frozen=True)
class RecordWarning(Task[None]):
    """Writes a warning of mass change, or that there is none, into a backup's comment."""

    repo: Repo
    plan_id: str
    name: str
    warning: MassChange | None
    pinned: tuple[str, ...]


@dataclass(frozen=True)
class Measure(Task[Survey]):
    scope: Scope
    all_presets: bool


@dataclass(frozen=True)
class Advise(Task[Advice]):
    scope: Scope
    repo: Repo | None
    """None if the destination is absent. It needs no password."""
    threads: int | None
    gentle: bool


@dataclass(frozen=True)
class CompareWithDisk(Task[Comparison]):
    scope: Scope
    catalog: DatabaseFile
    series: str
    backup_id: str | None
    limit: int | None


@dataclass(frozen=True)
class ServeMount(Task[None]):
    """Reports that it finished once it is mounted, and then lives until it is unmounted."""

    repo: Repo
    plan_id: str
    series: str
    folder: bytes
    detached: bool


@dataclass(frozen=True)
class RunBorg(Task[int]):
    repo: Repo
    arguments: tuple[str, ...]

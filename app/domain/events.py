"""Jobs as the front ends see them, and the immutable events that both front ends listen to."""

from enum import StrEnum
from typing import Protocol, TypeVar

from app.domain.errors import Problem
from app.domain.run import Run, RunKind
from app.domain.values import frozen

T_co = TypeVar("T_co", covariant=True)


class JobKind(StrEnum):
    BACKUP = "backup"
    RESTORE = "restore"
    INDEX = "index"
    READ = "read"
    PRUNE = "prune"
    CHECK = "check"
    ERASE = "erase"
    PARITY = "parity"
    REPAIR = "repair"
    OTHER = "other"

    @property
    def is_run(self) -> bool:
        """Whether the history records it, and the front ends show its progress."""
        return self.value in set(RunKind)

    @property
    def writes(self) -> bool:
        """Whether it changes backups or the user's files, so that quitting should ask first."""
        return self.is_run and self is not JobKind.CHECK


class Phase(StrEnum):
    QUEUED = "queued"
    WAITING_FOR_LOCK = "waiting-for-lock"
    RECONNECTING = "reconnecting"
    PREPARING = "preparing"
    RUNNING_COMMAND = "running-command"
    INDEXING = "indexing"
    BACKING_UP = "backing-up"
    RESTORING = "restoring"
    UNDOING = "undoing"
    PRUNING = "pruning"
    SEARCHING = "searching"
    ERASING = "erasing"
    COMPACTING = "compacting"
    CHECKING_DATA = "checking-data"
    CHECKING_LISTS = "checking-lists"
    TRYING_RESTORE = "trying-restore"
    ADDING_PARITY = "adding-parity"
    USING_PARITY = "using-parity"
    FINDING_COPIES = "finding-copies"
    REBUILDING = "rebuilding"
    FINISHING = "finishing"


@frozen
class Progress:
    phase: Phase
    fraction: float | None = None
    files: int = 0
    bytes_done: int = 0
    bytes_total: int | None = None
    bytes_per_second: float | None = None
    seconds_left: float | None = None
    path: bytes = b""


@frozen
class Activity:
    """A snapshot of a job's state."""

    job_id: int
    kind: JobKind
    plan_id: str
    repository_id: str
    progress: Progress = Progress(Phase.QUEUED)
    paused: bool = False
    stopping: bool = False


class Job(Protocol[T_co]):
    """Queued or running work. Only `wait` blocks."""

    @property
    def activity(self) -> Activity: ...

    def pause(self) -> None: ...

    def resume(self) -> None: ...

    def stop(self) -> None:
        """Asks the job to stop cleanly. A second call kills it."""

    def interrupt(self) -> None:
        """Like a first `stop`, but the work is resumed later instead of being given up."""

    def wait(self, timeout: float | None = None) -> T_co:
        """Returns the result. Raises HaypileError if there is none, or TimeoutError."""


class Event:
    """The base of everything that listeners receive."""


@frozen
class JobChanged(Event):
    activity: Activity


@frozen
class JobEnded(Event):
    activity: Activity
    result: object = None
    problem: Problem | None = None
    """Set when there is no result. A run that failed is a result, and carries its own problem."""


@frozen
class PlansChanged(Event):
    """A plan was added, changed or removed."""


@frozen
class CatalogChanged(Event):
    repository_id: str


@frozen
class RoomMade(Event):
    """A backup that did not fit has had old ones removed, without asking."""

    run: Run


@frozen
class MountsChanged(Event):
    """Backups were mounted or unmounted."""


@frozen
class DrivesChanged(Event):
    """A drive was plugged in, unplugged, mounted or unmounted."""

    came_or_went: bool = True
    """False if a drive was only mounted or unmounted. Listeners must not mount it again then."""


@frozen
class TrayHostChanged(Event):
    """The desktop's tray may have started or ended."""

    status_notifier: bool

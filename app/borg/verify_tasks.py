"""What a child process is asked to do for a check, and what it sends back."""

from dataclasses import dataclass

from app.borg.tasks import Repo, Task
from app.model.damage import Damage
from app.model.proof import Position


@dataclass(frozen=True)
class Reached:
    """Sent along the way, so that a drive that is pulled costs little of the work."""

    position: Position | None
    """None at the end of the round."""
    share: float
    seconds: float
    size: int


@dataclass(frozen=True)
class Found:
    damage: Damage
    was_stopped: bool


@dataclass(frozen=True)
class Check(Task[Found]):
    """Looks at the known damage again, then reads on. It takes a pause as a request to stop."""

    repo: Repo
    known: Damage
    start: Position | None
    """None reads no further."""
    seconds: float | None = None
    seconds_used: float = 0.0
    threads: int | None = None
    scheduled: bool = False


@dataclass(frozen=True)
class Tried:
    backup_id: str = ""
    equal: int = 0
    different: tuple[bytes, ...] = ()
    doubted_chunks: tuple[str, ...] = ()
    """Those of the files that could not be restored because of damage."""


@dataclass(frozen=True)
class TryRestore(Task[Tried]):
    repo: Repo
    series: str
    include: tuple[bytes, ...] = ()
    scheduled: bool = False

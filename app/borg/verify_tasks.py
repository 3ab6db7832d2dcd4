"""What a child process is asked to do for a check, and what it sends back.

Both tasks take a pause as a request to stop: waiting with the lock would hold up backups.
"""

from dataclasses import dataclass

from app.borg.tasks import Repo, Task
from app.model.damage import Damage
from app.model.proof import Position


@dataclass(frozen=True)
class Reached:
    """Also sent along the way, so that a drive that is pulled costs little of the work."""

    position: Position | None
    """None at the end of the round."""
    share: float
    seconds: float
    size: int


@dataclass(frozen=True)
class Found:
    damage: Damage
    reached: Reached | None
    was_stopped: bool


@dataclass(frozen=True)
class Check(Task[Found]):
    """Looks at the known damage again, then reads on."""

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
    backup_name: str = ""
    restored: int = 0
    compared: int = 0
    different: tuple[bytes, ...] = ()
    doubted: tuple[tuple[str, ...], ...] = ()
    """The chunks of each file that could not be restored because of damage."""


@dataclass(frozen=True)
class TryRestore(Task[Tried]):
    repo: Repo
    series: str
    scratch: bytes
    include: tuple[bytes, ...] = ()
    scheduled: bool = False

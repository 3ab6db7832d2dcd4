"""Taking files out of every backup of a plan: what that finds, and what it leaves."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from app.errors import Problem
from app.model.plan import Destination

MAX_PATHS = 200


class Kinship(StrEnum):
    """How a file that stays is related to one that is erased."""

    HARD_LINK = "hard-link"
    COPY = "copy"
    PART = "part"


@dataclass(frozen=True)
class Twin:
    path: bytes
    kinship: Kinship


@dataclass(frozen=True)
class Traces:
    """Where the paths are in one repository."""

    stored_paths: tuple[bytes, ...] = ()
    """As they were asked for, and as a source that is a symbolic link has stored them."""
    backups: int = 0
    checkpoints: int = 0
    files: int = 0
    """The most that one backup holds."""
    size: int = 0
    twins: tuple[Twin, ...] = ()
    """In the plan's own backups. The first few of `twin_count`."""
    twin_count: int = 0
    other_archives: tuple[str, ...] = ()
    """Of other plans and other programs, with one of the paths or some of their contents."""
    unread_archives: tuple[str, ...] = ()
    append_only: bool = False
    in_settings: bool = False
    """The settings that are stored with a backup have the name, as a source or an exclusion."""

    @property
    def found(self) -> bool:
        return bool(self.backups or self.checkpoints)

    @property
    def leaves_something(self) -> bool:
        return bool(self.twins or self.other_archives or self.unread_archives or self.append_only)


@dataclass(frozen=True)
class EraseReport:
    """A preview or a result. With a problem, the traces are unknown."""

    destination: Destination
    traces: Traces = Traces()
    problem: Problem | None = None


@dataclass(frozen=True)
class PendingErase:
    """Recorded before the work starts, and removed once nothing is left to do."""

    plan_id: str
    repository_id: str
    paths: tuple[bytes, ...]
    tried: datetime | None = None

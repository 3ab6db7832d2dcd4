"""A plan: what is backed up, where to, and how."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from itertools import count

from app.domain.commands import Commands
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Reason
from app.domain.schedule import Retention, Schedule

MAX_NAME_LENGTH = 100
MAX_THREADS = 64
MAX_PARITY = 100
MAX_EXCLUSIONS = 10_000


class Preset(StrEnum):
    CACHES = "caches"
    TRASH = "trash"
    CACHEDIR_TAG = "cachedir-tag"
    NOBACKUP = "nobackup"
    BUILD_OUTPUT = "build-output"
    VIRTUAL_MACHINES = "virtual-machines"
    GAMES = "games"


@dataclass(frozen=True)
class Selection:
    """Which files a plan backs up. Every path is absolute."""

    sources: tuple[bytes, ...] = ()
    excluded_paths: tuple[bytes, ...] = ()
    """Literal paths of files and folders, never read as patterns."""
    patterns: tuple[str, ...] = ()
    presets: tuple[Preset, ...] = (Preset.CACHES, Preset.TRASH, Preset.CACHEDIR_TAG)
    max_file_size: int | None = None
    one_file_system: bool = False


class Role(StrEnum):
    ACTIVE = "active"
    RECOVERED = "recovered"
    """Recovered from a destination. It can only restore until the user makes it active."""
    FOREIGN = "foreign"
    """Shows the archives that other tools wrote, and neither prunes nor erases them."""


@dataclass(frozen=True)
class Settings:
    """The part of a plan that is stored with each of its backups. It holds no secret."""

    name: str
    selection: Selection = field(default_factory=Selection)
    schedule: Schedule = field(default_factory=Schedule)
    retention: Retention = field(default_factory=Retention)
    compression: str = "auto"
    threads: int | None = None
    gentle: bool = False
    """Use half the cores, at low priority."""
    stock_borg: bool = False
    commands: Commands = field(default_factory=Commands)
    checks: bool = True
    parity: int = 0
    """In percent of the stored data. It applies only to folders and drives."""


@dataclass(frozen=True)
class Plan:
    id: str
    created: datetime
    settings: Settings
    destinations: tuple[Destination, ...]
    role: Role = Role.ACTIVE
    paused_until: datetime | None = None
    pinned: tuple[str, ...] = ()
    """Names of backups that are never pruned."""
    source_mounts: tuple[bytes, ...] = ()
    """Mount points that the sources rely on, to tell an absent disk from an empty folder."""

    @property
    def name(self) -> str:
        return self.settings.name

    def require_active(self) -> None:
        if self.role is not Role.ACTIVE:
            raise HaypileError(Reason.PLAN_ONLY_RESTORES, subject=self.name)

    def has(self, repository_id: str | None) -> bool:
        return any(each.repository_id == repository_id for each in self.destinations)

    def refuse_duplicate(self, repository_id: str | None, address: bytes) -> None:
        """A copy has the original's id and key, and writing to both would reuse cipher counters."""
        if self.has(repository_id):
            raise HaypileError(Reason.DESTINATION_DUPLICATE, address)

    def changing(self, repository_id: str, change: Callable[[Destination], Destination]) -> "Plan":
        """Returns the plan with `change` applied to that destination, if the plan has it."""
        changed = (change(d) if d.repository_id == repository_id else d for d in self.destinations)
        return replace(self, destinations=tuple(changed))

    def at_or_all(self, repository_id: str | None) -> tuple[Destination, ...]:
        return (self.at(repository_id),) if repository_id else self.destinations

    def at(self, repository_id: str) -> Destination:
        for destination in self.destinations:
            if destination.repository_id == repository_id:
                return destination
        raise HaypileError(Reason.DESTINATION_UNKNOWN, subject=repository_id[:12])


def unused_name(wanted: str, plans: Iterable[Plan]) -> str:
    taken = {plan.name for plan in plans}
    names = (f"{wanted[: MAX_NAME_LENGTH - 5]} {n}" if n > 1 else wanted for n in count(1))
    return next(name for name in names if name not in taken)

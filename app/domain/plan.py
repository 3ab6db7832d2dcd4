"""A plan: what is backed up, where to, and how."""

from collections.abc import Callable, Iterable
from dataclasses import field, replace
from datetime import datetime
from enum import StrEnum
from itertools import count

from app.domain.borg_rules import BorgRoot
from app.domain.commands import Commands
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.schedule import DEFAULT_RETENTION, Retention, Schedule
from app.domain.values import frozen
from app.domain.wildcards import fixed_folder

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
    SNAPSHOTS = "snapshots"


@frozen
class Selection:
    """Which files a plan backs up. Every path is absolute."""

    sources: tuple[bytes, ...] = ()
    excluded_paths: tuple[bytes, ...] = ()
    """Literal paths of files and folders, never read as patterns."""
    patterns: tuple[str, ...] = ()
    presets: tuple[Preset, ...] = (
        Preset.CACHES,
        Preset.TRASH,
        Preset.SNAPSHOTS,
        Preset.CACHEDIR_TAG,
    )
    max_file_size: int | None = None
    one_file_system: bool = False
    wildcards: tuple[bytes, ...] = ()
    """Those of the sources that each run expands. All others are literal, whatever they hold."""
    borg_rules: tuple[str, ...] = ()
    """Imported rules that our exclusions cannot express, in their order."""
    borg_roots: tuple[BorgRoot, ...] = ()

    def top_of(self, source: bytes) -> bytes:
        """The path that holds everything that the source stands for."""
        return fixed_folder(source) if source in self.wildcards else source

    @property
    def exclusion_count(self) -> int:
        return len(self.patterns) + len(self.excluded_paths) + len(self.borg_rules)

    @property
    def tops(self) -> tuple[bytes, ...]:
        return tuple(map(self.top_of, self.sources))


class Role(StrEnum):
    ACTIVE = "active"
    RECOVERED = "recovered"
    """Recovered from a destination. It can only restore until the user makes it active."""
    FOREIGN = "foreign"
    """Shows the archives that other tools wrote, and neither prunes nor erases them."""


@frozen
class Settings:
    """The part of a plan that is stored with each of its backups. It holds no secret."""

    name: str
    selection: Selection = field(default_factory=Selection)
    schedule: Schedule = field(default_factory=Schedule)
    retention: Retention = DEFAULT_RETENTION
    compression: str = "auto"
    threads: int | None = None
    gentle: bool = False
    """Use half the cores, at low priority."""
    stock_borg: bool = False
    commands: Commands = field(default_factory=Commands)
    checks: bool = True
    parity: int = 0
    """In percent of the stored data. It applies only to folders and drives."""
    uncovered: tuple[str, ...] = ()
    """Settings of the imported original whose data is not backed up. Until the user has accepted
    that, every backup is incomplete."""
    heartbeat: bool = False
    """Whether each run is reported to a monitor. Its address is a secret, and is kept apart."""
    frees_room: bool = False
    """Whether old backups are removed, whatever the rule says, when a backup does not fit."""

    @property
    def uncovered_problem(self) -> Problem | None:
        subject = ", ".join(self.uncovered)
        return Problem(Reason.IMPORT_UNANSWERED, subject=subject) if subject else None


@frozen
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

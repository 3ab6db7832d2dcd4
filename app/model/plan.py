"""A plan: what is backed up, where to, and how."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from app.errors import HaypileError, Reason
from app.model.commands import Commands
from app.model.schedule import Retention, Schedule
from app.model.server import Server

MAX_NAME_LENGTH = 100
MAX_THREADS = 64
MAX_PARITY = 100
MAX_EXCLUSIONS = 10_000
UNOPENED = "unopened-"
"""Starts the stand-in for a repository's id: then comes the id to expect, or a shorter digest."""
SUBFOLDER = b"Haypile"
"""Holds the repository, in a chosen folder that is not empty."""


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
    """Picked files and folders, never read as patterns."""
    patterns: tuple[str, ...] = ()
    presets: tuple[Preset, ...] = (Preset.CACHES, Preset.TRASH, Preset.CACHEDIR_TAG)
    max_file_size: int | None = None
    one_file_system: bool = False


class PasswordHome(StrEnum):
    KEYRING = "keyring"
    FILE = "file"
    """In clear, readable by the user alone. Only ever by informed choice."""
    NOWHERE = "nowhere"
    """Kept until Haypile quits."""


@dataclass(frozen=True)
class OnDrive:
    uuid: str
    label: str
    relative_path: bytes


@dataclass(frozen=True)
class Destination:
    repository_id: str
    folder: bytes
    """Where the repository was last found. With a drive, the drive decides. On a server, this
    is the address, and serves only to be shown."""
    encrypted: bool
    """Whether the repository has a key, and so a password."""
    password_home: PasswordHome = PasswordHome.KEYRING
    drive: OnDrive | None = None
    eject_after_backup: bool = False
    server: Server | None = None
    added: datetime | None = None
    """When it joined the plan, if later than the plan was made."""

    @property
    def is_unopened(self) -> bool:
        """Imported, and known by its address alone until its first backup."""
        return self.repository_id.startswith(UNOPENED)

    def accepts(self, repository_id: str) -> bool:
        expected = self.repository_id.removeprefix(UNOPENED)
        return repository_id == expected or (self.is_unopened and len(expected) < 64)

    @property
    def name(self) -> bytes:
        if self.server:
            return self.server.host.encode()
        if self.drive and self.drive.label:
            return self.drive.label.encode()
        parent, name = os.path.split(self.folder)
        # Our own subfolder's name says nothing about the place.
        return (os.path.basename(parent) if name == SUBFOLDER else name) or self.folder


class Role(StrEnum):
    ACTIVE = "active"
    RECOVERED = "recovered"
    """Read back from a destination. It only restores until the user makes it active."""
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
    """Half the cores, at low priority."""
    stock_borg: bool = False
    commands: Commands = field(default_factory=Commands)
    checks: bool = True
    parity: int = 0
    """In percent of the stored data, at folders and drives."""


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

    def refuse_twin(self, repository_id: str | None, folder: bytes) -> None:
        """A copy has the original's id and key, and writing to both would reuse cipher counters."""
        if self.has(repository_id):
            raise HaypileError(Reason.DESTINATION_DUPLICATE, folder)

    def changing(self, repository_id: str, change: Callable[[Destination], Destination]) -> "Plan":
        """With that destination changed, if it has it."""
        changed = (change(d) if d.repository_id == repository_id else d for d in self.destinations)
        return replace(self, destinations=tuple(changed))

    def at(self, repository_id: str) -> Destination:
        for destination in self.destinations:
            if destination.repository_id == repository_id:
                return destination
        raise HaypileError(Reason.DESTINATION_UNKNOWN, subject=repository_id[:12])

"""A repository's key outside the repository, and what is remembered about it."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from app.domain.destination import Destination, PasswordStorage
from app.domain.errors import Problem


@dataclass(frozen=True)
class KeyState:
    exported: datetime | None = None
    """When a key file was last saved, or a recovery sheet made."""
    export_outdated: bool = False
    """The password has changed since, and that export still opens with the old one."""
    pending: PasswordStorage | None = None
    """Where a new password waits that the repository has yet to get."""


@dataclass(frozen=True)
class ExportedKey:
    repository_id: str
    encrypted: bytes = field(repr=False)
    """It opens only with the password."""
    in_repository: bool
    """False where the only other copy is a file on this computer."""


@dataclass(frozen=True)
class ImportedKey:
    password: str = field(repr=False)
    """The one that opens the repository now."""
    written: bool
    """False where the key that was there is good."""


@dataclass(frozen=True)
class PasswordChange:
    destination: Destination
    problem: Problem | None
    """Why it still has its old password."""
    will_follow: bool
    """Whether the new password is stored, so that the destination gets it when it is next used."""
    shared_with: tuple[str, ...]
    """The names of the other plans that use this destination."""


class KeyringState(StrEnum):
    READY = "ready"
    LOCKED = "locked"
    ABSENT = "absent"

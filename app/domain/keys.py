"""Values about keys and passwords: exports, imports, password changes and the keyring."""

from dataclasses import field
from datetime import datetime
from enum import StrEnum

from app.domain.destination import Destination, PasswordStorage
from app.domain.errors import Problem, Reason
from app.domain.values import frozen


@frozen
class KeyState:
    exported: datetime | None = None
    """When a key file was last saved, or a recovery sheet made."""
    export_outdated: bool = False
    """The password has changed since, and that export still opens with the old one."""
    pending: PasswordStorage | None = None
    """Where a new password is kept until the repository has been changed to it."""
    password_given: datetime | None = None
    """When the user last gave the right password, which settles the runs that had a wrong one."""


@frozen
class ExportedKey:
    repository_id: str
    encrypted: bytes = field(repr=False)
    """The key, encrypted with the repository's password."""
    in_repository: bool
    """False in Borg's keyfile mode, where the key is stored only on this computer."""


@frozen
class ImportedKey:
    password: str = field(repr=False)
    """The password that opens the repository now."""
    written: bool
    """False if the existing key was sound, so that nothing was written."""


@frozen
class PasswordChange:
    destination: Destination
    problem: Problem | None
    """Why the destination still has its old password."""
    will_follow: bool
    """Whether the new password is stored, so that the destination gets it when it is next used."""
    shared_with: tuple[str, ...]
    """The names of the other plans that use this destination."""


KEYRING_REASONS = (
    Reason.KEYRING_ABSENT,
    Reason.KEYRING_NOT_STARTED,
    Reason.KEYRING_LOCKED,
    Reason.KEYRING_REFUSED,
    Reason.KEYRING_SILENT,
)
"""Every way in which the keyring fails to give or take a password."""


class KeyringState(StrEnum):
    READY = "ready"
    LOCKED = "locked"
    ABSENT = "absent"

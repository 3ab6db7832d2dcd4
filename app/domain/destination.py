"""A repository that a plan backs up to."""

import hashlib
import re
import unicodedata
from dataclasses import replace
from datetime import datetime
from enum import StrEnum

from app.domain.errors import HaypileError, Reason
from app.domain.location import DriveFolder, Location
from app.domain.schedule import Schedule
from app.domain.values import frozen

MIN_SEGMENT_SIZE, MAX_SEGMENT_SIZE = 100_000, 4 * 10**9

_REPOSITORY_ID = re.compile("[0-9a-f]{64}")
_UNOPENED = "unopened-"
_PLACEHOLDER_ID = re.compile(_UNOPENED + "([0-9a-f]{32}){1,2}")


def is_repository_id(text: str) -> bool:
    return _REPOSITORY_ID.fullmatch(text) is not None


def check_segment_size(size: int | None) -> None:
    if size is not None and not MIN_SEGMENT_SIZE <= size <= MAX_SEGMENT_SIZE:
        raise HaypileError(Reason.SEGMENT_SIZE_INVALID)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name.strip()).casefold()


class PasswordStorage(StrEnum):
    KEYRING = "keyring"
    FILE = "file"
    """In clear, readable by the user alone. Only ever by informed choice."""
    NOWHERE = "nowhere"
    """Kept only in memory, until Haypile quits."""


@frozen
class Destination:
    repository_id: str
    """Names its lock, its job queue and its local files. See `unopened` for the one exception."""
    location: Location
    encrypted: bool
    """Whether the repository has a key, and so a password."""
    password_storage: PasswordStorage = PasswordStorage.KEYRING
    eject_after_backup: bool = False
    added: datetime | None = None
    """When it joined the plan, if later than the plan was made."""
    nickname: str = ""
    """The name that the user gave it, if any."""
    schedule: Schedule | None = None
    """Its own, slower one. `due.schedule_at` says when that counts."""

    @classmethod
    def unopened(cls, location: Location, expected_id: str = "") -> "Destination":
        """An imported destination. Only its location is known until its first backup.

        Until then it has a placeholder id, made from the id to expect or else from the location.
        """
        drive = location.uuid if isinstance(location, DriveFolder) else None
        digest = hashlib.sha256(location.address + ascii(drive).encode()).hexdigest()[:32]
        placeholder = _UNOPENED + (expected_id if is_repository_id(expected_id) else digest)
        return cls(placeholder, location, True, PasswordStorage.NOWHERE)

    @property
    def is_unopened(self) -> bool:
        return _PLACEHOLDER_ID.fullmatch(self.repository_id) is not None

    def accepts(self, repository_id: str) -> bool:
        expected = self.repository_id.removeprefix(_UNOPENED)
        return repository_id == expected or (self.is_unopened and not is_repository_id(expected))

    @property
    def address(self) -> bytes:
        return self.location.address

    @property
    def name(self) -> bytes:
        return self.nickname.encode() or self.location.name

    @property
    def label(self) -> str:
        """What a message calls it. Empty where its address says it best."""
        return self.nickname or (self.drive.label if self.drive else "")

    def is_called(self, name: str) -> bool:
        """Whether the user gave it that name, however its case and accents are typed."""
        return bool(self.nickname) and _folded(self.nickname) == _folded(name)

    def with_choices_of(self, other: "Destination") -> "Destination":
        """Takes the other's name and schedule."""
        return replace(self, nickname=other.nickname, schedule=other.schedule)

    @property
    def drive(self) -> DriveFolder | None:
        """Its location, if that is on an external drive."""
        return self.location if isinstance(self.location, DriveFolder) else None

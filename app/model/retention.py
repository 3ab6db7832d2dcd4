"""Whether a backup stays, and why."""

from dataclasses import dataclass
from enum import StrEnum

from app.model.backup import Backup


class Keep(StrEnum):
    """Strongest first. The values are printed as JSON, so they never change."""

    PINNED = "pinned"
    OTHER_COMPUTER = "other-computer"
    NEWEST = "newest"
    JUST_MADE = "just-made"
    RECENT = "recent"
    LAST = "last"
    DAILY = "daily"
    WEEKLY = "weekly"
    MONTHLY = "monthly"
    OLDEST = "oldest"
    LAST_GOOD_COPY = "last-good-copy"
    DELETED_FILE = "deleted-file"
    SOURCE_MISSING = "source-missing"
    MASS_CHANGE = "mass-change"
    EVERYTHING = "everything"


@dataclass(frozen=True)
class Verdict:
    backup: Backup
    reasons: tuple[Keep, ...]
    """Strongest first, and empty for a backup that goes."""

    @property
    def stays(self) -> bool:
        return bool(self.reasons)

    @property
    def protected(self) -> bool:
        """Whether even deleting it by hand is refused."""
        return not {Keep.PINNED, Keep.NEWEST}.isdisjoint(self.reasons)

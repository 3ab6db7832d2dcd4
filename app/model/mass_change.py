"""An unusual share of a plan's files was destroyed between two backups."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Losses:
    deleted: int = 0
    """Or emptied, or overwritten with the same contents as many others."""
    scrambled: int = 0
    """Rewritten into noise, wholly or in part, under the same name or a longer one."""

    def __add__(self, other: "Losses") -> "Losses":
        return Losses(self.deleted + other.deleted, self.scrambled + other.scrambled)

    def __sub__(self, other: "Losses") -> "Losses":
        return Losses(
            max(self.deleted - other.deleted, 0), max(self.scrambled - other.scrambled, 0)
        )

    @property
    def total(self) -> int:
        return self.deleted + self.scrambled


@dataclass(frozen=True)
class SourceLosses:
    losses: Losses
    files: int
    """That the source had."""


@dataclass(frozen=True)
class MassChange:
    """A warning at one destination. It stands until the user answers it."""

    repository_id: str
    good: str
    """The name of the last backup before the change."""
    good_time: datetime
    changed: str
    """The name of the backup that found it."""
    changed_time: datetime
    losses: Losses
    pins: tuple[str, ...] = ()
    """The backups that were pinned for it, and not by the user."""

"""How far a repository's backups are proven. It is small, since every status reads it."""

from dataclasses import dataclass
from datetime import datetime

from app.errors import Problem, Reason, Remedy
from app.model.damage import Damage
from app.model.run import RunDetails

_NO_PASSWORD = (
    Reason.PASSWORD_NEEDED,
    Reason.PASSWORD_WRONG,
    Reason.PASSWORD_COMMAND_FAILED,
    Reason.KEYRING_LOCKED,
    Reason.KEYRING_ABSENT,
)


@dataclass(frozen=True, order=True)
class Position:
    """A place in a round of checks, which reads the stored data and then the archives.

    Borg only ever appends, and compaction moves data to the end, so nothing slips behind it.
    """

    archives: bool = False
    major: int = 0
    """A segment, on a server the start of a chunk's id, or an archive's time in microseconds."""
    minor: int = 0
    """An offset in the segment."""


@dataclass(frozen=True)
class Alarm:
    """Damage that needs attention, in figures."""

    since: datetime
    files: int = 0
    backups: int = 0
    needs_repair: bool = True
    """False if a test restore differed, and nothing else is wrong."""


@dataclass(frozen=True)
class Proof:
    checked: datetime | None = None
    """When a check last ran to its end, or to the end of its time."""
    restored: datetime | None = None
    """When a test restore last passed."""
    all_read: datetime | None = None
    """When the last round ended."""
    alarm: Alarm | None = None

    tried: datetime | None = None
    """When a check last ended, in whatever way."""
    problem: Problem | None = None
    """Why that one did not finish."""

    round_began: datetime | None = None
    position: Position = Position()
    share_read: float = 0.0
    seconds_spent: float = 0.0
    """On this round."""

    @property
    def failure(self) -> Problem | None:
        """Waiting helps by itself, and a backup already tells of a missing password."""
        reason = self.problem.reason if self.problem else None
        is_news = reason and reason.remedy is not Remedy.WAIT and reason not in _NO_PASSWORD
        return self.problem if is_news else None


@dataclass(frozen=True)
class Checked:
    """A check that has ended, and all that is known since."""

    details: RunDetails
    damage: Damage
    proof: Proof

"""When a destination is checked, and for how long.

- The first check comes an hour after the destination joined its plan, the next a day after the
  last. One that was cut short by something that passes is tried again after an hour.
- A round reads all the data, and should take four weeks. Each check gets its share of what is
  left, judged by the speed so far and by how rarely the destination is there.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from app.domain.damage import Damage, Harm
from app.domain.destination import Destination
from app.domain.due import pause_end
from app.domain.errors import Problem, Reason, Remedy
from app.domain.plan import Plan, Role
from app.domain.run import RunDetails

_NO_PASSWORD = (
    Reason.PASSWORD_NEEDED,
    Reason.PASSWORD_WRONG,
    Reason.PASSWORD_COMMAND_FAILED,
    Reason.KEYRING_LOCKED,
    Reason.KEYRING_ABSENT,
)


@dataclass(frozen=True, order=True)
class CheckPosition:
    """A place in a round of checks, which reads the stored data and then the archives.

    Borg only ever appends, and compaction moves data to the end, so nothing slips behind it.
    """

    archives: bool = False
    major: int = 0
    """A segment, on a server the start of a chunk's id, or an archive's time in microseconds."""
    minor: int = 0
    """An offset in the segment."""


@dataclass(frozen=True)
class DamageAlarm:
    """Damage that needs attention, in figures."""

    since: datetime
    files: int = 0
    backups: int = 0
    needs_repair: bool = True
    """False if a test restore differed, and nothing else is wrong."""


@dataclass(frozen=True)
class CheckState:
    checked: datetime | None = None
    """When a check last ran to its end, or to the end of its time."""
    restored: datetime | None = None
    """When a test restore last passed."""
    all_read: datetime | None = None
    """When the last round ended."""
    alarm: DamageAlarm | None = None

    tried: datetime | None = None
    """When a check last ended, in whatever way."""
    problem: Problem | None = None
    """Why that one did not finish."""

    round_began: datetime | None = None
    position: CheckPosition = CheckPosition()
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
class CheckResult:
    """A check that has ended, and all that is known since."""

    details: RunDetails
    damage: Damage
    check_state: CheckState


EVERY = timedelta(days=1)
SOON = timedelta(hours=1)
ROUND = timedelta(days=28)
SHORTEST, LONGEST = timedelta(minutes=1), timedelta(hours=1)
LONGEST_BEFORE_EJECT = timedelta(minutes=10)
"""Somebody is waiting to unplug it."""


def is_due(plan: Plan, destination: Destination, check_state: CheckState, now: datetime) -> bool:
    if plan.role is not Role.ACTIVE or not plan.settings.checks or pause_end(plan, now):
        return False
    may_pass = check_state.problem is not None and check_state.problem.reason.remedy is Remedy.WAIT
    pause = SOON if may_pass or check_state.tried is None else EVERY
    # A clock that was set back must not hold up checks until it has caught up.
    return abs(now - (check_state.tried or destination.added or plan.created)) >= pause


def budget(check_state: CheckState, destination: Destination, now: datetime) -> float:
    """In seconds."""
    longest = LONGEST_BEFORE_EJECT if destination.eject_after_backup else LONGEST
    if not (check_state.round_began and check_state.share_read):
        return SHORTEST.total_seconds()
    work = check_state.seconds_spent * (1 - check_state.share_read) / check_state.share_read
    gap = max(EVERY, abs(now - (check_state.checked or now)))
    checks_left = max(1, (check_state.round_began + ROUND - now) // gap + 1)
    return min(max(work / checks_left, SHORTEST.total_seconds()), longest.total_seconds())


def alarm_for(damage: Damage, earlier: DamageAlarm | None, now: datetime) -> DamageAlarm | None:
    """Zeros that a repair has left were agreed to, and nothing more can be done about them."""
    since = earlier.since if earlier else now
    if damage.needs_repair:
        holding = {n for each in damage.files if each.harm is Harm.DAMAGED for n in each.backups}
        unreadable = {backup.name for backup in damage.backups if backup.unreadable}
        files = len(damage.paths(Harm.DAMAGED))
        return DamageAlarm(since, files, len(holding if files else unreadable))
    different = damage.paths(Harm.DIFFERENT)
    return DamageAlarm(since, len(different), 1, needs_repair=False) if different else None

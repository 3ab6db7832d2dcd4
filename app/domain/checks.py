"""The state of a destination's checks, when the next one is due, and how long it may take.

The first check comes an hour after the destination joined its plan, and later ones daily. After a
temporary failure, the check is retried in an hour.

A *round* reads all the data over several checks, and should take four weeks. Each check gets a
share of what is left, based on the speed so far and on how rarely the destination is present.
"""

import calendar
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from app.domain.damage import Damage, Harm
from app.domain.destination import Destination
from app.domain.due import pause_end
from app.domain.errors import Problem, Reason, Remedy
from app.domain.keys import KEYRING_REASONS
from app.domain.plan import Plan, Role
from app.domain.run import RunDetails
from app.domain.values import frozen

_NO_PASSWORD = (Reason.PASSWORD_COMMAND_FAILED, *KEYRING_REASONS)


@dataclass(frozen=True, order=True)
class CheckPosition:
    """A position in a round of checks, which reads the stored data and then the archives.

    In a folder nothing slips behind it, since Borg only appends. On a server, a new chunk with a
    lower id waits for the next round.
    """

    archives: bool = False
    major: int = 0
    """A segment, on a server the start of a chunk's id, or an archive's time in microseconds."""
    minor: int = 0
    """An offset in the segment. On a server and among archives, 1 once `major` has been read."""


@frozen
class DamageAlarm:
    """A summary of damage that needs the user's attention."""

    since: datetime
    files: int = 0
    backups: int = 0
    needs_repair: bool = True
    """False if a test restore differed, and nothing else is wrong."""


@frozen
class CheckState:
    checked: datetime | None = None
    """When a check last ran to its end, or to the end of its time."""
    restored: datetime | None = None
    """When a test restore last passed."""
    all_read: datetime | None = None
    """When the last round ended."""
    alarm: DamageAlarm | None = None

    tried: datetime | None = None
    """When a check last ended, with or without success."""
    problem: Problem | None = None
    """Why the last check did not finish."""

    round_began: datetime | None = None
    position: CheckPosition = CheckPosition()
    share_read: float = 0.0
    seconds_spent: float = 0.0
    """In the current round."""

    month: str = ""
    downloaded: int = 0
    """By the checks of that month, which is written as 2026-03."""

    def downloaded_in(self, now: datetime) -> int:
        return self.downloaded if self.month == f"{now:%Y-%m}" else 0

    def having_downloaded(self, size: int, now: datetime) -> "CheckState":
        return replace(self, month=f"{now:%Y-%m}", downloaded=self.downloaded_in(now) + size)

    @property
    def failure(self) -> Problem | None:
        """The problem, unless it is temporary, or a missing password, which backups report."""
        if not self.problem or (reason := self.problem.reason).remedy is Remedy.WAIT:
            return None
        return None if reason.needs_password or reason in _NO_PASSWORD else self.problem


@frozen
class CheckResult:
    """A finished check, with the damage and the state that are known after it."""

    details: RunDetails
    damage: Damage
    check_state: CheckState


EVERY = timedelta(days=1)
SOON = timedelta(hours=1)
ROUND = timedelta(days=28)
SHORTEST, LONGEST = timedelta(minutes=1), timedelta(hours=1)
LONGEST_BEFORE_EJECT = timedelta(minutes=10)
"""Shorter, because the user is waiting to unplug the drive."""


def is_due(plan: Plan, destination: Destination, state: CheckState, now: datetime) -> bool:
    if plan.role is not Role.ACTIVE or not plan.settings.checks or pause_end(plan, now):
        return False
    if allowance(state, destination, now) == 0 and not state.alarm:
        return False
    may_pass = state.problem is not None and state.problem.reason.remedy is Remedy.WAIT
    pause = SOON if may_pass or state.tried is None else EVERY
    # A clock that was set back must not hold up checks until it has caught up.
    return abs(now - (state.tried or destination.added or plan.created)) >= pause


def budget(state: CheckState, destination: Destination, now: datetime) -> float:
    """How many seconds the next check may take."""
    longest = LONGEST_BEFORE_EJECT if destination.eject_after_backup else LONGEST
    if not (state.round_began and state.share_read):
        return SHORTEST.total_seconds()
    work = state.seconds_spent * (1 - state.share_read) / state.share_read
    gap = max(EVERY, abs(now - (state.checked or now)))
    checks_left = max(1, (state.round_began + ROUND - now) // gap + 1)
    return min(max(work / checks_left, SHORTEST.total_seconds()), longest.total_seconds())


def allowance(state: CheckState, destination: Destination, now: datetime) -> int | None:
    """How many bytes the next check may download: a day's share of what the month has left."""
    if (monthly := destination.location.check_budget) is None:
        return None
    days_left = calendar.monthrange(now.year, now.month)[1] - now.day + 1
    return max(0, monthly - state.downloaded_in(now)) // days_left


def ran_out_of_download(
    before: CheckState, after: CheckState, destination: Destination, now: datetime
) -> bool:
    """Whether a check that began at `now` ended because of its allowance, and not of its time."""
    if (allowed := allowance(before, destination, now)) is None:
        return False
    has_time_left = after.seconds_spent - before.seconds_spent < budget(before, destination, now)
    return not allowed or (after.round_began is not None and has_time_left)


def alarm_for(damage: Damage, earlier: DamageAlarm | None, now: datetime) -> DamageAlarm | None:
    """Files zeroed by a repair raise no alarm: the user agreed, and nothing more can be done."""
    since = earlier.since if earlier else now
    if damage.needs_repair:
        holding = {n for each in damage.files if each.harm is Harm.DAMAGED for n in each.backups}
        unreadable = {backup.name for backup in damage.backups if backup.unreadable}
        files = len(damage.paths(Harm.DAMAGED))
        return DamageAlarm(since, files, len(holding if files else unreadable))
    different = damage.paths(Harm.DIFFERENT)
    return DamageAlarm(since, len(different), 1, needs_repair=False) if different else None

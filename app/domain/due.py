"""When a backup is due, and what it then waits for. While it waits, no run starts or fails.

Every destination waits until it is present, and a share also waits for the network. Mains power and
an unmetered network are required only if the plan asks for them; only a share or a server waits for
that. Just after login, the keyring gets time to start.
"""

import calendar
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import count, takewhile

from app.domain.destination import Destination
from app.domain.errors import HaypileError, Problem, Reason, Remedy
from app.domain.plan import Plan, Role
from app.domain.run import Outcome, Run
from app.domain.schedule import Frequency, Schedule, StartConditions

MAX_HOURS = 24 * 366
LONGEST_PAUSE = timedelta(days=2)
FIRST_RETRY = timedelta(minutes=5)
LONGEST_RETRY = timedelta(hours=1)
RUNS_NEEDED = 10
"""This many recent runs are enough to reach the longest back-off."""

_PROMPT_RETRIES = 2
_CLOCK_JITTER = timedelta(minutes=2)
_MORNING = time(6, 0)
_HOUR = timedelta(hours=1)
_DAY = timedelta(days=1)
_WORDS = {
    "never": Frequency.NEVER,
    "day": Frequency.DAILY,
    "week": Frequency.WEEKLY,
    "month": Frequency.MONTHLY,
}
_HOURS_IN = {"h": 1, "d": 24, "w": 24 * 7}


def parse_every(text: str, base: Schedule) -> Schedule:
    """Parses hour, day, week, month, never, or a number with h, d or w, into a copy of `base`."""
    word = text.strip().lower()
    if word in _WORDS:
        return replace(base, frequency=_WORDS[word])
    match = re.fullmatch(r"([0-9]{1,6})([hdw])", "1h" if word == "hour" else word)
    hours = int(match[1]) * _HOURS_IN[match[2]] if match else 0
    if not 1 <= hours <= MAX_HOURS:
        raise HaypileError(Reason.SCHEDULE_INVALID, subject=text)
    return replace(base, frequency=Frequency.HOURS, hours=hours)


def check_schedule(schedule: Schedule) -> None:
    for value, lowest, highest in (
        (schedule.hours, 1, MAX_HOURS),
        (schedule.weekday, 0, 6),
        (schedule.day_of_month, 1, 31),
    ):
        if not lowest <= value <= highest:
            raise HaypileError(Reason.SCHEDULE_INVALID, subject=str(value))


def interval(schedule: Schedule) -> timedelta | None:
    """The longest regular time between two backups."""
    return {
        Frequency.HOURS: schedule.hours * _HOUR,
        Frequency.DAILY: _DAY,
        Frequency.WEEKLY: 7 * _DAY,
        Frequency.MONTHLY: 31 * _DAY,
    }.get(schedule.frequency)


def is_no_faster(schedule: Schedule, than: Schedule) -> bool:
    return (interval(schedule) or timedelta.max) >= (interval(than) or timedelta.max)


def own_schedule(plan: Plan, destination: Destination) -> Schedule | None:
    """The destination's schedule, unless it is faster than the plan's, and so has no effect."""
    own = destination.schedule
    return own if own and is_no_faster(own, plan.settings.schedule) else None


def schedule_at(plan: Plan, destination: Destination) -> Schedule:
    """When backups there are due. What they wait for is always in the plan's schedule."""
    return own_schedule(plan, destination) or plan.settings.schedule


def tomorrow_morning(now: datetime, zone: tzinfo | None = None) -> datetime:
    """When "pause until tomorrow" ends."""
    return _moment(now.astimezone(zone).date() + _DAY, _MORNING, zone)


def pause_end(plan: Plan, now: datetime) -> datetime | None:
    """When the plan's pause ends, if it is paused. An end too far ahead is a clock error."""
    until = plan.paused_until
    return until if until and now < until <= now + LONGEST_PAUSE else None


def lies_in_future(when: datetime, now: datetime) -> bool:
    return when > now + _CLOCK_JITTER


def ended(run: Run) -> datetime:
    return run.finished or run.started


def is_temporary_failure(run: Run) -> bool:
    """Whether the run ended early for a temporary reason, which nobody has to fix."""
    return run.outcome is Outcome.INTERRUPTED or (
        run.outcome is Outcome.FAILED
        and run.problem is not None
        and run.problem.reason.remedy is Remedy.WAIT
    )


def next_run(
    plan: Plan,
    last_backup: Run | None,
    attempts: Sequence[Run],
    now: datetime,
    zone: tzinfo | None = None,
    at: Destination | None = None,
) -> datetime | None:
    """When to back up next: `now` if a backup is due, and never earlier.

    `attempts` are the latest finished backup runs, newest first.
    """
    schedule = schedule_at(plan, at) if at else plan.settings.schedule
    if plan.role is not Role.ACTIVE or schedule.frequency is Frequency.NEVER:
        return None
    due = _due(schedule, last_backup, attempts, now, zone)
    return max(due, pause_end(plan, now) or now)


def _due(
    schedule: Schedule,
    last_backup: Run | None,
    attempts: Sequence[Run],
    now: datetime,
    zone: tzinfo | None,
) -> datetime:
    regular = now
    if last_backup and not lies_in_future(last_backup.started, now):
        regular = _regular_after(schedule, last_backup.started, zone)
    failures = list(takewhile(lambda run: not run.counts_as_backup, attempts))
    if not failures:
        return regular
    last = ended(failures[0])
    if lies_in_future(last, now):
        return now
    if _ended_early(failures[0]):
        return last + _back_off(list(takewhile(_ended_early, failures)))
    later = min(_regular_after(schedule, last, zone), last + _DAY)
    return max(regular, later, last + _HOUR)


def _ended_early(run: Run) -> bool:
    return run.outcome in (Outcome.FAILED, Outcome.INTERRUPTED)


def _back_off(failures: Sequence[Run]) -> timedelta:
    # Trying by hand must not push the next automatic try further away.
    tries = sum(run.scheduled for run in failures)
    if is_temporary_failure(failures[0]):
        tries -= _PROMPT_RETRIES
        if tries <= 0:
            return timedelta()
    doublings = min(max(tries - 1, 0), RUNS_NEEDED)
    return min(FIRST_RETRY * (1 << doublings), LONGEST_RETRY)


def _regular_after(schedule: Schedule, last: datetime, zone: tzinfo | None) -> datetime:
    if schedule.frequency is Frequency.HOURS:
        # Whole minutes, so that start-up delays never add up, or make cron miss a run.
        return last.astimezone(UTC).replace(second=0, microsecond=0) + schedule.hours * _HOUR
    first = last.astimezone(zone).date()
    days = (first + offset * _DAY for offset in count())
    moments = (_moment(day, schedule.at, zone) for day in days if _runs_on(schedule, day))
    return next(moment for moment in moments if moment > last)


def _runs_on(schedule: Schedule, day: date) -> bool:
    if schedule.frequency is Frequency.WEEKLY:
        return day.weekday() == schedule.weekday
    if schedule.frequency is Frequency.MONTHLY:
        return day.day == min(schedule.day_of_month, calendar.monthrange(day.year, day.month)[1])
    return True


def _moment(day: date, at: time, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp(datetime.combine(day, at, zone).timestamp(), UTC)


def obstacle(
    schedule: Schedule, destination: Destination, conditions: StartConditions
) -> Problem | None:
    obstacles = {
        Reason.OFFLINE: conditions.remote and conditions.offline,
        Reason.DESTINATION_ABSENT: not conditions.present,
        Reason.ON_BATTERY: schedule.needs_mains and conditions.on_battery,
        Reason.METERED_NETWORK: schedule.needs_unmetered
        and conditions.metered
        and destination.location.may_use_network,
        Reason.KEYRING_NOT_STARTED: conditions.keyring_starting,
    }
    reason = next((reason for reason, applies in obstacles.items() if applies), None)
    return Problem(reason, destination.address, destination.label) if reason else None

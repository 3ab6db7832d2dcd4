"""One answer to "are my files safe?", from stored facts alone, so that it survives a restart.

The first of these that applies is the answer:

1. Work is under way, in this process or another. Or else a check has found damage, or a
   backup has found a mass change.
2. The plan only restores. Such a plan is never overdue.
3. The last attempt failed or lacked a source. A temporary problem is no failure.
4. A backup is overdue. Only the age of the last one decides, never the reason: two days longer
   than the destination's schedule allows, and at least three. With no schedule it is 30 days. A
   destination gets two weeks more while another one is up to date by the schedules of both.
   Drives with the same schedule are used in turn, so one that is away is never overdue while
   another is up to date.
5. Pruning, a check or a command failed, a destination is filling up, or files were skipped.
   Or a share inside a source is neither added nor excluded, or a disk inside one is overdue.
   Or an import lacks data that the original backed up, and the user has not answered.
6. The plan is paused, its latest backup was interrupted, it waits at every destination, or it has
   not run yet. None is a warning.
7. The files are safe.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import takewhile

from app.domain.destination import Destination
from app.domain.due import interval, is_temporary_failure, pause_end, schedule_at
from app.domain.errors import Problem, Reason
from app.domain.location import Space
from app.domain.plan import Plan, Role
from app.domain.run import Outcome, Run, RunKind
from app.domain.status import Cause, DestinationStatus, MissingMount, PlanStatus

FORECAST = timedelta(days=21)
"""A destination is filling up if it lacks room for as much as it grew in this period."""

_GRACE = timedelta(days=2)
_SHORTEST_ALLOWANCE = timedelta(days=3)
_ALLOWANCE_WITHOUT_SCHEDULE = timedelta(days=30)
_GRACE_IF_ANOTHER_IS_RECENT = timedelta(days=14)
_RESERVE_SHARE = 0.1
_LARGEST_RESERVE = 5 * 10**9
_WORK = {
    RunKind.BACKUP: Cause.BACKING_UP,
    RunKind.PRUNE: Cause.PRUNING,
    RunKind.RESTORE: Cause.RESTORING,
    RunKind.ERASE: Cause.ERASING,
    RunKind.REPAIR: Cause.REPAIRING,
}
_FAILURES = {
    Reason.SOURCE_MISSING: Cause.SOURCE_MISSING,
    Reason.OUTPUT_FAILED: Cause.OUTPUT_FAILED,
    Reason.COMMANDS_UNAPPROVED: Cause.COMMANDS_UNAPPROVED,
}


def standing_problem(attempts: Sequence[Run]) -> Problem | None:
    """The problem that the user has to fix, if any, given the finished runs, newest first.

    A run that ended early shows that an earlier failure is over only if it had begun.
    """
    got_further = False
    for run in attempts:
        if run.outcome is Outcome.CANCELLED or is_temporary_failure(run):
            got_further |= run.had_begun
            continue
        if run.outcome is Outcome.FAILED:
            return None if got_further else run.problem or Problem(Reason.UNEXPECTED)
        if run.problem and run.problem.reason is Reason.OUTPUT_FAILED:
            return run.problem
        return Problem(Reason.SOURCE_MISSING) if run.missing_sources else None
    return None


def unfinished_backup(attempts: Sequence[Run]) -> Run | None:
    """The latest that was cut short since the last backup, given the finished runs, newest first.

    One that the user stopped counts only after a failure, which must not turn into "all is well".
    """
    since = list(takewhile(lambda run: not run.counts_as_backup, attempts))
    if standing_problem(attempts) or all(run.outcome is Outcome.CANCELLED for run in since):
        return None
    return next((run for run in since if run.had_begun or run.outcome is Outcome.INTERRUPTED), None)


def is_filling_up(space: Space, changes: Sequence[int]) -> bool:
    """`changes` are the bytes that each run of the last `FORECAST` added or freed."""
    # The largest is left out: a first backup or a one-off import is no trend.
    trend = sum(changes) - max(changes, default=0)
    return space.free < max(min(space.total * _RESERVE_SHARE, _LARGEST_RESERVE), trend)


def is_rotated_out(each: DestinationStatus, among: Sequence[DestinationStatus]) -> bool:
    """Whether this is an absent drive, while another drive in the rotation is up to date."""
    return _is_away(each) and any(
        _take_turns(each.destination, other.destination)
        and other.last_backup
        and not other.overdue
        and (
            other.present or other.last_backup.id > (each.last_backup.id if each.last_backup else 0)
        )
        for other in among
    )


def _take_turns(one: Destination, other: Destination) -> bool:
    """An hourly drive cannot stand in for a monthly one that is kept elsewhere, or the reverse."""
    paces = {each.schedule and interval(each.schedule) for each in (one, other)}
    return bool(one.drive and other.drive) and len(paces) == 1


def _is_away(each: DestinationStatus) -> bool:
    return bool(each.destination.drive) and not each.present


def assess(plan: Plan, destinations: Sequence[DestinationStatus], now: datetime) -> PlanStatus:
    """Marks the destinations that are overdue, and derives the plan's status from them all."""
    marked = _mark_overdue(plan, destinations, now)
    backups = [each.last_backup for each in marked if each.last_backup]
    status = PlanStatus(
        plan,
        Cause.BACKED_UP,
        marked,
        last_backup=max(backups, key=lambda run: run.id, default=None),
        next_run=_next_run(marked),
        paused_until=pause_end(plan, now),
    )
    return (
        _work(status)
        or _damage(status)
        or (replace(status, cause=Cause.MASS_CHANGE) if status.mass_change else None)
        or _restores_only(status)
        or _trouble(status)
        or _without_trouble(status)
    )


def _mark_overdue(
    plan: Plan, destinations: Sequence[DestinationStatus], now: datetime
) -> tuple[DestinationStatus, ...]:
    if plan.role is not Role.ACTIVE:
        return tuple(destinations)

    def allowed(each: DestinationStatus) -> timedelta:
        if regular := interval(schedule_at(plan, each.destination)):
            return max(regular + _GRACE, _SHORTEST_ALLOWANCE)
        return _ALLOWANCE_WITHOUT_SCHEDULE

    def age(each: DestinationStatus) -> timedelta:
        # A last backup dated far in the future is as suspect as a very old one.
        return abs(now - each.last_backup_or_added(plan))

    def is_overdue(each: DestinationStatus) -> bool:
        recent = [
            other.destination
            for other in destinations
            if other.last_backup and age(other) <= min(allowed(other), allowed(each))
        ]
        limit = allowed(each) + _GRACE_IF_ANOTHER_IS_RECENT if recent else allowed(each)
        off_duty = _is_away(each) and any(_take_turns(each.destination, d) for d in recent)
        return age(each) > limit and not off_duty

    def marked_mounts(each: DestinationStatus) -> tuple[MissingMount, ...]:
        return tuple(
            replace(mount, overdue=abs(now - (mount.absent_since or now)) > allowed(each))
            for mount in each.mounts
        )

    return tuple(
        replace(each, overdue=is_overdue(each), mounts=marked_mounts(each)) for each in destinations
    )


def _next_run(destinations: Sequence[DestinationStatus]) -> datetime | None:
    """Ignores destinations that are waiting, unless all of them are."""
    able = [each for each in destinations if each.next_run and not each.waiting] or destinations
    return min((each.next_run for each in able if each.next_run), default=None)


def _work(status: PlanStatus) -> PlanStatus | None:
    for kind, cause in _WORK.items():
        for each in status.destinations:
            if each.working is kind:
                return replace(status, cause=cause, subject=each)
    return None


def _damage(status: PlanStatus) -> PlanStatus | None:
    each = next((each for each in status.destinations if each.check_state.alarm), None)
    return replace(status, cause=Cause.DAMAGED, subject=each) if each else None


def _restores_only(status: PlanStatus) -> PlanStatus | None:
    cause = {Role.FOREIGN: Cause.FOREIGN, Role.RECOVERED: Cause.RECOVERED}.get(status.plan.role)
    return replace(status, cause=cause) if cause else None


def _trouble(status: PlanStatus) -> PlanStatus | None:
    def first(applies: Callable[[DestinationStatus], object]) -> DestinationStatus | None:
        return next(filter(applies, freshest_first), None)

    def because(cause: Cause, subject: DestinationStatus, problem: Problem | None) -> PlanStatus:
        return replace(status, cause=cause, subject=subject, problem=problem)

    freshest_first = sorted(
        status.destinations, key=lambda each: -each.last_backup.id if each.last_backup else 0
    )
    if (each := first(lambda each: each.problem)) and each.problem:
        return because(_FAILURES.get(each.problem.reason, Cause.FAILED), each, each.problem)
    if each := first(lambda each: each.overdue):
        return because(Cause.OVERDUE, each, each.waiting)
    if each := first(lambda each: each.pruning_problem):
        return because(Cause.PRUNING_FAILED, each, each.pruning_problem)
    if each := first(lambda each: each.check_state.failure):
        return because(Cause.CHECK_FAILED, each, each.check_state.failure)
    if each := first(lambda each: each.command_problem):
        return because(Cause.COMMAND_FAILED, each, each.command_problem)
    if each := first(lambda each: each.filling_up):
        return because(Cause.FILLING_UP, each, None)
    return _left_out(status, freshest_first)


def _left_out(status: PlanStatus, freshest_first: list[DestinationStatus]) -> PlanStatus | None:
    if problem := status.plan.settings.uncovered_problem:
        return replace(status, cause=Cause.IMPORT_UNANSWERED, problem=problem)
    for mount in status.mounts:
        if mount.needs_an_answer:
            cause = Cause.MOUNT_ABSENT if mount.overdue else Cause.MOUNT_UNDECIDED
            return replace(status, cause=cause, subject=freshest_first[0])
    if status.skipped_files:
        return replace(status, cause=Cause.FILES_SKIPPED, subject=freshest_first[0])
    return None


def _without_trouble(status: PlanStatus) -> PlanStatus:
    if status.paused_until:
        return replace(status, cause=Cause.PAUSED)
    if (each := next(iter(status.interrupted), None)) and (run := each.unfinished):
        return replace(status, cause=Cause.INTERRUPTED, subject=each, problem=run.problem)
    if blocked := status.blocked:
        each = max(blocked, key=lambda each: each.present)
        return replace(status, cause=Cause.BLOCKED, subject=each, problem=each.waiting)
    if status.last_backup and any(each.checking for each in status.destinations):
        return replace(status, cause=Cause.CHECKING)
    return status if status.last_backup else replace(status, cause=Cause.NO_BACKUP_YET)

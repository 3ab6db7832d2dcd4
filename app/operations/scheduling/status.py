"""Gathers the facts for the health rule. It needs no password and starts no process."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from app.domain import health
from app.domain.destination import Destination
from app.domain.due import RUNS_NEEDED
from app.domain.errors import Problem, Reason
from app.domain.events import Activity, JobKind, Phase
from app.domain.location import Space
from app.domain.plan import Plan, Role
from app.domain.run import NoteKind, Outcome, Run, RunKind
from app.domain.status import DestinationStatus, Growth, PlanStatus
from app.operations.backup.missing_mounts import missing_mounts
from app.operations.plans.approvals import Approvals
from app.operations.plans.heartbeats import Heartbeats
from app.operations.scheduling.agenda import Agenda
from app.operations.shared.availability import Availability
from app.operations.shared.context import Context

_RUNS_A_DAY = 2 * 24
"""For an hourly plan, which has a backup and a pruning each hour."""


@dataclass
class Statuses:
    _context: Context
    _agenda: Agenda
    _approvals: Approvals
    _heartbeats: Heartbeats

    def __post_init__(self) -> None:
        self._runs, self._state = self._context.store.runs, self._context.store.state
        self._changes: dict[tuple[str, str], tuple[object, list[int]]] = {}

    def of(self, plan_id: str) -> PlanStatus:
        return self._status(self._context.store.plans.get(plan_id), self._agenda.running())

    def all(self) -> list[PlanStatus]:
        running = self._agenda.running()
        return [self._status(plan, running) for plan in self._context.store.plans.all()]

    def growth(self, plan: Plan, days: int = 30) -> Growth:
        """Daily growth at the destination that had the most backups in that time."""
        today = self._context.now().astimezone().date()
        span = [today - timedelta(days=age) for age in reversed(range(days))]
        runs = self._runs.recent(plan.id, days * _RUNS_A_DAY, kind=RunKind.BACKUP)
        runs = [run for run in runs if run.backup_name and _day(run) >= span[0]]
        counts = Counter(run.repository_id for run in runs)
        busiest = max((each.repository_id for each in plan.destinations), key=counts.__getitem__)
        added: Counter[date] = Counter()
        for run in runs:
            if run.repository_id == busiest:
                added[_day(run)] += max(run.totals.added, 0)
        return Growth(busiest, tuple((day, added[day]) for day in span))

    def _status(self, plan: Plan, running: Sequence[Run]) -> PlanStatus:
        now = self._context.now()
        activities = [job.activity for job in self._context.jobs.active(plan.id)]
        ours = {each.repository_id: each for each in reversed(activities) if each.kind.writes}
        working = {run.repository_id: run.kind for run in running if run.plan_id == plan.id}
        working |= {repository_id: _work(each) for repository_id, each in ours.items()}
        entries = [
            self._at(plan, destination, working.get(destination.repository_id), now)
            for destination in plan.destinations
        ]
        checking = {each.repository_id for each in activities if each.kind is JobKind.CHECK}
        entries = [
            replace(each, checking=each.destination.repository_id in checking) for each in entries
        ]
        status = replace(health.assess(plan, entries, now), heartbeat=self._heartbeats.status(plan))
        activity = ours.get(status.subject.destination.repository_id) if status.subject else None
        return replace(status, fraction=activity.progress.fraction) if activity else status

    def _at(
        self, plan: Plan, destination: Destination, working: RunKind | None, now: datetime
    ) -> DestinationStatus:
        entry = self._agenda.entry(plan, destination, now)
        is_due = entry.next_run == now and not working
        availability, obstacle = self._agenda.look(plan, destination, is_due)
        entry = replace(
            entry,
            present=availability.present,
            space=availability.space,
            working=working,
            check_state=self._state.check(destination.repository_id).get(),
            key=self._state.key(destination.repository_id).get(),
            mass_change=self._state.mass_change(plan.id, destination.repository_id).get(),
        )
        if plan.role is not Role.ACTIVE:
            return entry
        entry = replace(
            entry,
            problem=self._with_approvals(plan, entry.problem),
            mounts=missing_mounts(self._context, plan, entry.last_backup),
        )
        pruned = next(
            iter(self._runs.recent(plan.id, 1, destination.repository_id, RunKind.PRUNE)), None
        )
        pruned_since = pruned and (not entry.last_backup or pruned.id > entry.last_backup.id)
        if destination.location.is_remote:
            entry = replace(
                entry, space=_as_told(entry.last_backup, pruned if pruned_since else None)
            )
        problem = self._with_missing_source(plan, entry) or _lost_backups(entry, availability)
        pruning_problem = health.standing_problem([pruned]) if pruned and pruned_since else None
        is_full = problem and problem.reason is Reason.DESTINATION_FULL
        if is_full and pruning_problem and pruning_problem.reason is Reason.SERVER_FULL:
            problem, pruning_problem = pruning_problem, None  # "Free space" would lead nowhere.
        got_further = pruned and entry.unfinished and entry.unfinished.id > pruned.id
        is_told = problem and pruning_problem and problem.reason is pruning_problem.reason
        has_gone = (
            pruned
            and pruning_problem
            and self._agenda.has_gone(pruning_problem, pruned, destination)
        )
        if got_further or is_told or has_gone:
            pruning_problem = None
        return replace(
            entry,
            waiting=obstacle,
            stored=_stored(entry.last_backup, pruned if pruned_since else None),
            problem=problem,
            pruning_problem=pruning_problem,
            filling_up=self._is_filling_up(plan, entry, pruned, now),
        )

    def _with_approvals(self, plan: Plan, problem: Problem | None) -> Problem | None:
        """Unapproved commands are a problem before any backup is tried, and only until approved."""
        if self._approvals.unapproved(plan):
            return Problem(Reason.COMMANDS_UNAPPROVED, subject=plan.name)
        return None if problem and problem.reason is Reason.COMMANDS_UNAPPROVED else problem

    def _with_missing_source(self, plan: Plan, entry: DestinationStatus) -> Problem | None:
        """Adds the missing source's path to the problem, from the notes of the run."""
        if entry.problem is None or entry.problem != Problem(Reason.SOURCE_MISSING):
            return entry.problem
        runs = self._runs.recent(
            plan.id, RUNS_NEEDED, entry.destination.repository_id, RunKind.BACKUP
        )
        notes = (
            note for run in runs if run.missing_sources for note in self._runs.details(run.id).notes
        )
        note = next((note for note in notes if note.kind is NoteKind.SOURCE_MISSING), None)
        return replace(entry.problem, path=note.path, detail=note.detail) if note else entry.problem

    def _is_filling_up(
        self, plan: Plan, entry: DestinationStatus, pruned: Run | None, now: datetime
    ) -> bool:
        if entry.space is None:
            return False
        # Cached, since weeks of history are too much to read every minute.
        key = plan.id, entry.destination.repository_id
        stamp = entry.last_run, pruned, now.date()
        known_at, changes = self._changes.get(key, (None, []))
        if known_at != stamp:
            runs = self._runs.recent(plan.id, health.FORECAST.days * _RUNS_A_DAY, key[1])
            changes = [
                run.totals.added
                for run in runs
                if run.kind is not RunKind.RESTORE and now - run.started < health.FORECAST
            ]
            self._changes[key] = stamp, changes
        return health.is_filling_up(entry.space, changes)


def _as_told(backup: Run | None, pruned_since: Run | None) -> Space | None:
    """A server tells only what is free, so the rest of its disk is taken to be our backups."""
    if backup is None or backup.totals.free is None:
        return None
    freed = -pruned_since.totals.added if pruned_since else 0
    return Space(backup.totals.free + freed, backup.totals.free + backup.totals.stored)


def _stored(backup: Run | None, pruned_since: Run | None) -> int | None:
    if backup is None:
        return None
    return max(backup.totals.stored + (pruned_since.totals.added if pruned_since else 0), 0)


def _lost_backups(entry: DestinationStatus, availability: Availability) -> Problem | None:
    """A drive that is mounted but lacks its repository is a problem, not a reason to wait."""
    tried = entry.last_run is not None and entry.last_run.outcome is Outcome.FAILED
    is_lost = tried and availability.lacks_backups
    return Problem(Reason.NOT_A_REPOSITORY, entry.destination.address) if is_lost else None


def _work(activity: Activity) -> RunKind:
    if activity.kind is JobKind.ERASE:
        return RunKind.ERASE
    is_pruning = activity.progress.phase in (Phase.PRUNING, Phase.COMPACTING)
    return RunKind.PRUNE if is_pruning else RunKind(activity.kind)


def _day(run: Run) -> date:
    return run.started.astimezone().date()

"""Removing backups: by the plan's rule, or by hand. Always by name, and only the plan's own."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from app.catalog.deletions import Deletions
from app.desktop.presets import documents_of
from app.domain.deleted_files import is_full, keeps_deleted_files
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Problem, Reason, Remedy, ignoring
from app.domain.events import Job, JobKind
from app.domain.location import Server
from app.domain.plan import Plan, Role
from app.domain.retention import GUARDS, Keep, RetentionInput, Verdict, judge, of_other_computers
from app.domain.run import Outcome, Run, RunDetails, RunKind, Totals
from app.domain.schedule import DEFAULT_RETENTION, Retention
from app.jobs.running_job import RunningJob
from app.jobs.tasks import DeleteBackups
from app.operations.backup.mass_changes import MassChanges
from app.operations.integrity.parity import Parity
from app.operations.shared.history import RunResult
from app.operations.shared.operation import Operation
from app.shortages import problem_of

_Prune = Callable[[RunningJob, Plan, Destination], RunDetails]

_RUNS_FOR_ORDER = 200
_TIGHT_SERVER_BYTES = 2 << 30
_HELD_FOR_MASS_CHANGE = (Keep.MASS_CHANGE,)
_BLOCKING_ERRORS = (Reason.PRUNING_HELD, Reason.DAMAGE_UNREPAIRED)


@dataclass
class Pruning(Operation):
    _mass_changes: MassChanges
    _parity: Parity

    def preview(
        self, plan: Plan, repository_id: str, retention: Retention | None = None
    ) -> list[Verdict]:
        """A verdict on each backup, oldest first, by the plan's rule or the given one."""
        return self._preview(self._context.store.plans.get(plan.id), repository_id, retention)

    def preview_and_guards(
        self, plan: Plan, repository_id: str, retention: Retention | None
    ) -> tuple[list[Verdict], dict[str, tuple[Keep, ...]]]:
        plan = self._context.store.plans.get(plan.id)
        verdicts, rule = self._preview(plan, repository_id, retention), plan.settings.retention
        if plan.role is Role.ACTIVE and rule.enabled and retention in (None, rule):
            return verdicts, _guards_in(verdicts)
        return verdicts, self.guards(plan, repository_id)

    def _preview(
        self, plan: Plan, repository_id: str, retention: Retention | None
    ) -> list[Verdict]:
        if plan.role is not Role.ACTIVE:
            retention = Retention(enabled=False)
        retention = retention or plan.settings.retention
        candidates, verdicts = self._judge(plan, repository_id, retention)
        if keeps_deleted_files(retention) and not all(each.stays for each in verdicts):
            verdicts = self._with_deleted_files(plan, repository_id, candidates, verdicts)
        if self._mass_changes.standing(plan):
            return [
                each if each.stays else replace(each, reasons=_HELD_FOR_MASS_CHANGE)
                for each in verdicts
            ]
        return verdicts

    def guards(self, plan: Plan, repository_id: str) -> dict[str, tuple[Keep, ...]]:
        """For each backup, the reasons to keep it that do not give way to a lack of room."""
        rule = plan.settings.retention
        # A rule that keeps everything would not look for last sound copies.
        _, verdicts = self._judge(plan, repository_id, rule if rule.enabled else DEFAULT_RETENTION)
        return _guards_in(verdicts)

    def hold(self, plan: Plan, destination: Destination) -> Reason | None:
        """What keeps Haypile from removing any backup there."""
        try:
            plan.require_active()
            self._check_states.require_undamaged(destination)
        except HaypileError as error:
            return error.reason
        return Reason.PRUNING_HELD if self._mass_changes.standing(plan) else None

    def kept_by(self, plan: Plan, repository_id: str, retention: Retention) -> set[str]:
        """The backups that a rule keeps for more than the time being."""
        _, verdicts = self._judge(plan, repository_id, retention)
        return {each.backup.name for each in verdicts if set(each.reasons) - {Keep.SOURCE_MISSING}}

    def start(self, plan: Plan, repository_id: str | None = None) -> list[Job[RunDetails]]:
        """Apply the rule at one destination, or at all."""
        plan.require_active()
        return [self.submit(plan, each, self.apply_rule) for each in plan.at_or_all(repository_id)]

    def delete_unneeded(
        self, plan: Plan, repository_id: str, names: Sequence[str]
    ) -> Job[RunDetails]:
        """Deletes those of the backups that the saved rule does not keep when the job runs."""
        plan.require_active()
        return self.submit(plan, plan.at(repository_id), partial(self.apply_rule, among=names))

    def pin(self, plan_id: str, name: str, pinned: bool) -> None:
        def change(plan: Plan) -> Plan:
            others = set(plan.pinned) - {name}
            return replace(plan, pinned=tuple(sorted(others | {name} if pinned else others)))

        if pinned and name not in self._names(self._context.store.plans.get(plan_id)):
            raise HaypileError(Reason.BACKUP_UNKNOWN, subject=name)
        self._context.update_plan(plan_id, change)

    def apply_rule(
        self,
        job: RunningJob,
        plan: Plan,
        destination: Destination,
        among: Sequence[str] | None = None,
    ) -> RunDetails:
        """Call under the lock, after the mass-change check. `among` limits what is deleted."""
        verdicts = self._verdicts(plan, destination).values()
        if any(verdict.reasons == _HELD_FOR_MASS_CHANGE for verdict in verdicts):
            raise HaypileError(Reason.PRUNING_HELD)
        unneeded = (verdict.backup.name for verdict in verdicts if not verdict.stays)
        names = [name for name in unneeded if among is None or name in among]
        return self.remove(job, plan, destination, names)

    def record_failure(self, job: RunningJob, problem: Problem) -> RunDetails:
        """Records it in the history, unless pruning was refused, blocked or only had to wait."""
        if problem.reason.remedy in (Remedy.FIX, Remedy.WAIT) or problem.reason in _BLOCKING_ERRORS:
            outcome = Outcome.CANCELLED if problem.reason is Reason.STOPPED else Outcome.FAILED
            return self.unrecorded(job, outcome, problem)
        return self._history.record(job, RunKind.PRUNE, lambda: RunResult(problem=problem))

    def submit(
        self,
        plan: Plan,
        destination: Destination,
        prune: _Prune,
        then: Callable[[], object] | None = None,
    ) -> Job[RunDetails]:
        """`then` follows a success. What it queues comes before parity, which would take room."""

        def work(job: RunningJob) -> RunDetails:
            with job.locked(exclusive=True):
                try:
                    self._mass_changes.detect(job, plan, destination)
                    details = prune(job, plan, destination)
                except Exception as error:
                    details = self.record_failure(job, problem_of(error))
            if then and details.run.outcome is Outcome.SUCCEEDED:
                then()
            self._parity.queue_after(job)
            return details

        return self._context.jobs.submit(JobKind.PRUNE, plan.id, destination.repository_id, work)

    def delete_chosen(
        self,
        job: RunningJob,
        plan: Plan,
        destination: Destination,
        names: Sequence[str],
        needs_room: bool = False,
    ) -> RunDetails:
        """Call under the lock."""
        verdicts = self._verdicts(plan, destination)
        for name in names:
            if name not in verdicts:
                raise HaypileError(Reason.BACKUP_UNKNOWN, subject=name)
            if verdicts[name].protected:
                raise HaypileError(Reason.BACKUP_PROTECTED, subject=name)
        return self.remove(job, plan, destination, sorted(set(names)), needs_room)

    def remove(
        self,
        job: RunningJob,
        plan: Plan,
        destination: Destination,
        names: list[str],
        needs_room: bool = False,
        reach: datetime | None = None,
    ) -> RunDetails:
        """Call under the lock, with backups that were just found free to go."""
        runs = self._context.store.runs.recent(plan.id, _RUNS_FOR_ORDER, destination.repository_id)
        last = next((run for run in runs if run.kind is RunKind.BACKUP), None)
        is_full = bool(last and last.found_destination_full)
        is_short = needs_room or is_full or _is_tight_server(destination, last)

        def delete() -> RunResult:
            repo = self._access.spec_for_job(job, destination)
            task = DeleteBackups(repo, plan.id, tuple(names), job.scheduled, is_short, is_full)
            # A backup's connection to a server asks for a log, which compacting would flood.
            is_server = isinstance(destination.location, Server)
            in_two_steps = is_server and job.activity.kind is JobKind.BACKUP and not is_short
            freed = job.run(replace(task, compacts=not in_two_steps))
            if in_two_steps and (
                not names or _is_worth_compacting(freed, runs, self._context.now())
            ):
                job.run(replace(task, names=()))
            return RunResult(Totals(added=-freed, backups_removed=len(names), reach=reach))

        if names:
            self._check_states.require_undamaged(destination)
            return self._history.record(job, RunKind.PRUNE, delete)
        with ignoring(Reason.DAMAGE_UNREPAIRED, Reason.REPAIR_UNFINISHED):
            self._check_states.require_undamaged(destination)
            if needs_room or is_full or _was_cut_short(runs):
                return self._history.record(job, RunKind.PRUNE, delete)
            if is_short:
                delete()  # It follows every backup, and would fill the history.
        return self.unrecorded(job, Outcome.SUCCEEDED)

    def unrecorded(
        self, job: RunningJob, outcome: Outcome, problem: Problem | None = None
    ) -> RunDetails:
        now, where = self._context.now(), (job.activity.plan_id, job.activity.repository_id)
        return RunDetails(Run(0, *where, RunKind.PRUNE, now, now, outcome, problem=problem))

    def _judge(
        self, plan: Plan, repository_id: str, retention: Retention
    ) -> tuple[RetentionInput, list[Verdict]]:
        store, now = self._context.store, self._context.now()
        runs = store.runs.recent(plan.id, _RUNS_FOR_ORDER, repository_id, RunKind.BACKUP)
        since = max(store.state.imported_at(plan.id).get() or plan.created, plan.created)
        computer = store.state.computer_id().get()
        with self._catalogs.view(plan, repository_id).reading() as reader:
            backups = reader.timeline.backups
            candidates = RetentionInput(
                backups,
                holds=lambda backup, path: reader.entry(backup.id, path) is not None,
                pinned=plan.pinned,
                made_lately=[run.backup_name for run in runs if run.backup_name],
                of_others=of_other_computers(backups, computer, since, now),
            )
            return candidates, judge(candidates, retention, now)

    def _with_deleted_files(
        self,
        plan: Plan,
        repository_id: str,
        candidates: RetentionInput,
        verdicts: list[Verdict],
    ) -> list[Verdict]:
        runs = self._context.store.runs.recent(plan.id, 1, repository_id, RunKind.BACKUP)
        space = None
        with contextlib.suppress(HaypileError):
            space = self._access.space(plan.at(repository_id))
        if any(run.found_destination_full for run in runs) or (space and is_full(space)):
            return verdicts
        # With the last backup of a computer that is gone: it may be the one to show a deletion.
        computers = {b.computer for b in candidates.backups if b.name not in candidates.of_others}
        own = [backup for backup in candidates.backups if backup.computer in computers]
        documents = documents_of(plan.settings.selection, self._context.folders, own[-1].roots)
        with self._catalogs.view(plan, repository_id).reading() as reader:
            deletions = Deletions(reader, own, self._context.now(), documents.is_document)
            more = deletions.to_keep({each.backup.id for each in verdicts if each.stays})
        return [
            Verdict(v.backup, (Keep.DELETED_FILE,)) if v.backup.id in more else v for v in verdicts
        ]

    def _names(self, plan: Plan) -> set[str]:
        views = (self._catalogs.view(plan, each.repository_id) for each in plan.destinations)
        return {backup.name for view in views for backup in view.backups()}

    def _verdicts(self, plan: Plan, destination: Destination) -> dict[str, Verdict]:
        """Decided at the last moment: pins, rule and role may change while a job is queued."""
        self._context.store.plans.get(plan.id).require_active()
        return {each.backup.name: each for each in self.preview(plan, destination.repository_id)}


def _guards_in(verdicts: list[Verdict]) -> dict[str, tuple[Keep, ...]]:
    return {v.backup.name: tuple(r for r in v.reasons if r in GUARDS) for v in verdicts}


def _was_cut_short(runs: Sequence[Run]) -> bool:
    """Whether the last pruning may have deleted backups, and not freed their space."""
    last = next((run for run in runs if run.kind is RunKind.PRUNE), None)
    return last is not None and last.outcome is not Outcome.SUCCEEDED


def _is_worth_compacting(freed: int, runs: Sequence[Run], now: datetime) -> bool:
    """After a hundredth of the backups' size has come free, and with each day's first pruning."""
    stored = next((run.totals.stored for run in runs if run.totals.stored), 0)
    last = next((run for run in runs if run.kind is RunKind.PRUNE), None)
    is_first_today = not last or last.started.date() != now.astimezone(last.started.tzinfo).date()
    return freed > 0 and (freed * 100 >= stored or is_first_today or _was_cut_short(runs))


def _is_tight_server(destination: Destination, backup: Run | None) -> bool:
    """It is compacted after every backup, or Borg there would soon refuse to delete."""
    free = backup.totals.free if backup else None
    return destination.location.is_remote and free is not None and free < _TIGHT_SERVER_BYTES

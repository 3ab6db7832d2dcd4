"""Removing backups: by the plan's rule, or by hand. Always by name, and only the plan's own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from app.errors import HaypileError, Reason, Remedy
from app.events import Job, JobKind, PlansChanged
from app.jobs import RunningJob, problem_of
from app.model.plan import Destination, Plan, Role
from app.model.retention import Verdict
from app.model.run import Outcome, Run, RunDetails, RunKind, Totals
from app.model.schedule import Retention
from app.operations.access import Access
from app.operations.context import Context
from app.operations.history import Achieved, History
from app.rules.retention import Shelf, judge

_RUNS_FOR_ORDER = 200


class Pruning:
    def __init__(self, context: Context):
        self._context = context
        self._access = Access(context)
        self._history = History(context)

    def preview(
        self, plan: Plan, repository_id: str, retention: Retention | None = None
    ) -> list[Verdict]:
        """Oldest first, under the plan's rule or another. It reads the catalog alone."""
        plan = self._context.store.plans.get(plan.id)
        if plan.role is not Role.ACTIVE:
            retention = Retention(enabled=False)
        view = self._access.view(plan, repository_id)
        runs = self._context.store.runs.recent(
            plan.id, _RUNS_FOR_ORDER, repository_id, RunKind.BACKUP
        )
        shelf = Shelf(
            view.backups(),
            holds=lambda backup, path: view.entry(backup, path) is not None,
            pinned=plan.pinned,
            made_lately=[run.backup_name for run in runs if run.backup_name],
        )
        return judge(shelf, retention or plan.settings.retention, self._context.now())

    def start(self, plan: Plan, repository_id: str | None = None) -> list[Job[RunDetails]]:
        """Apply the rule at one destination, or at all."""
        _check_active(plan)
        places = [plan.at(repository_id)] if repository_id else plan.destinations
        return [self._submit(plan, destination, None) for destination in places]

    def delete(self, plan: Plan, repository_id: str, names: Sequence[str]) -> Job[RunDetails]:
        """All of them or none: a pinned backup and the newest complete one are refused."""
        _check_active(plan)
        return self._submit(plan, plan.at(repository_id), names)

    def pin(self, plan_id: str, name: str, pinned: bool) -> None:
        def change(plan: Plan) -> Plan:
            others = set(plan.pinned) - {name}
            return replace(plan, pinned=tuple(sorted(others | {name} if pinned else others)))

        if pinned and name not in self._names(self._context.store.plans.get(plan_id)):
            raise HaypileError(Reason.BACKUP_UNKNOWN, subject=name)
        self._context.store.plans.update(plan_id, change)
        self._context.publish(PlansChanged())

    def after_backup(
        self, job: RunningJob, plan: Plan, destination: Destination, details: RunDetails
    ) -> None:
        """Inside the backup's job. Trouble here is a run of its own, and the backup stays good."""
        if details.run.counts_as_backup:
            self._remove(job, plan, destination, None, details.run.scheduled)

    def _names(self, plan: Plan) -> set[str]:
        views = (self._access.view(plan, each.repository_id) for each in plan.destinations)
        return {backup.name for view in views for backup in view.backups()}

    def _submit(
        self, plan: Plan, destination: Destination, names: Sequence[str] | None
    ) -> Job[RunDetails]:
        work = partial(self._remove, plan=plan, destination=destination, names=names)
        return self._context.jobs.submit(JobKind.PRUNE, plan.id, destination.repository_id, work)

    def _remove(
        self,
        job: RunningJob,
        plan: Plan,
        destination: Destination,
        names: Sequence[str] | None,
        scheduled: bool = False,
    ) -> RunDetails:
        """Having nothing to delete, a refusal and an absent drive leave no trace in the history."""

        def delete() -> Achieved:
            freed = self._access.delete_backups(job, plan, destination, doomed, scheduled)
            job.log.extend(f"Deleted {name}" for name in doomed)
            return Achieved(Totals(added=-freed, backups_removed=len(doomed)))

        now = self._context.now()
        run = Run(0, plan.id, destination.repository_id, RunKind.PRUNE, now, now, Outcome.SUCCEEDED)
        with job.locked(exclusive=True):
            try:
                # The rule must not count on a backup that another program has deleted.
                self._access.refresh_catalog(job, plan, destination)
                doomed = self._doomed(plan, destination, names)
            except Exception as error:
                failure = Achieved(Totals(), problem=(problem := problem_of(error)))
                if problem.reason.remedy not in (Remedy.FIX, Remedy.WAIT):
                    return self._history.recording(job, RunKind.PRUNE, lambda: failure, scheduled)
                outcome = Outcome.CANCELLED if problem.reason is Reason.STOPPED else Outcome.FAILED
                return RunDetails(replace(run, outcome=outcome, problem=problem))
            return (
                self._history.recording(job, RunKind.PRUNE, delete, scheduled)
                if doomed
                else RunDetails(run)
            )

    def _doomed(
        self, plan: Plan, destination: Destination, names: Sequence[str] | None
    ) -> list[str]:
        """Decided at the last moment: pins, rule and role may change while a job waits."""
        _check_active(self._context.store.plans.get(plan.id))
        verdicts = {
            each.backup.name: each for each in self.preview(plan, destination.repository_id)
        }
        if names is None:
            return [name for name, verdict in verdicts.items() if not verdict.stays]
        for name in names:
            if name not in verdicts:
                raise HaypileError(Reason.BACKUP_UNKNOWN, subject=name)
            if verdicts[name].protected:
                raise HaypileError(Reason.BACKUP_PROTECTED, subject=name)
        return sorted(set(names))


def _check_active(plan: Plan) -> None:
    if plan.role is not Role.ACTIVE:
        raise HaypileError(Reason.PLAN_ONLY_RESTORES, subject=plan.name)

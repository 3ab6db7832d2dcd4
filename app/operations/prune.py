"""Removing backups: by the plan's rule, or by hand. Always by name, and only the plan's own."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from app.borg.tasks import DeleteBackups
from app.catalog.deletions import Deletions
from app.desktop.presets import documents_of
from app.errors import HaypileError, Reason, Remedy
from app.events import Job, JobKind, PlansChanged
from app.jobs import RunningJob, problem_of
from app.model.plan import Destination, Plan, Role
from app.model.retention import Keep, Verdict
from app.model.run import Outcome, Run, RunDetails, RunKind, Totals
from app.model.schedule import Retention
from app.operations.access import Access
from app.operations.context import Context
from app.operations.history import Achieved, History
from app.operations.mass_changes import MassChanges
from app.operations.origin import computer_id, here_since
from app.operations.verify_findings import Findings
from app.rules.computers import of_other_computers
from app.rules.deleted_files import is_full, keeps_deleted_files
from app.rules.retention import Shelf, judge

_RUNS_FOR_ORDER = 200
_HELD = (Keep.MASS_CHANGE,)
_HOLDS = (Reason.PRUNING_HELD, Reason.DAMAGE_UNREPAIRED)


class Pruning:
    def __init__(self, context: Context):
        self._context = context
        self._access = Access(context)
        self._history = History(context)
        self._mass_changes = MassChanges(context)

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
        backups, now = view.backups(), self._context.now()
        computer, since = computer_id(self._context), here_since(self._context, plan)
        shelf = Shelf(
            backups,
            holds=lambda backup, path: view.entry(backup, path) is not None,
            pinned=plan.pinned,
            made_lately=[run.backup_name for run in runs if run.backup_name],
            of_others=of_other_computers(backups, computer, since, now),
        )
        retention = retention or plan.settings.retention
        verdicts = judge(shelf, retention, now)
        if keeps_deleted_files(retention) and not all(each.stays for each in verdicts):
            verdicts = self._with_deleted_files(plan, repository_id, shelf, verdicts, runs)
        if self._mass_changes.standing(plan):
            return [each if each.stays else replace(each, reasons=_HELD) for each in verdicts]
        return verdicts

    def start(self, plan: Plan, repository_id: str | None = None) -> list[Job[RunDetails]]:
        """Apply the rule at one destination, or at all."""
        plan.require_active()
        places = [plan.at(repository_id)] if repository_id else plan.destinations
        return [self._submit(plan, destination, None) for destination in places]

    def delete(self, plan: Plan, repository_id: str, names: Sequence[str]) -> Job[RunDetails]:
        """All of them or none: a pinned backup and the newest complete one are refused."""
        plan.require_active()
        return self._submit(plan, plan.at(repository_id), names)

    def delete_unneeded(
        self, plan: Plan, repository_id: str, names: Sequence[str]
    ) -> Job[RunDetails]:
        """Those of them that the saved rule lets go when their turn comes."""
        plan.require_active()
        return self._submit(plan, plan.at(repository_id), None, among=names)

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
        run = details.run
        if _was_full(run):  # The backups that stay only for deleted files give way.
            self._remove(job, plan, destination, None)
        elif run.backup_name:
            # One that lacks a source removes nothing, but is looked at for a mass change too.
            names = None if run.counts_as_backup else ()
            self._remove(job, plan, destination, names, run.backup_name)

    def _with_deleted_files(
        self, plan: Plan, repository_id: str, shelf: Shelf, verdicts: list[Verdict], runs: list[Run]
    ) -> list[Verdict]:
        space = None
        with contextlib.suppress(HaypileError):
            space = self._access.space(plan.at(repository_id))
        if any(map(_was_full, runs[:1])) or (space and is_full(space)):
            return verdicts
        own = [backup for backup in shelf.backups if backup.name not in shelf.of_others]
        documents = documents_of(plan.settings.selection, self._context.folders, own[-1].roots)
        with self._access.view(plan, repository_id).reading() as reader:
            deletions = Deletions(reader, own, self._context.now(), documents.is_one)
            more = deletions.to_keep({each.backup.id for each in verdicts if each.stays})
        return [
            Verdict(v.backup, (Keep.DELETED_FILE,)) if v.backup.id in more else v for v in verdicts
        ]

    def _names(self, plan: Plan) -> set[str]:
        views = (self._access.view(plan, each.repository_id) for each in plan.destinations)
        return {backup.name for view in views for backup in view.backups()}

    def _submit(
        self,
        plan: Plan,
        destination: Destination,
        names: Sequence[str] | None,
        among: Sequence[str] | None = None,
    ) -> Job[RunDetails]:
        work = partial(self._remove, plan=plan, destination=destination, names=names, among=among)
        return self._context.jobs.submit(JobKind.PRUNE, plan.id, destination.repository_id, work)

    def _remove(
        self,
        job: RunningJob,
        plan: Plan,
        destination: Destination,
        names: Sequence[str] | None,
        made: str | None = None,
        among: Sequence[str] | None = None,
    ) -> RunDetails:
        """Nothing to delete, a refusal, a hold and an absent drive leave nothing in the history."""

        def delete() -> Achieved:
            repo = self._access.repo_for(job, destination)
            freed = job.run(DeleteBackups(repo, plan.id, tuple(doomed), job.scheduled))
            return Achieved(Totals(added=-freed, backups_removed=len(doomed)))

        now = self._context.now()
        run = Run(0, plan.id, destination.repository_id, RunKind.PRUNE, now, now, Outcome.SUCCEEDED)
        with job.locked(exclusive=True):
            try:
                # The rule must not count on a backup that another program has deleted.
                self._access.refresh_catalog(job, plan, destination)
                self._mass_changes.check(job, plan, destination, made)
                doomed = self._doomed(plan, destination, names)
                if doomed := [name for name in doomed if among is None or name in among]:
                    Findings(self._context).require_undamaged(destination)
            except Exception as error:
                failure = Achieved(Totals(), problem=(problem := problem_of(error)))
                is_refusal = problem.reason.remedy in (Remedy.FIX, Remedy.WAIT)
                if not (is_refusal or problem.reason in _HOLDS):
                    return self._history.recording(job, RunKind.PRUNE, lambda: failure)
                outcome = Outcome.CANCELLED if problem.reason is Reason.STOPPED else Outcome.FAILED
                return RunDetails(replace(run, outcome=outcome, problem=problem))
            return (
                self._history.recording(job, RunKind.PRUNE, delete) if doomed else RunDetails(run)
            )

    def _doomed(
        self, plan: Plan, destination: Destination, names: Sequence[str] | None
    ) -> list[str]:
        """Decided at the last moment: pins, rule and role may change while a job waits."""
        self._context.store.plans.get(plan.id).require_active()
        verdicts = {
            each.backup.name: each for each in self.preview(plan, destination.repository_id)
        }
        if names is None:
            if any(verdict.reasons == _HELD for verdict in verdicts.values()):
                raise HaypileError(Reason.PRUNING_HELD)
            return [name for name, verdict in verdicts.items() if not verdict.stays]
        for name in names:
            if name not in verdicts:
                raise HaypileError(Reason.BACKUP_UNKNOWN, subject=name)
            if verdicts[name].protected:
                raise HaypileError(Reason.BACKUP_PROTECTED, subject=name)
        return sorted(set(names))


def _was_full(run: Run) -> bool:
    return run.problem is not None and run.problem.reason is Reason.DESTINATION_FULL

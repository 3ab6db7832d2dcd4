"""Backs up a plan. `_run` has the steps of a backup at one destination, in order."""

import os
import socket
from dataclasses import dataclass, replace
from functools import partial

from app.desktop.sleep import holding_off_sleep
from app.domain.commands import is_output
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Problem, Reason, Remedy
from app.domain.events import CatalogChanged, Job, JobKind
from app.domain.origin import Origin
from app.domain.paths import split
from app.domain.plan import Plan
from app.domain.run import BackupOptions, FileNote, NoteKind, Outcome, RunDetails, RunKind
from app.jobs.running_job import RunningJob
from app.jobs.tasks import BackUp, BackupResult, RepoSpec
from app.operations.backup.hooks import Hooks
from app.operations.backup.mass_changes import MassChanges
from app.operations.backup.missing_mounts import note_absent_mounts
from app.operations.backup.prune import Pruning
from app.operations.backup.reconnect import run_reconnecting
from app.operations.backup.reports import Reports
from app.operations.backup.room import Room
from app.operations.destinations.imported import ImportedDestinations
from app.operations.integrity.parity import Parity
from app.operations.plans.approvals import Approvals
from app.operations.plans.erase import Erasing
from app.operations.shared.computer import computer_id
from app.operations.shared.context import Context
from app.operations.shared.history import RunResult
from app.operations.shared.operation import Operation
from app.shortages import problem_of


@dataclass
class Backups(Operation):
    _imported: ImportedDestinations
    _approvals: Approvals
    _erasing: Erasing
    _mass_changes: MassChanges
    _pruning: Pruning
    _room: Room
    _parity: Parity
    reports: Reports

    def start(
        self, plan: Plan, options: BackupOptions | None = None, repository_id: str | None = None
    ) -> list[Job[RunDetails]]:
        """Returns a job for each destination. A backup that is under way is not started twice."""
        plan.require_active()
        options = options or BackupOptions()
        submit = partial(self._context.jobs.submit, JobKind.BACKUP, plan.id, dedup_key=plan.id)
        with self.reports.as_one_run():
            return [
                submit(each.repository_id, partial(self._run, options), options.scheduled)
                for each in plan.at_or_all(repository_id)
            ]

    def _run(self, options: BackupOptions, job: RunningJob) -> RunDetails:
        hooks = Hooks(self._context, job)
        with hooks.one_run_at_a_time():
            try:
                self._open_if_imported(job, hooks)
            except HaypileError as error:
                failure = RunResult(problem=error.problem)
                return hooks.after(self._history.record(job, RunKind.BACKUP, lambda: failure))
            with job.locked(exclusive=True):
                # The settings may have changed while the job waited.
                plan = self._context.store.plans.get(job.activity.plan_id)
                plan.require_active()
                with holding_off_sleep():
                    details = self._back_up_and_prune(job, plan, hooks, options)
                    if details.run.found_destination_full and self._made_room(job, plan):
                        details = self._back_up_and_prune(job, plan, hooks, options)
                    # Like pruning, before the "after" command: it may unmount the destination.
                    may_unmount = plan.settings.commands.after and details.run.backup_name
                    has_parity = may_unmount and self._parity.update_within(job)
                details = self._marked_if_uncovered(plan, hooks.after(details))
        if not has_parity:
            self._parity.queue_after(job)
        return details

    def _open_if_imported(self, job: RunningJob, hooks: Hooks) -> None:
        plan = self._context.store.plans.get(job.activity.plan_id)
        destination = plan.at(job.activity.repository_id)
        if destination.is_unopened and plan.settings.commands.before:  # It may mount it.
            self._approvals.require_approved(plan)
            hooks.before(plan, destination)
        self._imported.open_if_needed(job)

    def _back_up_and_prune(
        self, job: RunningJob, plan: Plan, hooks: Hooks, options: BackupOptions
    ) -> RunDetails:
        destination = plan.at(job.activity.repository_id)

        def back_up() -> RunResult:
            self._approvals.require_approved(plan)
            hooks.before(plan, destination)
            return self._write_archive(job, plan, destination, options)

        # A pending erasure comes first, or it would also erase a new file of that name.
        erase_problem = self._erasing.finish_pending(job)
        details = self._history.record(job, RunKind.BACKUP, back_up)
        run = details.run
        if run.counts_as_backup and _should_retry_erasure(erase_problem):
            self._erasing.finish_pending(job)
        # On a full destination, pruning drops the backups kept only for deleted files.
        may_prune = run.counts_as_backup or run.found_destination_full
        try:
            try:
                if may_prune or run.backup_name:
                    self._mass_changes.detect(job, plan, destination, run.backup_name)
                if may_prune:
                    self._pruning.apply_rule(job, plan, destination)
            finally:
                job.dismiss_engine()  # The "after" command may unmount or copy the destination.
        except Exception as error:  # The backup itself stays good.
            self._pruning.record_failure(job, problem_of(error))
        return details

    def _made_room(self, job: RunningJob, plan: Plan) -> bool:
        if not plan.settings.frees_room:
            return False
        try:
            destination = plan.at(job.activity.repository_id)
            self._mass_changes.detect(job, plan, destination)  # Again: it may have failed.
            return self._room.make_within(job, plan, destination)
        except Exception as error:
            self._pruning.record_failure(job, problem_of(error))
            return False

    def _marked_if_uncovered(self, plan: Plan, details: RunDetails) -> RunDetails:
        """It still counts, and pruning loses nothing by that: no backup of ours had the data."""
        run = details.run
        if not (run.counts_as_backup and (problem := plan.settings.uncovered_problem)):
            return details
        run = replace(run, outcome=Outcome.INCOMPLETE, problem=run.problem or problem)
        self._context.store.runs.finish(RunDetails(run, log=details.log))
        return replace(details, run=run)

    def _write_archive(
        self, job: RunningJob, plan: Plan, destination: Destination, options: BackupOptions
    ) -> RunResult:
        context, state = self._context, self._context.store.state
        self._check_states.require_openable(destination)
        repo = self._access.spec_for_job(job, destination)
        rotation = state.rotation(plan.id, repo.id)
        self._mass_changes.begin_watching(plan.id, repo.id)
        task = BackUp(
            repo,
            self._access.scope(plan.settings.selection, plan.source_mounts, destination.encrypted),
            plan.id,
            plan.settings,
            context.now(),
            options,
            rotation.get() if options.scheduled else 0,
            pinned=plan.pinned,
            origin=_origin_of(context, plan),
            warning=state.mass_change(plan.id, repo.id).get(),
            damaged=state.damage(repo.id).get().chunks,
            may_wait=plan.settings.retention.enabled,
        )
        result = run_reconnecting(job, task)
        with context.store.transaction():
            self._check_states.note_healed(repo.id, result.healed)
            if repo.takes_over:
                state.takes_over(repo.id).set(False)
            note_absent_mounts(context, plan.id, repo.id, result.notes)
            if options.scheduled:
                rotation.set(task.rotation + 1)
            context.store.plans.update(plan.id, partial(_updated, plan, repo, result))
        context.publish(CatalogChanged(repo.id))
        totals = replace(result.totals, mounts=sum(n.kind.is_about_mount for n in result.notes))
        return RunResult(totals, result.notes, result.name, _failed_output(result.notes))


def _should_retry_erasure(problem: Problem | None) -> bool:
    """Whether to retry: the "before" command may have mounted or unlocked the destination."""
    return problem is not None and problem.reason.remedy is not Remedy.REPAIR


def _updated(at_start: Plan, repo: RepoSpec, result: BackupResult, now: Plan) -> Plan:
    """The plan with the mounts that the backup met, and the address where the repository was."""
    if now.settings.selection.sources == at_start.settings.selection.sources:
        # Merge: the user, or a backup to another destination, may have changed the mounts too.
        before, after = set(at_start.source_mounts), set(result.source_mounts)
        mounts = {*now.source_mounts, *(after - before)} - (before - after)
        now = replace(now, source_mounts=tuple(sorted(mounts)))
    return now.changing(repo.id, lambda d: replace(d, location=d.location.found_at(repo.address)))


def _failed_output(notes: tuple[FileNote, ...]) -> Problem | None:
    for note in notes:
        if note.kind is NoteKind.SOURCE_MISSING and is_output(note.path):
            return Problem(Reason.OUTPUT_FAILED, subject=split(note.path)[1].decode())
    return None


def _origin_of(context: Context, plan: Plan) -> Origin:
    """What each backup records about the computer that makes it."""
    computer = computer_id(context.store)
    home = os.fsencode(context.folders.home)
    return Origin(computer, socket.gethostname(), home, os.path.realpath(home), plan.destinations)

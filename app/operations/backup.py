"""Backing up a plan to each of its destinations."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from app.borg.tasks import BackUp
from app.errors import Problem, Reason
from app.events import CatalogChanged, Job, JobKind
from app.jobs import RunningJob
from app.model.backup import Comparison
from app.model.commands import is_output
from app.model.paths import split
from app.model.plan import UNOPENED, Destination, Plan
from app.model.run import BackupOptions, FileNote, NoteKind, RunDetails, RunKind
from app.operations.access import Access
from app.operations.browse import Browse
from app.operations.context import Context
from app.operations.history import Achieved, History
from app.operations.hooks import Hooks
from app.operations.mass_changes import MassChanges
from app.operations.origin import origin_of
from app.operations.reconnecting import run_reconnecting
from app.operations.source_mounts import note_absent_mounts
from app.operations.verify_findings import Findings

Around = Callable[[RunningJob, Plan, Destination, Callable[[], RunDetails]], RunDetails]


class Backups:
    def __init__(self, context: Context, around: Around):
        """`around` wraps each backup, inside its job and its lock."""
        self._context = context
        self._around = around
        self._access = Access(context)
        self._history = History(context)
        self._starting = threading.Lock()

    def start(
        self, plan: Plan, options: BackupOptions | None = None, repository_id: str | None = None
    ) -> list[Job[RunDetails]]:
        """One job for each destination. One that is already under way is not doubled."""
        plan.require_active()
        destinations = [plan.at(repository_id)] if repository_id else plan.destinations
        jobs = self._context.jobs
        options = options or BackupOptions()
        work = partial(self._work, options=options)
        with self._starting:
            under_way = {
                job.activity.repository_id: job
                for job in jobs.active(plan.id)
                if job.activity.kind is JobKind.BACKUP and not job.activity.stopping
            }
            return [
                under_way.get(each.repository_id)
                or jobs.submit(JobKind.BACKUP, plan.id, each.repository_id, work, options.scheduled)
                for each in destinations
            ]

    def dry_run(self, plan: Plan, repository_id: str) -> Comparison:
        plan.require_active()
        backups = self._access.view(plan, repository_id).backups()
        newest = backups[-1] if backups else None
        return Browse(self._context).compare_with_disk(plan, repository_id, newest).wait()

    def _work(self, job: RunningJob, options: BackupOptions) -> RunDetails:
        if job.activity.repository_id.startswith(UNOPENED):
            from app.operations.first_contact import FirstContact

            if failed := FirstContact(self._context).make(job):
                return failed
        with job.locked(exclusive=True):
            # The settings may have changed while the job waited.
            plan = self._context.store.plans.get(job.activity.plan_id)
            plan.require_active()
            destination = plan.at(job.activity.repository_id)
            hooks = Hooks(self._context, job, plan, destination)

            def work() -> Achieved:
                hooks.before()
                return self._back_up(job, plan, destination, options)

            record = partial(self._history.recording, job, RunKind.BACKUP, work)
            # The command after comes last of all, since it may unmount the destination.
            return hooks.around(partial(self._around, job, plan, destination, record))

    def _back_up(
        self, job: RunningJob, plan: Plan, destination: Destination, options: BackupOptions
    ) -> Achieved:
        context, store = self._context, self._context.store
        findings, changes = Findings(context), MassChanges(context)
        findings.before_backup(destination)
        repo = self._access.repo_for(job, destination)
        scope = self._access.scope(
            plan.settings.selection, plan.source_mounts, destination.encrypted
        )
        counter = f"rotation {plan.id} {repo.id}"
        rotation = store.preferences.get(counter, int, 0) if options.scheduled else 0
        changes.begin_watching(plan.id, repo.id)
        stored = run_reconnecting(
            job,
            BackUp(
                repo,
                scope,
                plan.id,
                plan.settings,
                context.now(),
                options,
                rotation,
                pinned=plan.pinned,
                origin=origin_of(context, plan),
                warning=changes.at(plan.id, repo.id),
                damaged=findings.damaged_chunks(repo.id),
            ),
        )
        findings.note_healed(repo.id, stored.healed)
        note_absent_mounts(context, plan.id, repo.id, stored.notes)
        if options.scheduled:
            store.preferences.set(counter, rotation + 1)

        def remember(now: Plan) -> Plan:
            if now.settings.selection.sources == plan.settings.selection.sources:
                # The user, or the backup to another destination, may have changed them meanwhile.
                before, after = set(plan.source_mounts), set(stored.source_mounts)
                mounts = {*now.source_mounts, *(after - before)} - (before - after)
                now = replace(now, source_mounts=tuple(sorted(mounts)))
            return now.changing(repo.id, partial(replace, folder=repo.folder))

        store.plans.update(plan.id, remember)
        context.publish(CatalogChanged(repo.id))
        totals = replace(stored.totals, mounts=sum(n.kind.is_about_mount for n in stored.notes))
        return Achieved(totals, stored.notes, stored.name, _failed_output(stored.notes))


def _failed_output(notes: tuple[FileNote, ...]) -> Problem | None:
    for note in notes:
        if note.kind is NoteKind.SOURCE_MISSING and is_output(note.path):
            return Problem(Reason.OUTPUT_FAILED, subject=split(note.path)[1].decode())
    return None

"""Bringing files back."""

import os
import shutil
import tempfile
import time

from app.borg.tasks import Restore, Restored
from app.desktop.file_manager import FileManager
from app.desktop.folders import private_folder
from app.errors import HaypileError, Reason
from app.events import Job, JobKind
from app.jobs import RunningJob
from app.model.backup import Entry
from app.model.plan import Plan
from app.model.restore import Pick, RestorePreview, RestoreRequest, RestoreResult
from app.model.run import RunKind, Totals
from app.operations import restore_plan
from app.operations.access import Access, series_for
from app.operations.context import Context
from app.operations.history import Achieved, History

SECONDS_TO_KEEP_COPIES = 7 * 24 * 3600


class Restores:
    def __init__(self, context: Context):
        self._context = context
        self._access = Access(context)

    def preview(self, plan: Plan, repository_id: str, request: RestoreRequest) -> RestorePreview:
        if request.target:
            restore_plan.check_target(request.target, self._protected())
        with self._access.view(plan, repository_id).reading() as reader:
            return restore_plan.preview(reader, request)

    def start(self, plan: Plan, repository_id: str, request: RestoreRequest) -> Job[RestoreResult]:
        def attempt(job: RunningJob) -> RestoreResult:
            paths: list[bytes] = []

            def work() -> Achieved:
                protected = self._protected()
                if request.target:
                    restore_plan.check_target(request.target, protected)
                restored = self._restore(job, plan, request, protected)
                paths.extend(restored.paths)
                return Achieved(
                    restored.totals, restored.notes, request.picks[0].backup.name, restored.problem
                )

            return RestoreResult(
                History(self._context).recording(job, RunKind.RESTORE, work), tuple(paths)
            )

        def work(job: RunningJob) -> RestoreResult:
            result = attempt(job)
            problem = result.details.run.problem
            if problem and problem.reason in (Reason.CATALOG_DAMAGED, Reason.BACKUP_UNKNOWN):
                self._access.refresh_catalog(job, plan, plan.at(repository_id))
                return attempt(job)
            return result

        return self._context.jobs.submit(JobKind.RESTORE, plan.id, repository_id, work)

    def open_copy(self, plan: Plan, repository_id: str, entry: Entry) -> Job[bytes]:
        """The copy is read-only, so that nobody saves work in a folder that we clear."""

        def work(job: RunningJob) -> bytes:
            copies = private_folder(self._context.folders.copies)
            for old in copies.iterdir():
                if old.stat().st_mtime < time.time() - SECONDS_TO_KEEP_COPIES:
                    shutil.rmtree(old, ignore_errors=True)
            request = RestoreRequest(
                (Pick(entry.backup, entry.path),), os.fsencode(tempfile.mkdtemp(dir=copies))
            )
            with job.locked(exclusive=False):
                restored = self._restore(job, plan, request, ())
            if restored.problem:
                raise HaypileError.of(restored.problem)
            if not restored.paths:
                raise HaypileError(Reason.OPEN_FAILED, entry.path, detail=restored.notes[0].detail)
            copy = restored.paths[0]
            if os.path.isfile(copy) and not os.path.islink(copy):
                os.chmod(copy, 0o400)
            FileManager().open(copy)
            return copy

        return self._context.jobs.submit(JobKind.READ, plan.id, repository_id, work)

    def _restore(
        self, job: RunningJob, plan: Plan, request: RestoreRequest, protected: tuple[bytes, ...]
    ) -> Restored:
        destination = plan.at(job.activity.repository_id)
        with self._access.view(plan, destination.repository_id).reading() as reader:
            placements, missing = restore_plan.lay_out(reader, request)
        if not placements:
            return Restored(Totals(), tuple(missing), (), None)
        task = Restore(
            self._access.repo(destination),
            series_for(plan),
            tuple(placements),
            request.target,
            request.existing,
            protected,
            plan.settings.threads,
        )
        restored = job.run(task)
        return Restored(
            restored.totals, (*missing, *restored.notes), restored.paths, restored.problem
        )

    def _protected(self) -> tuple[bytes, ...]:
        """An old copy of these would undo settings, or make Borg reuse encryption counters."""
        folders = self._context.folders
        own = (
            folders.data,
            folders.state,
            folders.cache,
            folders.borg_cache,
            folders.borg_security,
        )
        return (*map(os.fsencode, own), *self._access.repositories())

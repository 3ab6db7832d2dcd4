"""Bringing files back."""

import contextlib
import os
import shutil
import stat
import tempfile
import time
from dataclasses import replace

from app.borg.tasks import Restore, Restored
from app.desktop.file_manager import FileManager
from app.desktop.folders import private_folder, state_unwritable
from app.errors import HaypileError, Reason
from app.events import Job, JobKind
from app.jobs import RunningJob
from app.model.backup import Backup, Entry
from app.model.plan import Plan
from app.model.restore import Pick, RestorePreview, RestoreRequest, RestoreResult
from app.model.run import RunKind, Totals
from app.operations import restore_plan, restore_preview
from app.operations.access import Access, series_for
from app.operations.context import Context
from app.operations.history import Achieved, History
from app.operations.rebuild import CATALOG_FAULTS, Rebuilder

SECONDS_TO_KEEP_COPIES = 7 * 24 * 3600


class Restores:
    def __init__(self, context: Context):
        self._context = context
        self._access = Access(context)

    def preview(self, plan: Plan, repository_id: str, request: RestoreRequest) -> RestorePreview:
        if request.target:
            restore_plan.check_target(request.target, self._protected())
        with self._access.view(plan, repository_id).reading() as reader:
            return restore_preview.preview(reader, request)

    def start(self, plan: Plan, repository_id: str, request: RestoreRequest) -> Job[RestoreResult]:
        backups = [pick.backup for pick in request.picks]

        def work(job: RunningJob) -> RestoreResult:
            catalog = Rebuilder(self._access, job, plan, repository_id)
            if catalog.knows(backups):
                result = self._recorded(job, plan, request)
                problem = result.details.run.problem
                if not problem or problem.reason not in CATALOG_FAULTS:
                    return result
            paths = (pick.path for pick in request.picks)
            picks = tuple(map(Pick, catalog.rebuild(backups), paths))
            return self._recorded(job, plan, replace(request, picks=picks))

        return self._context.jobs.submit(JobKind.RESTORE, plan.id, repository_id, work)

    def open_copy(self, plan: Plan, repository_id: str, entry: Entry) -> Job[bytes]:
        def work(job: RunningJob) -> bytes:
            catalog = Rebuilder(self._access, job, plan, repository_id)
            copy = catalog.attempt(entry.backup, lambda b: self._copy(job, plan, b, entry.path))
            FileManager().open(copy)
            return copy

        return self._context.jobs.submit(JobKind.READ, plan.id, repository_id, work)

    def _recorded(self, job: RunningJob, plan: Plan, request: RestoreRequest) -> RestoreResult:
        paths: list[bytes] = []

        def work() -> Achieved:
            protected = self._protected()
            if request.target:
                restore_plan.check_target(request.target, protected)
            restored = self._restore(job, plan, request, protected)
            paths.extend(restored.paths)
            name = os.fsencode(request.picks[0].backup.name).decode(errors="backslashreplace")
            return Achieved(restored.totals, restored.notes, name, restored.problem)

        details = History(self._context).recording(job, RunKind.RESTORE, work)
        return RestoreResult(details, tuple(paths))

    def _copy(self, job: RunningJob, plan: Plan, backup: Backup, path: bytes) -> bytes:
        """It is read-only, so that nobody saves work in a folder that we clear."""
        copies = private_folder(self._context.folders.copies)
        try:
            for old in copies.iterdir():
                if old.stat().st_mtime < time.time() - SECONDS_TO_KEEP_COPIES:
                    shutil.rmtree(old, ignore_errors=True)
            folder = os.fsencode(tempfile.mkdtemp(dir=copies))
        except OSError as error:
            raise state_unwritable(copies, error) from None
        with job.locked(exclusive=False):
            restored = self._restore(job, plan, RestoreRequest((Pick(backup, path),), folder), ())
        if restored.problem:
            raise HaypileError.of(restored.problem)
        for note in restored.notes:
            if note.kind.is_shortfall:
                raise HaypileError(Reason.OPEN_FAILED, path, detail=note.detail)
        copy = restored.paths[0]
        if stat.S_ISREG(os.lstat(copy).st_mode):
            with contextlib.suppress(PermissionError):  # An immutable file is read-only as it is.
                os.chmod(copy, 0o400)
        return copy

    def _restore(
        self, job: RunningJob, plan: Plan, request: RestoreRequest, protected: tuple[bytes, ...]
    ) -> Restored:
        destination = plan.at(job.activity.repository_id)
        with self._access.view(plan, destination.repository_id).reading() as reader:
            placements, missing = restore_plan.lay_out(reader, request)
        if not placements:
            return Restored(Totals(), tuple(missing), (), None)
        task = Restore(
            self._access.repo_for(job, destination),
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
        # Nothing is restored into a share that has hung, and resolving a path there never ends.
        answers = self._context.shares.answers
        reachable = [each for each in self._access.repositories() if answers(each, seconds=2)]
        return (*self._context.folders.live_state, *reachable)

"""Looking into backups."""

import os
import shutil
import stat
from dataclasses import replace
from functools import partial

from app.borg.tasks import CompareWithDisk, ReadFile
from app.catalog.view import BackupsView
from app.desktop.folders import COPIES
from app.errors import HaypileError, Reason
from app.events import CatalogChanged, Job, JobKind
from app.jobs import RunningJob
from app.model.backup import Backup, Comparison, Entry, Located
from app.model.paths import is_within
from app.model.plan import Plan, Role, Selection
from app.operations.access import Access, series_for
from app.operations.context import Context
from app.operations.rebuild import Rebuilder


class Browse:
    def __init__(self, context: Context):
        self._context = context
        self._access = Access(context)

    def view(self, plan: Plan, repository_id: str) -> BackupsView:
        return self._access.view(plan, repository_id)

    def locate(self, path: bytes) -> Located:
        """Where today's file or folder is found among the backups."""
        folder, name = os.path.split(path)
        spellings = (os.path.join(os.path.realpath(folder), name), os.path.realpath(path))
        found = [
            (plan.role is Role.ACTIVE, stored == spellings[0], len(top), plan.id, stored)
            for plan in self._context.store.plans.all()
            for top in map(os.path.realpath, plan.settings.selection.sources)
            for stored in spellings
            if is_within(stored, top)
        ]
        if not found:
            raise HaypileError(Reason.PATH_IN_NO_PLAN, path)
        *_, plan_id, stored = max(found)
        return Located(plan_id, stored, os.path.isdir(stored) and not os.path.islink(stored))

    def refresh(self, plan: Plan, repository_id: str) -> Job[None]:
        """Bring the catalog up to date, newest backup first. Other jobs go ahead meanwhile."""
        jobs = self._context.jobs

        def work(job: RunningJob) -> None:
            destination = plan.at(repository_id)
            while not self._access.refresh_catalog(job, plan, destination, gives_way=True):
                jobs.let_others_run(repository_id)

        for job in jobs.active(plan.id):
            activity = job.activity
            if (activity.kind, activity.repository_id, activity.stopping) == (
                JobKind.INDEX,
                repository_id,
                False,
            ):
                return job
        return jobs.submit(JobKind.INDEX, plan.id, repository_id, work)

    def forget(self) -> None:
        """Delete every list of files, and the copies that were opened."""
        folders = self._context.folders
        repositories = {path.name.partition(".")[0] for path in folders.catalogs.glob("*.db*")}
        if any(map(self._access.is_busy, repositories)):
            raise HaypileError(Reason.DESTINATION_BUSY)
        for folder in (folders.catalogs, folders.memory / COPIES):
            shutil.rmtree(folder, ignore_errors=True)
        for repository_id in repositories:
            self._context.publish(CatalogChanged(repository_id))

    def compare_with_disk(
        self, plan: Plan, repository_id: str, backup: Backup | None, limit: int | None = None
    ) -> Job[Comparison]:
        selection = plan.settings.selection
        if backup and plan.role is Role.FOREIGN:
            selection = replace(
                Selection(presets=()), sources=tuple(r.source for r in backup.roots)
            )

        def work(job: RunningJob) -> Comparison:
            scope = self._access.scope(selection, plan.source_mounts)
            backup_id = backup.id if backup else None
            catalog = self._access.local_files(plan.at(repository_id)).catalog
            return job.run(CompareWithDisk(scope, catalog, series_for(plan), backup_id, limit))

        return self._context.jobs.submit(JobKind.OTHER, plan.id, "", work)

    def read(self, plan: Plan, repository_id: str, entry: Entry, limit: int) -> Job[bytes]:
        def read_from(job: RunningJob, backup: Backup) -> bytes:
            repo = self._access.repo(plan.at(repository_id), may_prompt=False)
            with job.locked(exclusive=False):
                return job.run(ReadFile(repo, series_for(plan), backup.id, entry.path, limit))

        def work(job: RunningJob) -> bytes:
            catalog = Rebuilder(self._access, job, plan, repository_id)
            return catalog.attempt(entry.backup, partial(read_from, job))

        return self._context.jobs.submit(JobKind.READ, plan.id, repository_id, work)

    def read_disk(self, path: bytes, limit: int) -> bytes:
        """Nothing for what is no regular file: opening a pipe or a device has effects."""
        try:
            if not stat.S_ISREG(os.stat(path).st_mode):
                return b""
            with open(path, "rb") as file:
                return file.read(limit)
        except OSError as error:
            raise HaypileError(Reason.FILE_UNREADABLE, path, detail=error.strerror or "") from None

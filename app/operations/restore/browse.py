"""Browsing backups: the catalog's views, comparisons with the disk, and previews of files."""

import os
import shutil
import stat
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from app.catalog.moves import KnownMoves
from app.catalog.view import BackupsView
from app.desktop.folders import COPIES
from app.desktop.hanging import TIMEOUT_SECONDS, HangGuard
from app.domain.backup import Backup, Comparison, Entry, Located
from app.domain.errors import HaypileError, Reason
from app.domain.events import CatalogChanged, Job, JobKind
from app.domain.paths import is_within
from app.domain.plan import Plan, Role, Selection
from app.jobs.preemption import Preemption
from app.jobs.running_job import RunningJob
from app.jobs.tasks import CompareWithDisk, ReadFile
from app.operations.restore.whereabouts import Whereabouts
from app.operations.shared.catalogs import CatalogRebuilder, series_for
from app.operations.shared.operation import Operation


@dataclass
class Browse(Operation):
    def __post_init__(self) -> None:
        self._known_moves, self._disk_guard = KnownMoves(), HangGuard()

    def view(self, plan: Plan, repository_id: str) -> BackupsView:
        return self._catalogs.view(plan, repository_id)

    def whereabouts(
        self, plan: Plan, repository_id: str, seconds: float = TIMEOUT_SECONDS
    ) -> Whereabouts:
        """Tells what was deleted, moved or excluded. It waits that long for each disk. Blocks."""
        return Whereabouts(
            self.view(plan, repository_id),
            plan,
            self._context.folders,
            self._context.store.state.computer_id().get(),
            self._known_moves,
            self._disk_guard,
            seconds,
        )

    def locate(self, path: bytes) -> Located:
        """Finds the plan that backs up a file or folder, and the path that it is stored under."""
        folder, name = os.path.split(path)
        spellings = (os.path.join(os.path.realpath(folder), name), os.path.realpath(path))
        found = [
            (plan.role is Role.ACTIVE, stored == spellings[0], len(top), plan.id, stored)
            for plan in self._context.store.plans.all()
            for top in map(os.path.realpath, plan.settings.selection.tops)
            for stored in spellings
            if is_within(stored, top)
        ]
        if not found:
            raise HaypileError(Reason.PATH_IN_NO_PLAN, path)
        *_, plan_id, stored = max(found)
        return Located(plan_id, stored, os.path.isdir(stored) and not os.path.islink(stored))

    def refresh(self, plan: Plan, repository_id: str, others: Sequence[Plan] = ()) -> Job[None]:
        """Bring the catalog up to date, newest backup first. Other jobs go ahead meanwhile."""
        jobs = self._context.jobs

        def work(job: RunningJob) -> None:
            destination = plan.at(repository_id)
            refresh = partial(self._catalogs.refresh, job, plan, destination, others=others)
            Preemption(jobs, job).run(lambda preemption: refresh(preemption.is_wanted), False)

        plan_ids = tuple(each.id for each in (plan, *others))
        return jobs.submit(JobKind.INDEX, plan.id, repository_id, work, dedup_key=plan_ids)

    def forget(self) -> None:
        """Deletes all catalogs and files caches, and the copies of files that were opened."""
        folders = self._context.folders
        repositories = {path.name.partition(".")[0] for path in folders.catalogs.glob("*.db*")}
        if any(map(self._access.is_busy, repositories)):
            raise HaypileError(Reason.DESTINATION_BUSY)
        for folder in (folders.catalogs, folders.memory / COPIES):
            shutil.rmtree(folder, ignore_errors=True)
        for repository_id in repositories:
            self._context.publish(CatalogChanged(repository_id))

    def dry_run(self, plan: Plan, repository_id: str) -> Comparison:
        """What a backup would find changed."""
        plan.require_active()
        backups = self.view(plan, repository_id).backups()
        return self.compare_with_disk(plan, repository_id, backups[-1] if backups else None).wait()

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
            catalog = self._catalogs.local_files(plan.at(repository_id)).catalog
            found = job.run(CompareWithDisk(scope, catalog, series_for(plan), backup_id, limit))
            if not backup or not found.removed:
                return found.listed
            return self.whereabouts(plan, repository_id).explain(backup, found, limit)

        return self._context.jobs.submit(JobKind.OTHER, plan.id, "", work)

    def read(self, plan: Plan, repository_id: str, entry: Entry, limit: int) -> Job[bytes]:
        def read_from(job: RunningJob, backup: Backup) -> bytes:
            repo = self._access.repo(plan.at(repository_id), may_prompt=False)
            with job.locked(exclusive=False):
                return job.run(ReadFile(repo, series_for(plan), backup.id, entry.path, limit))

        def work(job: RunningJob) -> bytes:
            catalog = CatalogRebuilder(self._catalogs, job, plan, repository_id)
            return catalog.attempt(entry.backup, partial(read_from, job))

        return self._context.jobs.submit(JobKind.READ, plan.id, repository_id, work)

    def read_disk(self, path: bytes, limit: int) -> bytes:
        """Returns nothing unless it is a regular file: opening a pipe or device has effects."""
        try:
            if not stat.S_ISREG(os.stat(path).st_mode):
                return b""
            with open(path, "rb") as file:
                return file.read(limit)
        except OSError as error:
            raise HaypileError(Reason.FILE_UNREADABLE, path, detail=error.strerror or "") from None

"""Each repository's catalog: reading it, and bringing it up to date."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import TypeVar

from app.catalog.local_files import LocalFiles
from app.catalog.view import BackupsView
from app.domain.archive import FOREIGN_SERIES
from app.domain.backup import Backup
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Reason, ignoring
from app.domain.events import CatalogChanged, JobKind
from app.domain.plan import Plan, Role
from app.domain.run import Run, RunKind
from app.jobs.running_job import RunningJob
from app.jobs.tasks import IndexArchives
from app.locations import on_disk
from app.operations.shared.access import RepositoryAccess
from app.operations.shared.context import Context
from app.store.runs import RUNS_KEPT

T = TypeVar("T")

CATALOG_FAULTS = (Reason.CATALOG_DAMAGED, Reason.BACKUP_UNKNOWN)
SOME_ARE_MISSING = (Reason.REPOSITORY_DAMAGED, Reason.DESTINATION_ROLLED_BACK)
"""After these, the catalog has the other backups, and they can be restored."""
_SECONDS_FRESH = 30


def series_for(plan: Plan) -> str:
    """The name under which the catalog lists the plan's backups."""
    return FOREIGN_SERIES if plan.role is Role.FOREIGN else plan.id


@dataclass
class Catalogs:
    _context: Context
    _access: RepositoryAccess

    def view(self, plan: Plan, repository_id: str) -> BackupsView:
        return BackupsView(
            lambda: self.local_files(plan.at(repository_id)).catalog, series_for(plan)
        )

    def local_files(self, destination: Destination) -> LocalFiles:
        """Raises if the password is not available."""
        keys = self._context.local_keys
        return keys.files(destination, lambda: self._access.repo(destination, False))

    def refresh(
        self,
        job: RunningJob,
        plan: Plan,
        destination: Destination,
        gives_way: Callable[[], bool] = lambda: False,
        others: Sequence[Plan] = (),
    ) -> None:
        """Indexes new archives. Once `gives_way` is true, it stops after the current archive.

        `others` are further plans at that destination, which are indexed in the same session.
        """
        plans = (plan, *others)
        if all(self._is_current(job, each, destination) for each in plans):
            return
        series = tuple(map(series_for, plans))
        task = IndexArchives(self._access.spec_for_job(job, destination), series)
        try:
            with job.locked(exclusive=True):
                job.run(task, lambda message: isinstance(message, CatalogChanged) and gives_way())
        finally:
            self._context.publish(CatalogChanged(destination.repository_id))

    def lacked_by_older_copy(self, plan: Plan, repository_id: str) -> list[Run]:
        """The backups that were made after the last one in the catalog, newest first."""
        present = {backup.name for backup in self.view(plan, repository_id).backups()}
        runs = self._context.store.runs.recent(plan.id, RUNS_KEPT, repository_id, RunKind.BACKUP)
        made = (run for run in runs if run.backup_name)
        return list(takewhile(lambda run: run.backup_name not in present, made))

    def _is_current(self, job: RunningJob, plan: Plan, destination: Destination) -> bool:
        address = self._access.reach(destination)
        try:
            with self.view(plan, destination.repository_id).reading() as reader:
                stamp = reader.timeline.stamp
            if not destination.location.is_remote:
                return stamp == on_disk.state_stamp(address)
            # A server cannot be asked without connecting. Within a backup, trust a recent stamp.
            age = time.time() - float(stamp or "")
            return job.activity.kind is JobKind.BACKUP and 0 <= age < _SECONDS_FRESH
        except (HaypileError, OSError, ValueError):
            return False


class CatalogRebuilder:
    """Lets a job go on when the catalog is lost, damaged or outdated.

    Rebuilding takes the exclusive lock, so the job must hold none when it calls this.
    """

    def __init__(self, catalogs: Catalogs, job: RunningJob, plan: Plan, repository_id: str):
        self._catalogs = catalogs
        self._job = job
        self._plan = plan
        self._destination = plan.at(repository_id)
        self._view = catalogs.view(plan, repository_id)

    def knows(self, backups: Sequence[Backup]) -> bool:
        try:
            known = {backup.id for backup in self._view.backups()}
        except HaypileError:
            return False
        return known >= {backup.id for backup in backups}

    def rebuild(self, backups: Sequence[Backup]) -> list[Backup]:
        """Returns the same backups, with their ids in the rebuilt catalog."""
        try:
            self._catalogs.refresh(self._job, self._plan, self._destination)
        except HaypileError as error:
            if error.reason not in SOME_ARE_MISSING or not self.knows(backups):
                raise
        now = self._view.backups()
        return [_successor(backup, now) for backup in backups]

    def attempt(self, backup: Backup, work: Callable[[Backup], T]) -> T:
        with ignoring(*CATALOG_FAULTS):
            return work(backup)
        return work(self.rebuild([backup])[0])


def _successor(old: Backup, backups: list[Backup]) -> Backup:
    """Renaming, recreating and repairing each give an archive a new id, and keep its time."""
    alike = [
        new
        for new in backups
        if new.time == old.time
        and (new.name == old.name or (new.files, new.size) == (old.files, old.size))
    ]
    return alike[0] if len(alike) == 1 else old

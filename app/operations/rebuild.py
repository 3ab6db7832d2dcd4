"""Lets a job go on when the catalog that it relies on is lost, damaged or outdated."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from app.errors import HaypileError, Reason
from app.jobs import RunningJob
from app.model.backup import Backup
from app.model.plan import Plan
from app.operations.access import Access

T = TypeVar("T")

CATALOG_FAULTS = (Reason.CATALOG_DAMAGED, Reason.BACKUP_UNKNOWN)


class Rebuilder:
    """Rebuilding takes the exclusive lock, so the job must hold none when it calls this."""

    def __init__(self, access: Access, job: RunningJob, plan: Plan, repository_id: str):
        self._access = access
        self._job = job
        self._plan = plan
        self._destination = plan.at(repository_id)
        self._view = access.view(plan, repository_id)

    def knows(self, backups: Sequence[Backup]) -> bool:
        try:
            known = {backup.id for backup in self._view.backups()}
        except HaypileError:
            return False
        return known >= {backup.id for backup in backups}

    def rebuild(self, backups: Sequence[Backup]) -> list[Backup]:
        """Returns the same backups, as the catalog knows them afterwards."""
        try:
            self._access.refresh_catalog(self._job, self._plan, self._destination)
        except HaypileError as error:
            # A damaged archive is no reason not to restore from another.
            if error.reason is not Reason.REPOSITORY_DAMAGED or not self.knows(backups):
                raise
        now = self._view.backups()
        return [_successor(backup, now) for backup in backups]

    def attempt(self, backup: Backup, work: Callable[[Backup], T]) -> T:
        try:
            return work(backup)
        except HaypileError as error:
            if error.reason not in CATALOG_FAULTS:
                raise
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

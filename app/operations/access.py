"""The way from a plan to its repository: finding it, opening it, and keeping its catalog."""

import contextlib
import os
import shutil
import time

from app.borg import on_disk
from app.borg.locks import RepositoryLock
from app.borg.tasks import Index, Repo, Scope
from app.catalog.local_files import LocalFiles
from app.catalog.view import BackupsView
from app.desktop import drives
from app.errors import HaypileError, Reason
from app.events import CatalogChanged, JobKind
from app.jobs import RunningJob
from app.model.archive import FOREIGN_SERIES
from app.model.place import Space
from app.model.plan import Destination, Plan, Role, Selection
from app.operations import pending_password
from app.operations.context import Context

_SECONDS_FRESH = 30


def series_for(plan: Plan) -> str:
    return FOREIGN_SERIES if plan.role is Role.FOREIGN else plan.id


def space_at(folder: bytes) -> Space:
    usage = shutil.disk_usage(os.fsdecode(folder))
    return Space(usage.free, usage.total)


class Access:
    def __init__(self, context: Context):
        self._context = context

    def find(self, destination: Destination) -> bytes | None:
        """Where the repository is now. Mounts nothing, and raises if another is in its place.

        A server is taken to be at its address: only a task finds out.
        """
        if destination.server:
            return destination.folder
        drive = destination.drive
        return self._search(destination, drives.mount_point(drive.uuid) if drive else None)

    def reach(self, destination: Destination) -> bytes:
        """Like `find`, but it mounts the drive, and raises when the repository is absent."""
        drive = destination.drive
        folder = self.find(destination)
        if not folder and drive:
            folder = self._search(destination, drives.mount(drive.uuid))
        if not folder:
            raise HaypileError(
                Reason.DESTINATION_ABSENT, destination.folder, drive.label if drive else ""
            )
        return folder

    def space(self, destination: Destination) -> Space | None:
        with contextlib.suppress(OSError):
            if not destination.server and (folder := self.find(destination)):
                return space_at(folder)
        return None

    def repo(self, destination: Destination, may_prompt: bool = True) -> Repo:
        return self._context.local_keys.for_repo(self.repo_for_borg(destination, may_prompt))

    def repo_for_borg(self, destination: Destination, may_prompt: bool = True) -> Repo:
        """Without the key to our own files."""
        repo = self.repo_as_it_is(destination, may_prompt)
        return pending_password.caught_up(self._context, destination, repo)

    def repo_as_it_is(self, destination: Destination, may_prompt: bool = True) -> Repo:
        """Without first giving it a new password that it has missed."""
        if destination.is_unopened:
            raise HaypileError(Reason.DESTINATION_UNOPENED, destination.folder)
        folder = self.reach(destination)
        password = self._context.passwords.get(destination, may_prompt)
        return Repo(
            folder,
            destination.repository_id,
            destination.encrypted,
            self._context.folders,
            password,
            destination.server,
        )

    def repo_for(self, job: RunningJob, destination: Destination, may_prompt: bool = True) -> Repo:
        """The job can be stopped while this waits for the keyring's dialog or a hung disk."""
        return job.unless_stopped(lambda: self.repo(destination, may_prompt and not job.scheduled))

    def scope(
        self, selection: Selection, source_mounts: tuple[bytes, ...] = (), is_encrypted: bool = True
    ) -> Scope:
        folders = self._context.folders
        return Scope(selection, folders, self.repositories(), source_mounts, is_encrypted)

    def repositories(self) -> tuple[bytes, ...]:
        """Every folder where one of our repositories may be."""
        destinations = {d for plan in self._context.store.plans.all() for d in plan.destinations}
        folders = {destination.folder for destination in destinations if not destination.server}
        for drive in {destination.drive for destination in destinations if destination.drive}:
            if top := drives.mount_point(drive.uuid):
                folders.add(os.path.join(top, drive.relative_path))
        return tuple(folders)

    def view(self, plan: Plan, repository_id: str) -> BackupsView:
        return BackupsView(
            lambda: self.local_files(plan.at(repository_id)).catalog, series_for(plan)
        )

    def local_files(self, destination: Destination) -> LocalFiles:
        """Raises without the password."""
        return self._context.local_keys.files(destination, lambda: self.repo(destination, False))

    def is_busy(self, repository_id: str) -> bool:
        return not RepositoryLock(self._context.folders.lock(repository_id)).is_free(exclusive=True)

    def catalog_is_current(self, plan: Plan, destination: Destination) -> bool:
        """Never on a server, which has to be asked."""
        folder = self.reach(destination)
        try:
            stamp = self._stamp(plan, destination)
            return not destination.server and stamp == on_disk.state_stamp(folder)
        except OSError:
            return False

    def refresh_catalog(
        self, job: RunningJob, plan: Plan, destination: Destination, gives_way: bool = False
    ) -> bool:
        """False if it gave way: it stopped between two archives, for a job that waits."""
        if self.catalog_is_current(plan, destination) or self._just_looked(job, plan, destination):
            return True
        repository_id = destination.repository_id
        lock = RepositoryLock(self._context.folders.lock(repository_id))

        def others_wait(message: object) -> bool:
            return (
                gives_way
                and isinstance(message, CatalogChanged)
                and (self._context.jobs.others_wait(repository_id) or lock.is_wanted())
            )

        task = Index(self.repo_for(job, destination), series_for(plan))
        try:
            with job.locked(exclusive=True):
                job.run(task, others_wait)
        except HaypileError as error:
            if error.reason is not Reason.STOPPED or job.activity.stopping:
                raise
            return False
        finally:
            self._context.publish(CatalogChanged(repository_id))
        return True

    def _stamp(self, plan: Plan, destination: Destination) -> str | None:
        try:
            with self.view(plan, destination.repository_id).reading() as reader:
                return reader.timeline.stamp
        except (HaypileError, OSError):
            return None

    def _just_looked(self, job: RunningJob, plan: Plan, destination: Destination) -> bool:
        """A backup brings the catalog up to date, so what follows it need not connect again."""
        if not destination.server or job.activity.kind is not JobKind.BACKUP:
            return False
        try:
            return 0 <= time.time() - float(self._stamp(plan, destination) or "") < _SECONDS_FRESH
        except ValueError:
            return False

    def _search(self, destination: Destination, mount_point: bytes | None) -> bytes | None:
        drive = destination.drive
        on_drive = (
            drive
            and mount_point
            and os.path.normpath(os.path.join(mount_point, drive.relative_path))
        )
        # Without UDisks2 a drive is still found where it was. Another drive may be there instead.
        folder = on_drive or destination.folder
        if not self._context.shares.answers(folder):
            return None
        found = on_disk.repository_id(folder)
        if found and not destination.accepts(found) and (on_drive or not drive):
            raise HaypileError(Reason.DESTINATION_REPLACED, folder)
        return folder if found and destination.accepts(found) else None

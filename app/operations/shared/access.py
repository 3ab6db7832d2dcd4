"""From a destination to what the engine needs: where its repository is now, and its password."""

import contextlib
import os
import shutil
from dataclasses import replace

from app.desktop import drives, keyring
from app.desktop.gvfs import GioShare
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Reason
from app.domain.location import Cloud, Space
from app.domain.plan import Selection
from app.jobs.locks import RepositoryLock
from app.jobs.running_job import RunningJob
from app.jobs.tasks import RepoSpec, SourceScope
from app.locations import on_disk
from app.operations.shared import pending_password
from app.operations.shared.computer import computer_id
from app.operations.shared.context import Context


def space_at(folder: bytes) -> Space:
    usage = shutil.disk_usage(os.fsdecode(folder))
    return Space(usage.free, usage.total)


class RepositoryAccess:
    def __init__(self, context: Context):
        self._context = context

    def find(self, destination: Destination) -> bytes | None:
        """Where the repository is now. Mounts nothing, and raises if another is in its place.

        A remote one is assumed to be at its address: only the engine can find out.
        """
        if destination.location.is_remote:
            return destination.address
        drive = destination.drive
        return self._search(destination, drives.mount_point(drive.uuid) if drive else None)

    def reach(self, destination: Destination) -> bytes:
        """Like `find`, but it mounts the drive or share, and raises if the repository is absent."""
        drive = destination.drive
        folder = self.find(destination)
        if not folder and drive:
            folder = self._search(destination, drives.mount(drive.uuid))
        if (
            not folder
            and (share := GioShare.holding(destination.address))
            and not share.is_mounted()
        ):
            share.mount()
            folder = self.find(destination)
        if not folder:
            raise HaypileError(Reason.DESTINATION_ABSENT, destination.address, destination.label)
        return folder

    def space(self, destination: Destination) -> Space | None:
        with contextlib.suppress(OSError):
            if not destination.location.is_remote and (folder := self.find(destination)):
                return space_at(folder)
        return None

    def repo(self, destination: Destination, may_prompt: bool = True) -> RepoSpec:
        """Mounts the drive, fetches the password, and finishes a pending password change."""
        return self._context.local_keys.for_repo(
            self.spec_without_local_key(destination, may_prompt)
        )

    def spec_without_local_key(self, destination: Destination, may_prompt: bool = True) -> RepoSpec:
        """Like `repo`, without the key to the catalog and our other local files."""
        repo = self.repo_with_current_password(destination, may_prompt)
        return pending_password.apply_pending(self._context, destination, repo, may_prompt)

    def repo_with_current_password(
        self, destination: Destination, may_prompt: bool = True
    ) -> RepoSpec:
        """Like `spec_without_local_key`, but a pending change of password stays pending."""
        if destination.is_unopened:
            raise HaypileError(Reason.DESTINATION_UNOPENED, destination.address)
        repo = self.spec_without_password(destination, self.reach(destination), may_prompt)
        return replace(repo, password=self._context.passwords.get(destination, may_prompt))

    def spec_without_password(
        self, destination: Destination, address: bytes, may_prompt: bool = True
    ) -> RepoSpec:
        """A RepoSpec for that address, with a cloud's login, but without the backups' password."""
        context, repository_id = self._context, destination.repository_id
        location = destination.location.found_at(address)
        repo = RepoSpec(location, repository_id, destination.encrypted, context.folders, None)
        if not isinstance(location, Cloud):
            return repo
        return replace(
            repo,
            location=context.secrets.signed_in(location, destination.password_storage, may_prompt),
            computer=computer_id(context.store),
            takes_over=context.store.state.takes_over(repository_id).get(),
        )

    def spec_for_job(
        self, job: RunningJob, destination: Destination, may_prompt: bool = True
    ) -> RepoSpec:
        """Like `repo`, but the job can be stopped while it waits for the keyring or a hung disk."""

        def spec() -> RepoSpec:
            # An answer also holds for the jobs that were waiting for their turn.
            is_unwanted = job.scheduled or keyring.was_declined_since(job.created)
            return self.repo(destination, may_prompt and not is_unwanted)

        return job.unless_stopped(spec)

    def scope(
        self, selection: Selection, source_mounts: tuple[bytes, ...] = (), is_encrypted: bool = True
    ) -> SourceScope:
        folders = self._context.folders
        return SourceScope(selection, folders, self.repositories(), source_mounts, is_encrypted)

    def repositories(self) -> tuple[bytes, ...]:
        """Every folder where one of our repositories may be."""
        destinations = {each for _, each in self._context.store.plans.destinations()}
        folders = {each.address for each in destinations if not each.location.is_remote}
        for drive in {destination.drive for destination in destinations if destination.drive}:
            if top := drives.mount_point(drive.uuid):
                folders.add(drive.path_below(top))
        return tuple(folders)

    def is_busy(self, repository_id: str) -> bool:
        return not RepositoryLock(self._context.folders.lock(repository_id)).is_free(exclusive=True)

    def _search(self, destination: Destination, mount_point: bytes | None) -> bytes | None:
        drive = destination.drive
        on_drive = drive and mount_point and drive.path_below(mount_point)
        # Without UDisks2 a drive is still found where it was. Another drive may be there instead.
        folder = on_drive or destination.address
        if not self._context.shares.answers(folder):
            return None
        found = on_disk.repository_id(folder)
        if not found and (on_drive or not drive):
            on_disk.require_config(folder)
        if found and not destination.accepts(found) and (on_drive or not drive):
            raise HaypileError(Reason.DESTINATION_REPLACED, folder)
        return folder if found and destination.accepts(found) else None

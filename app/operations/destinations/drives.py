"""External drives as the user handles them: list, mount, eject, and take ownership."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from app.desktop import drives
from app.domain.backup import Mount
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Reason
from app.domain.events import DrivesChanged, JobKind
from app.domain.location import Drive, Space
from app.domain.paths import is_within
from app.operations.shared.access import space_at
from app.operations.shared.operation import Operation

_SECONDS_FOR_A_JOB_TO_STOP = 10
_ONLY_READING = (JobKind.CHECK, JobKind.READ, JobKind.INDEX)


@dataclass
class Drives(Operation):
    _mounted_backups: Callable[[], Sequence[Mount]]

    def mount(self, uuid: str) -> bytes:
        mount_point = drives.mount(uuid, interactive=True)
        if mount_point is None:
            raise HaypileError(Reason.DESTINATION_ABSENT, subject=self._label(uuid))
        return mount_point

    def eject(self, uuid: str, interactive: bool = True) -> None:
        """Once this returns, the drive is safe to unplug."""
        if interactive:
            self.stop_reading(uuid)
        affected = drives.sharing_hardware(uuid)
        if self._is_in_use(affected):
            raise HaypileError(Reason.DESTINATION_BUSY, subject=self._label(uuid))
        if not drives.eject(uuid, interactive):
            raise HaypileError(Reason.DESTINATION_ABSENT, subject=self._label(uuid))

    def stop_reading(self, uuid: str) -> None:
        """Stops checks, previews and the like on a drive that the user wants to eject."""
        uuids = {drive.uuid for drive in drives.sharing_hardware(uuid)}
        destinations = (each for _, each in self._context.store.plans.destinations())
        held = {
            each.repository_id for each in destinations if each.drive and each.drive.uuid in uuids
        }
        reading = [
            job
            for job in self._context.jobs.active()
            if job.activity.kind in _ONLY_READING and job.activity.repository_id in held
        ]
        for job in reading:
            job.stop()
        for job in reading:
            with suppress(HaypileError, TimeoutError):
                job.wait(_SECONDS_FOR_A_JOB_TO_STOP)

    def eject_if_asked(self, destination: Destination) -> bool:
        """Call after a backup. Returns whether the drive was ejected. One in use is left alone."""
        if not (destination.drive and destination.eject_after_backup):
            return False
        try:
            self.eject(destination.drive.uuid, interactive=False)
        except HaypileError as error:
            if error.reason in (Reason.DESTINATION_BUSY, Reason.DESTINATION_ABSENT):
                return False
            raise
        return True

    def take_ownership(self, uuid: str) -> None:
        if not drives.take_ownership(uuid):
            raise HaypileError(Reason.DESTINATION_ABSENT, subject=self._label(uuid))

    def uuid_at(self, folder: bytes) -> str | None:
        drive = drives.drive_of(folder)
        return drive.uuid if drive else None

    def watch(self, changed: Callable[[], None]) -> Callable[[], None]:
        """Calls back on another thread. Returns the function that stops it."""
        return drives.watch_drives(lambda _came_or_went: changed())

    def announce_changes(self) -> Callable[[], None]:
        """Publish DrivesChanged until the returned function is called."""
        return drives.watch_drives(lambda moved: self._context.publish(DrivesChanged(moved)))

    def _is_in_use(self, affected: list[Drive]) -> bool:
        """A job may have no file open at this instant, so the kernel would allow unmounting."""
        uuids = {drive.uuid for drive in affected}
        tops = [drive.mount_point for drive in affected if drive.mount_point]
        plans = self._context.store.plans.all()
        destinations = {
            (plan.id, destination.repository_id)
            for plan in plans
            for destination in plan.destinations
            if destination.drive and destination.drive.uuid in uuids
        }
        repositories = {repository_id for _plan_id, repository_id in destinations}
        mounted = {mount.plan_id for mount in self._mounted_backups()}
        reading = {
            plan.id
            for plan in plans
            for source in plan.settings.selection.tops
            if any(is_within(source, top) for top in tops)
        }
        activities = [job.activity for job in self._context.jobs.active()]
        return (
            any(each.repository_id in repositories for each in activities)
            or any(each.kind is JobKind.BACKUP and each.plan_id in reading for each in activities)
            or any(plan_id in mounted for plan_id, _repository_id in destinations)
            or any(map(self._access.is_busy, repositories))
        )

    def _label(self, uuid: str) -> str:
        known = (each.drive for _, each in self._context.store.plans.destinations())
        return next((drive.label for drive in known if drive and drive.uuid == uuid), uuid)

    # Last, because its name hides the built-in from the annotations below it.
    def list(self) -> list[Drive]:
        return [replace(drive, space=_space(drive)) for drive in drives.external_drives()]


def _space(drive: Drive) -> Space | None:
    if drive.mount_point is None:
        return None
    try:
        return space_at(drive.mount_point)
    except OSError:
        return None

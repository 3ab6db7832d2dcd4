"""Whether a destination is present. Probing mounts nothing, and gives up on one that hangs."""

from app.desktop.drives import is_plugged_in, mount_point
from app.desktop.gvfs import GioShare
from app.desktop.hanging import HangGuard
from app.domain.destination import Destination
from app.domain.errors import HaypileError
from app.domain.location import Space
from app.domain.values import frozen
from app.operations.shared.access import RepositoryAccess


@frozen
class Availability:
    present: bool = False
    space: Space | None = None
    lacks_backups: bool = False
    """Its drive is mounted, and the repository is not on it."""


class AvailabilityProbe:
    def __init__(self, access: RepositoryAccess):
        self._access = access
        self._guard = HangGuard()

    def look(self, destination: Destination) -> Availability:
        if destination.location.is_remote:
            return Availability(present=True)  # Only a run can tell. Failed runs back off.
        try:
            return self._guard.call(destination, lambda: self._look(destination))
        except TimeoutError:
            return Availability()
        except HaypileError:
            return Availability(present=True)  # Something is wrong there. A run will say what.

    def _look(self, destination: Destination) -> Availability:
        if space := self._access.space(destination):
            return Availability(True, space)
        if (share := GioShare.holding(destination.address)) and not share.is_mounted():
            return Availability(present=True)  # As with a server, only a run can tell.
        drive = destination.drive
        if drive is None or not is_plugged_in(drive.uuid):
            return Availability()
        # The mount is checked before and after, in case the drive is being mounted or ejected.
        lacks = mount_point(drive.uuid) and not self._access.find(destination)
        return Availability(True, lacks_backups=bool(lacks and mount_point(drive.uuid)))

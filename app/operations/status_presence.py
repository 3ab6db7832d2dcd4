"""Whether a destination is there. It mounts nothing, and a hung one holds up nobody for long."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass

from app.desktop.drives import is_plugged_in, mount_point
from app.errors import HaypileError
from app.model.place import Space
from app.model.plan import Destination
from app.operations.access import Access

_PATIENCE_SECONDS = 10.0


@dataclass(frozen=True)
class Sighting:
    present: bool = False
    space: Space | None = None
    lacks_backups: bool = False
    """Its drive is mounted, and the repository is not on it."""


class Lookout:
    def __init__(self, access: Access):
        self._access = access
        self._lock = threading.Lock()
        self._hung: dict[Destination, Future[Sighting]] = {}

    def look(self, destination: Destination) -> Sighting:
        if destination.server:
            return Sighting(present=True)  # Only trying tells, and a failed try backs off.
        with self._lock:
            self._hung = {key: look for key, look in self._hung.items() if not look.done()}
            if destination in self._hung:
                return Sighting()
        answer: Future[Sighting] = Future()
        # A daemon, since a call into a dead share can be neither interrupted nor waited for.
        threading.Thread(target=self._answer, args=(destination, answer), daemon=True).start()
        try:
            return answer.result(_PATIENCE_SECONDS)
        except TimeoutError:
            with self._lock:
                self._hung[destination] = answer
            return Sighting()

    def _answer(self, destination: Destination, answer: Future[Sighting]) -> None:
        try:
            answer.set_result(self._sight(destination))
        except HaypileError:
            # Something is there, but not in order. A run says what, where waiting would not.
            answer.set_result(Sighting(present=True))
        except Exception as error:
            answer.set_exception(error)

    def _sight(self, destination: Destination) -> Sighting:
        if space := self._access.space(destination):
            return Sighting(True, space)
        drive = destination.drive
        if drive is None or not is_plugged_in(drive.uuid):
            return Sighting()
        # Looking again, between two looks at the mount, rules out one that is coming or going.
        lacks = mount_point(drive.uuid) and not self._access.find(destination)
        return Sighting(True, lacks_backups=bool(lacks and mount_point(drive.uuid)))

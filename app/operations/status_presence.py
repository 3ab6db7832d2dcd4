"""Whether a destination is there. It mounts nothing, and a hung one holds up nobody for long."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass

from app.desktop.drives import is_plugged_in
from app.errors import HaypileError
from app.model.place import Space
from app.model.plan import Destination
from app.operations.access import Access

_PATIENCE_SECONDS = 10.0


@dataclass(frozen=True)
class Sighting:
    present: bool = False
    space: Space | None = None


class Lookout:
    def __init__(self, access: Access):
        self._access = access
        self._lock = threading.Lock()
        self._hung: dict[Destination, Future[Sighting]] = {}

    def look(self, destination: Destination) -> Sighting:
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
        return Sighting(destination.drive is not None and is_plugged_in(destination.drive.uuid))

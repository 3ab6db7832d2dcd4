"""After a backup to a drive, ejects the drive or offers to.

A drive gives one notice each time that it is plugged in, so one that stays connected is silent.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from app.desktop.drives import is_plugged_in
from app.domain.errors import HaypileError, Reason
from app.domain.notices import Notice, NoticeKind
from app.domain.plan import Plan
from app.domain.run import Run
from app.operations.destinations.drives import Drives


class DriveEjection:
    """Not thread-safe. Each notice is returned with its drive's UUID."""

    def __init__(self, drives: Drives):
        self._drives = drives
        self.stop_reading = drives.stop_reading
        self._to_eject: dict[str, Notice] = {}
        self._seen_away: set[str] = set()
        self._announced: set[str] = set()

    @property
    def is_waiting(self) -> bool:
        return bool(self._to_eject)

    def note_absences(self, plans: Iterable[Plan]) -> None:
        uuids = {each.drive.uuid for plan in plans for each in plan.destinations if each.drive}
        away = {uuid for uuid in uuids if not is_plugged_in(uuid)}
        self._seen_away |= away
        self._announced -= away
        self._to_eject = {u: n for u, n in self._to_eject.items() if u in uuids - away}

    def after_backup(self, plan: Plan, run: Run) -> Iterator[tuple[str, Notice]]:
        for destination in plan.destinations:
            if destination.repository_id != run.repository_id or destination.drive is None:
                continue
            uuid = destination.drive.uuid
            notice = Notice(NoticeKind.READY_TO_EJECT, plan, destination)
            if destination.eject_after_backup:
                self.request(uuid, notice, by_user=not run.scheduled)
            elif uuid in self._seen_away and uuid not in self._announced:
                self._announced.add(uuid)
                yield uuid, notice

    def request(self, uuid: str, notice: Notice, by_user: bool) -> None:
        """Ejects the drive as soon as no job needs it."""
        self._to_eject[uuid] = notice
        if by_user:
            self._announced.discard(uuid)

    def eject_those_free(self) -> Iterator[tuple[str, Notice]]:
        for uuid, notice in list(self._to_eject.items()):
            try:
                self._drives.eject(uuid, interactive=False)
                outcome = replace(notice, kind=NoticeKind.SAFE_TO_UNPLUG, problem=None)
            except HaypileError as error:
                if error.reason is Reason.DESTINATION_BUSY:
                    continue
                if error.reason is Reason.DESTINATION_ABSENT:
                    del self._to_eject[uuid]
                    continue
                outcome = replace(notice, kind=NoticeKind.EJECT_FAILED, problem=error.problem)
            del self._to_eject[uuid]
            if uuid not in self._announced:
                self._announced.add(uuid)
                yield uuid, outcome

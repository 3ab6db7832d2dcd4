"""Which of a plan's destinations the user means, or is best read from."""

import contextlib
import os
import posixpath
from dataclasses import replace
from datetime import datetime, timedelta

from app.catalog.view import BackupsView
from app.desktop.drives import is_plugged_in
from app.desktop.shares import is_on_share
from app.errors import HaypileError, Reason
from app.model.plan import SUBFOLDER, Destination, Plan
from app.model.run import Run
from app.model.server import Location, Server
from app.operations import places
from app.operations.access import Access, series_for
from app.operations.context import Context
from app.rules.addresses import is_same_place

_SIDE_BY_SIDE = timedelta(seconds=1)


def distance(destination: Destination) -> int:
    """A disk is nearer than a share, and a share nearer than a server."""
    return 2 if destination.server else int(is_on_share(destination.folder))


class DestinationChoice:
    def __init__(self, context: Context):
        self._context = context
        self._runs = context.store.runs
        self._access = Access(context)

    def at(self, plan: Plan, location: Location) -> Destination:
        if isinstance(location, Server):
            for each in plan.destinations:
                if each.server and _is_meant(location, each.server):
                    return each
            raise HaypileError(Reason.DESTINATION_UNKNOWN, location.address.encode())
        folders = [each for each in plan.destinations if not each.server]
        # Two drives used in turn may mount at one path, which then means the one that is there.
        drives_here = [(each, self._find(each)) for each in folders if each.drive]
        known = [*drives_here, *((each, each.folder) for each in folders)]
        for resolve in (os.path.normpath, os.path.realpath):
            for each, folder in known:
                if folder and resolve(location) in _spellings(folder):
                    return each
        raise HaypileError(Reason.DESTINATION_UNKNOWN, location)

    def best(self, plan: Plan) -> Destination:
        """The one with the newest backup that can be reached, and of those the nearest.

        With none there, it is the one with the newest backup.
        """
        if len(plan.destinations) == 1:
            return plan.destinations[0]
        latest = {each: self._latest(plan, each) for each in plan.destinations}
        there = sorted(filter(self._seems_there, latest), key=distance)
        while True:
            among = there or list(latest)
            unbeaten = (d for d in among if not any(_is_newer(latest[o], latest[d]) for o in among))
            best = next(unbeaten, among[0])
            if len(there) < 2 or not best.server or self._answers(best):
                return best
            there.remove(best)

    def fresher(self, plan: Plan, than: Destination) -> Run | None:
        """The newest backup elsewhere, if that is newer than any here."""
        backups = {d: self._runs.last_backup(plan.id, d.repository_id) for d in plan.destinations}
        ours = backups.pop(than, None)
        best = max(filter(None, backups.values()), key=lambda run: run.id, default=None)
        return best if ours and _is_newer(best, ours) else None

    def _latest(self, plan: Plan, destination: Destination) -> Run | datetime | None:
        """A new computer has no history, but may have listed the backups."""
        if run := self._runs.last_backup(plan.id, destination.repository_id):
            return run
        with contextlib.suppress(HaypileError):
            files = self._context.local_keys.files(destination)
            return BackupsView(lambda: files.catalog, series_for(plan)).at(None).time
        return None

    def _seems_there(self, destination: Destination) -> bool:
        drive = destination.drive
        return bool(
            destination.server or (drive and is_plugged_in(drive.uuid)) or self._find(destination)
        )

    def _answers(self, destination: Destination) -> bool:
        try:
            place = places.inspect(destination.server or b"", for_writing=False)
        except HaypileError:
            return False
        return place.repository_id == destination.repository_id

    def _find(self, destination: Destination) -> bytes | None:
        try:
            return self._access.find(destination)
        except HaypileError:
            return None


def _is_newer(one: Run | datetime | None, other: Run | datetime | None) -> bool:
    """Backups that ran side by side are equally new. The history's order knows no wrong clock."""
    if one is None or other is None:
        return one is not None
    if isinstance(one, Run) and isinstance(other, Run):
        ended = other.finished or other.started
        return one.id > other.id and not other.started - _SIDE_BY_SIDE <= one.started <= ended
    first, second = (each.started if isinstance(each, Run) else each for each in (one, other))
    return first > second + _SIDE_BY_SIDE


def _spellings(folder: bytes) -> list[bytes]:
    """A destination is also known by the folder that was chosen, in which we made ours."""
    parent, name = posixpath.split(folder)
    return [folder, parent] if name.startswith(SUBFOLDER) else [folder]


def _is_meant(typed: Server, known: Server) -> bool:
    paths = _spellings(known.path.encode())
    return any(is_same_place(typed, replace(known, path=path.decode())) for path in paths)

"""Which of a plan's destinations the user means, or is best read from."""

import os
import posixpath
from dataclasses import replace

from app.desktop.drives import is_plugged_in
from app.desktop.shares import is_on_share
from app.errors import HaypileError, Reason
from app.model.plan import SUBFOLDER, Destination, Plan
from app.model.run import Run
from app.model.server import Location, Server
from app.operations.access import Access
from app.operations.context import Context
from app.rules.addresses import is_same_place


def distance(destination: Destination) -> int:
    """A disk is nearer than a share, and a share nearer than a server."""
    return 2 if destination.server else int(is_on_share(destination.folder))


class DestinationChoice:
    def __init__(self, context: Context):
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

    def nearest(self, plan: Plan) -> Destination:
        """The nearest that is there, though one that has backups goes before one that has none.

        A server is taken to be there. With none there, it is the one with the newest backup.
        """
        if len(plan.destinations) == 1:
            return plan.destinations[0]
        newest = {each: self._last_backup_id(plan, each) for each in plan.destinations}
        ranked = sorted(newest, key=lambda each: (not newest[each], distance(each)))
        return next(filter(self._is_there, ranked), max(ranked, key=newest.__getitem__))

    def fresher(self, plan: Plan, than: Destination) -> Run | None:
        """The newest backup elsewhere, if it began after the last one here had ended."""
        backups = {d: self._runs.last_backup(plan.id, d.repository_id) for d in plan.destinations}
        ours = backups.pop(than, None)
        best = max(filter(None, backups.values()), key=lambda run: run.started, default=None)
        return best if best and ours and best.started > (ours.finished or ours.started) else None

    def _last_backup_id(self, plan: Plan, destination: Destination) -> int:
        run = self._runs.last_backup(plan.id, destination.repository_id)
        return run.id if run else 0

    def _is_there(self, destination: Destination) -> bool:
        drive = destination.drive
        return bool(
            destination.server or (drive and is_plugged_in(drive.uuid)) or self._find(destination)
        )

    def _find(self, destination: Destination) -> bytes | None:
        try:
            return self._access.find(destination)
        except HaypileError:
            return None


def _spellings(folder: bytes) -> list[bytes]:
    """A destination is also known by the folder that was chosen, in which we made ours."""
    parent, name = posixpath.split(folder)
    return [folder, parent] if name.startswith(SUBFOLDER) else [folder]


def _is_meant(typed: Server, known: Server) -> bool:
    paths = _spellings(known.path.encode())
    return any(is_same_place(typed, replace(known, path=path.decode())) for path in paths)

"""Which of a plan's destinations the user means, or is best read from."""

import contextlib
import os
import posixpath
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from app.catalog.view import BackupsView
from app.desktop.drives import is_plugged_in
from app.desktop.shares import is_on_share
from app.domain.addresses import parse_address
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Reason
from app.domain.location import SUBFOLDER, Address, Cloud, Location, Remote, as_user_input
from app.domain.plan import Plan
from app.domain.run import Run
from app.operations.destinations import inspection
from app.operations.shared.catalogs import series_for
from app.operations.shared.operation import Operation

_SIDE_BY_SIDE = timedelta(seconds=1)


def distance(destination: Destination) -> int:
    """A disk is nearer than a share, and a share nearer than a server. Downloads may cost."""
    if destination.location.check_budget is not None:
        return 3
    return 2 if destination.location.is_remote else int(is_on_share(destination.address))


@dataclass
class DestinationChoice(Operation):
    def __post_init__(self) -> None:
        self._runs = self._context.store.runs

    def pick(self, plan: Plan, address: Address | None) -> Destination:
        """The destination at that address or, without one, the best one to restore from."""
        return self._at(plan, address) if address else self._best(plan)

    def meant_by(self, plan: Plan, text: str) -> Destination:
        """The destination that was given this name, or else the one at this address."""
        if named := next((each for each in plan.destinations if each.is_called(text)), None):
            return named
        try:
            return self._at(plan, parse_address(text))
        except HaypileError as error:
            is_a_name = not {"/", ":"} & set(text) and any(d.nickname for d in plan.destinations)
            if is_a_name:  # Not the folder that it would be in the working directory.
                raise HaypileError(Reason.DESTINATION_UNKNOWN, subject=text) from error
            raise

    def known_cloud(self, typed: Cloud) -> Cloud | None:
        """The location of any plan's destination at that address, with all its settings."""
        for _, each in self._context.store.plans.destinations():
            if isinstance(each.location, Cloud) and _is_meant(each.location, typed):
                return each.location
        return None

    def _at(self, plan: Plan, address: Address) -> Destination:
        if not isinstance(address, bytes):
            for each in plan.destinations:
                if _is_meant(each.location, address):
                    return each
            raise HaypileError(Reason.DESTINATION_UNKNOWN, address.address)
        folders = [each for each in plan.destinations if not each.location.is_remote]
        # Two drives used in turn may mount at the same path. The one that is present wins.
        drives_here = [(each, self._find(each)) for each in folders if each.drive]
        known = [*drives_here, *((each, each.address) for each in folders)]
        for resolve in (os.path.normpath, os.path.realpath):
            for each, folder in known:
                if folder and resolve(address) in _spellings(folder):
                    return each
        raise HaypileError(Reason.DESTINATION_UNKNOWN, address)

    def _best(self, plan: Plan) -> Destination:
        """Of the reachable destinations with the newest backup, the nearest.

        If none is reachable, the one with the newest backup.
        """
        if len(plan.destinations) == 1:
            return plan.destinations[0]
        latest = {each: self._latest(plan, each) for each in plan.destinations}
        there = sorted(filter(self._seems_there, latest), key=distance)
        while True:
            among = there or list(latest)
            unbeaten = (d for d in among if not any(_is_newer(latest[o], latest[d]) for o in among))
            best = next(unbeaten, among[0])
            if len(there) < 2 or not best.location.is_remote or self._answers(best):
                return best
            there.remove(best)

    def newer_elsewhere(self, plan: Plan, than: Destination) -> Run | None:
        """The newest backup at another destination, if it is newer than the last at `than`."""
        backups = {d: self._runs.last_backup(plan.id, d.repository_id) for d in plan.destinations}
        ours = backups.pop(than, None)
        best = max(filter(None, backups.values()), key=lambda run: run.id, default=None)
        return best if ours and _is_newer(best, ours) else None

    def _latest(self, plan: Plan, destination: Destination) -> Run | datetime | None:
        """The last backup's run, or its time from the catalog: a new computer has no history."""
        if run := self._runs.last_backup(plan.id, destination.repository_id):
            return run
        with contextlib.suppress(HaypileError):
            files = self._context.local_keys.files(destination)
            return BackupsView(lambda: files.catalog, series_for(plan)).at(None).time
        return None

    def _seems_there(self, destination: Destination) -> bool:
        drive = destination.drive
        return bool(
            destination.location.is_remote
            or (drive and is_plugged_in(drive.uuid))
            or self._find(destination)
        )

    def _answers(self, destination: Destination) -> bool:
        try:
            location = self._context.secrets.signed_in(destination.location, may_prompt=False)
            found = inspection.inspect(as_user_input(location), for_writing=False)
        except HaypileError:
            return False
        return found.repository_id == destination.repository_id

    def _find(self, destination: Destination) -> bytes | None:
        try:
            return self._access.find(destination)
        except HaypileError:
            return None


def _is_meant(location: Location, typed: Remote) -> bool:
    """The user may leave out our subfolder, and a cloud's login."""
    if isinstance(typed, Cloud) and isinstance(location, Cloud) and not typed.user:
        typed = replace(typed, user=location.user)
    return any(map(location.is_same_place, (typed, typed.subfolder())))


def _is_newer(one: Run | datetime | None, other: Run | datetime | None) -> bool:
    """Overlapping runs are equally new. Runs are compared by id, since the clock may be wrong."""
    if one is None or other is None:
        return one is not None
    if isinstance(one, Run) and isinstance(other, Run):
        ended = other.finished or other.started
        return one.id > other.id and not other.started - _SIDE_BY_SIDE <= one.started <= ended
    first, second = (each.started if isinstance(each, Run) else each for each in (one, other))
    return first > second + _SIDE_BY_SIDE


def _spellings(folder: bytes) -> list[bytes]:
    """The user may also name a destination by the folder in which we made our subfolder."""
    parent, name = posixpath.split(folder)
    return [folder, parent] if name.startswith(SUBFOLDER) else [folder]

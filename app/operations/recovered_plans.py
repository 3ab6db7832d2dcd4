"""Makes plans from what a repository's archives say of themselves. All of that is untrusted."""

import contextlib
import os
import re
from dataclasses import replace
from datetime import datetime
from itertools import count

from app.borg import on_disk
from app.borg.tasks import Contents
from app.errors import HaypileError, Reason
from app.events import PlansChanged
from app.model.archive import Comment, new_plan_id
from app.model.origin import Origin
from app.model.paths import is_within
from app.model.plan import MAX_NAME_LENGTH, Destination, Plan, Role, Selection, Settings
from app.model.schedule import Frequency, Retention, Schedule
from app.operations.context import Context
from app.operations.mass_changes import MassChanges
from app.rules.addresses import check_server, is_same_place
from app.rules.moving import is_plain, mounts_at, selection_at
from app.rules.settings import check_settings

_MAX_DESTINATIONS = 20


class RecoveredPlans:
    def __init__(self, context: Context):
        self._context = context
        self._store = context.store.plans

    def add(self, destination: Destination, contents: Contents) -> list[Plan]:
        """A plan for each of ours that backed up there, and one for all other archives."""
        known = {plan.id: plan for plan in self._store.all()}
        # Joining a plan that runs here would start backups and pruning there, unasked. So would
        # taking a copy of its repository for the repository itself.
        running = [
            plan
            for plan in known.values()
            if plan.id in contents.plans
            and plan.role is Role.ACTIVE
            and not _uses(plan, destination)
        ]
        plans = [
            self._recover(plan_id, comment, destination, Role.RECOVERED)
            for plan_id, comment in contents.plans.items()
            if known.get(plan_id) not in running
        ]
        if contents.foreign_archives:
            foreign = (
                p.id
                for p in known.values()
                if p.role is Role.FOREIGN and p.has(destination.repository_id)
            )
            plans.append(
                self._recover(next(foreign, new_plan_id()), None, destination, Role.FOREIGN)
            )
        if running and not plans:
            raise HaypileError(Reason.PLAN_RUNS_HERE, destination.folder, running[0].name)
        if not plans:
            raise HaypileError(Reason.NO_BACKUPS, destination.folder)
        self._context.publish(PlansChanged())
        return plans

    def origin(self, plan: Plan) -> Origin:
        """Its destinations are those that the plan once had, and does not have here."""
        origin = self._context.store.preferences.get(_origin_key(plan.id), Origin, Origin())
        others = (each for each in origin.destinations if not plan.has(each.repository_id))
        return replace(origin, destinations=tuple(others))

    def _recover(
        self, plan_id: str, comment: Comment | None, destination: Destination, role: Role
    ) -> Plan:
        """A plan that we already have learns where its destination is now, and keeps the rest."""
        plans = self._store.all()
        if known := next((plan for plan in plans if plan.id == plan_id), None):
            if known.role is Role.ACTIVE and destination.server:
                return known  # With its key and limits.
            if known.role is Role.RECOVERED:
                self._adopt_warning(plan_id, comment, destination)
            return self._store.update(plan_id, lambda plan: with_destination(plan, destination))
        settings = self._trusted(comment) or _idle(destination)
        stem = settings.name[: MAX_NAME_LENGTH - 5]
        names = (settings.name if number == 1 else f"{stem} {number}" for number in count(1))
        name = next(name for name in names if all(plan.name != name for plan in plans))
        if comment:
            listed = filter(None, map(_checked, comment.origin.destinations[:_MAX_DESTINATIONS]))
            origin = replace(comment.origin, destinations=tuple(listed))
            self._context.store.preferences.set(_origin_key(plan_id), origin)
        plan = Plan(
            plan_id,
            self._context.now(),
            replace(settings, name=name),
            (destination,),
            role,
            pinned=comment.pinned if comment else (),
            source_mounts=self._mounts_inside(comment) if comment else (),
        )
        self._store.add(plan)
        self._adopt_warning(plan_id, comment, destination)
        return plan

    def _mounts_inside(self, comment: Comment) -> tuple[bytes, ...]:
        """So that the last backup of a disk stays until that is here too, or forgotten."""
        home, tops = os.path.realpath(os.fsencode(self._context.folders.home)), comment.roots
        inside = (
            mount
            for mount in comment.mounts
            if any(is_within(mount, top.path) and mount != top.path for top in tops)
        )
        return tuple(mounts_at(home, inside, comment.origin.real_home))

    def _adopt_warning(self, plan_id: str, comment: Comment | None, at: Destination) -> None:
        change = comment.warning if comment else None
        if change and all(_is_a_date(time) for time in (change.good_time, change.changed_time)):
            MassChanges(self._context).adopt(
                plan_id, replace(change, repository_id=at.repository_id)
            )

    def _trusted(self, comment: Comment | None) -> Settings | None:
        """Settings read from a repository are checked like typed ones."""
        if comment is None:
            return None
        home = os.fsencode(self._context.folders.home)
        try:
            settings = check_settings(comment.settings)
            selection = selection_at(home, settings.selection, comment.origin)
            return check_settings(replace(settings, selection=selection))
        except HaypileError:
            return None


def _is_a_date(time: datetime) -> bool:
    return time.tzinfo is not None and 1970 <= time.year < 9000


def _uses(plan: Plan, found: Destination) -> bool:
    if not plan.has(found.repository_id):
        return False
    known = plan.at(found.repository_id)
    if known.server and found.server:
        return is_same_place(known.server, found.server)
    if known.server or found.server:
        return False
    if known.drive:
        return known.drive == found.drive
    with contextlib.suppress(HaypileError):
        if (
            known.folder != found.folder
            and on_disk.repository_id(known.folder) == known.repository_id
        ):
            return False
    return True  # It is where it was, or has moved.


def with_destination(plan: Plan, destination: Destination) -> Plan:
    destinations = {each.repository_id: each for each in plan.destinations}
    if old := destinations.get(destination.repository_id):
        destination = replace(
            destination, eject_after_backup=old.eject_after_backup, added=old.added
        )
    destinations[destination.repository_id] = destination
    return replace(plan, destinations=tuple(destinations.values()))


def _origin_key(plan_id: str) -> str:
    return f"origin {plan_id}"


def _checked(destination: Destination) -> Destination | None:
    """The id becomes part of file names, and the address an argument of ssh."""
    if not re.fullmatch("[0-9a-f]{64}", destination.repository_id):
        return None
    if destination.server:
        try:
            server = check_server(destination.server)
        except HaypileError:
            return None
        return replace(destination, folder=server.address.encode(), server=server, drive=None)
    drive = destination.drive
    on_drive = not drive or (
        bool(re.fullmatch(r"[\w-]{1,100}", drive.uuid))
        and drive.label.isprintable()
        and (not drive.relative_path or is_plain(b"/" + drive.relative_path))
    )
    return destination if on_drive and is_plain(destination.folder) else None


def _idle(destination: Destination) -> Settings:
    text = destination.name.decode(errors="replace")
    name = "".join(filter(str.isprintable, text)).strip()[:MAX_NAME_LENGTH] or "Borg"
    return Settings(
        name, Selection(presets=()), Schedule(Frequency.NEVER), Retention(enabled=False)
    )

"""Recovers plans from the comments of a repository's archives, which are untrusted."""

import contextlib
import os
import re
from dataclasses import replace
from datetime import datetime

from app.domain.addresses import check_location
from app.domain.archive import Comment, new_plan_id
from app.domain.destination import Destination, is_repository_id
from app.domain.errors import HaypileError, Reason
from app.domain.events import PlansChanged
from app.domain.location import DEFAULT_CHECK_BUDGET, Cloud, Location
from app.domain.new_home import is_normal_path, mounts_at, selection_at
from app.domain.origin import Origin
from app.domain.paths import is_within
from app.domain.plan import MAX_NAME_LENGTH, Plan, Role, Selection, Settings, unused_name
from app.domain.schedule import Frequency, Retention, Schedule
from app.domain.settings import check_settings
from app.jobs.tasks import RepositorySummary
from app.locations import on_disk
from app.operations.shared.context import Context

_MAX_DESTINATIONS = 20


class RecoveredPlans:
    def __init__(self, context: Context):
        self._context = context
        self._store = context.store.plans

    def add(self, destination: Destination, contents: RepositorySummary) -> list[Plan]:
        """Adds a plan for each plan that backed up there, and one for other tools' archives."""
        known = {plan.id: plan for plan in self._store.all()}
        # Never add it to a plan that is active here, not even as the new address of a copied
        # repository: that would start backups and pruning there, unasked.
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
            raise HaypileError(Reason.PLAN_RUNS_HERE, destination.address, running[0].name)
        if not plans:
            raise HaypileError(Reason.NO_BACKUPS, destination.address)
        self._context.publish(PlansChanged())
        return plans

    def origin(self, plan: Plan) -> Origin:
        """Lists only the destinations that the plan once had, and does not have here."""
        origin = self._context.store.state.origin(plan.id).get()
        others = (each for each in origin.destinations if not plan.has(each.repository_id))
        return replace(origin, destinations=tuple(others))

    def _recover(
        self, plan_id: str, comment: Comment | None, destination: Destination, role: Role
    ) -> Plan:
        """Adds the plan. If it exists already, only this destination is added or updated."""
        plans = self._store.all()
        listed = map(_checked, comment.origin.destinations[:_MAX_DESTINATIONS] if comment else ())
        former = tuple(filter(None, listed))
        for each in former:
            if each.repository_id == destination.repository_id:
                location = with_limits(destination.location, each.location)
                destination = replace(destination, location=location).with_choices_of(each)
        if known := next((plan for plan in plans if plan.id == plan_id), None):
            if known.role is Role.ACTIVE and destination.location.is_remote:
                return known  # Keeps its SSH key and limits.
            with self._context.store.transaction():
                known = self._store.update(plan_id, lambda it: with_destination(it, destination))
                if known.role is Role.RECOVERED:
                    self._adopt_warning(plan_id, comment, destination)
            return known
        settings = self._checked_settings(comment) or _restore_only_settings(destination)
        plan = Plan(
            plan_id,
            self._context.now(),
            replace(settings, name=unused_name(settings.name, plans)),
            (destination,),
            role,
            pinned=comment.pinned if comment else (),
            source_mounts=self._mounts_inside(comment) if comment else (),
        )
        with self._context.store.transaction():
            self._store.add(plan)
            self._adopt_warning(plan_id, comment, destination)
            if comment:
                origin = replace(comment.origin, destinations=former)
                self._context.store.state.origin(plan_id).set(origin)
        return plan

    def _mounts_inside(self, comment: Comment) -> tuple[bytes, ...]:
        """The mounts to expect, so a disk's last backup stays until it is here or forgotten."""
        home, tops = os.path.realpath(os.fsencode(self._context.folders.home)), comment.roots
        inside = (
            mount
            for mount in comment.mounts
            if any(is_within(mount, top.path) and mount != top.path for top in tops)
        )
        return tuple(mounts_at(home, inside, comment.origin.real_home))

    def _adopt_warning(self, plan_id: str, comment: Comment | None, at: Destination) -> None:
        """Takes over a mass-change warning that nobody answered on the other computer."""
        change = comment.warning if comment else None
        if change and all(_is_a_date(time) for time in (change.good_time, change.changed_time)):
            stored = self._context.store.state.mass_change(plan_id, at.repository_id)
            stored.set(replace(change, repository_id=at.repository_id))

    def _checked_settings(self, comment: Comment | None) -> Settings | None:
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
    if known.location.is_remote or found.location.is_remote or known.drive:
        return known.location.is_same_place(found.location)
    with contextlib.suppress(HaypileError):
        is_elsewhere = known.address != found.address
        if is_elsewhere and on_disk.repository_id(known.address) == known.repository_id:
            return False
    return True  # The repository is where it was, or has moved.


def with_destination(plan: Plan, destination: Destination) -> Plan:
    destinations = {each.repository_id: each for each in plan.destinations}
    if old := destinations.get(destination.repository_id):
        destination = replace(
            destination, eject_after_backup=old.eject_after_backup, added=old.added
        ).with_choices_of(old)
    destinations[destination.repository_id] = destination
    return replace(plan, destinations=tuple(destinations.values()))


def with_limits(location: Location, former: Location) -> Location:
    """A cloud gets its former limits back, unless it was given some: downloads may cost money."""
    if not (isinstance(location, Cloud) and isinstance(former, Cloud)):
        return location
    is_usual = location.check_budget in (None, DEFAULT_CHECK_BUDGET)
    return replace(
        location,
        upload_limit=location.upload_limit or former.upload_limit,
        check_budget=former.check_budget if is_usual else location.check_budget,
    )


def _checked(destination: Destination) -> Destination | None:
    """None if it is unsafe: the id goes into file names, and the address to ssh or rclone."""
    if not is_repository_id(destination.repository_id):
        return None
    if destination.location.is_remote:
        try:
            return replace(destination, location=check_location(destination.location))
        except HaypileError:
            return None
    drive = destination.drive
    on_drive = not drive or (
        bool(re.fullmatch(r"[\w-]{1,100}", drive.uuid))
        and drive.label.isprintable()
        and (not drive.relative_path or is_normal_path(b"/" + drive.relative_path))
    )
    return destination if on_drive and is_normal_path(destination.address) else None


def _restore_only_settings(destination: Destination) -> Settings:
    text = destination.name.decode(errors="replace")
    name = "".join(filter(str.isprintable, text)).strip()[:MAX_NAME_LENGTH] or "Borg"
    return Settings(
        name, Selection(presets=()), Schedule(Frequency.NEVER), Retention(enabled=False)
    )

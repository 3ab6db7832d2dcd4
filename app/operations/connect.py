"""Taking a repository into use: a new one, or one that already holds backups."""

import contextlib
import os
from dataclasses import replace
from itertools import count

from app.borg.child import Child
from app.borg.tasks import Contents, Examine, Repo
from app.desktop import drives
from app.errors import HaypileError, Reason
from app.events import PlansChanged
from app.model.archive import new_plan_id
from app.model.place import Place
from app.model.plan import (
    MAX_NAME_LENGTH,
    Destination,
    PasswordHome,
    Plan,
    Role,
    Selection,
    Settings,
)
from app.model.schedule import Frequency, Retention, Schedule
from app.operations import places
from app.operations.context import Context
from app.rules.settings import check_password, check_settings


class Connector:
    def __init__(self, context: Context):
        self._context = context
        self._vault = context.passwords

    def prepare(
        self,
        place: Place,
        password: str | None,
        home: PasswordHome,
        encrypt: bool,
        undo: contextlib.ExitStack,
    ) -> Destination:
        """A destination to back up to. `undo` removes a repository that this made."""
        if place.repository_id:
            if not os.access(place.folder, os.W_OK):
                raise HaypileError(Reason.DESTINATION_UNWRITABLE, place.folder)
            return self._adopt(place, place.repository_id, password, home, encrypt)[0]
        secret = None
        if encrypt:
            home = self._home_for(password, home)
            secret = self._vault.from_environment() if password is None else password
            if secret is None:
                raise HaypileError(Reason.PASSWORD_NEEDED, place.folder)
            check_password(secret)
            self._vault.require(home)

        def keep(repository_id: str) -> None:
            if secret is not None:
                self._vault.keep(repository_id, secret, home)

        repository_id = places.create_repository(place.folder, secret, keep, undo)
        return Destination(
            repository_id, place.folder, encrypt, home, drives.drive_of(place.folder)
        )

    def connect(self, folder: bytes, password: str | None, home: PasswordHome) -> list[Plan]:
        """A plan for each of ours that backed up there, and one for all other archives."""
        place = places.inspect(folder, for_writing=False)
        if not place.repository_id:
            raise HaypileError(Reason.NOT_A_REPOSITORY, folder)
        destination, contents = self._adopt(place, place.repository_id, password, home, False)
        idle = Settings(
            _name_of(destination),
            Selection(presets=()),
            Schedule(Frequency.NEVER),
            Retention(enabled=False),
        )
        plans = [
            self._recover(plan_id, _trusted(settings) or idle, destination, Role.RECOVERED)
            for plan_id, settings in contents.plans.items()
        ]
        if contents.foreign_archives:
            plans.append(
                self._recover(self._foreign_plan_id(destination), idle, destination, Role.FOREIGN)
            )
        if not plans:
            raise HaypileError(Reason.NO_BACKUPS, place.folder)
        self._context.publish(PlansChanged())
        return plans

    def _adopt(
        self,
        place: Place,
        repository_id: str,
        typed: str | None,
        home: PasswordHome,
        must_protect: bool,
    ) -> tuple[Destination, Contents]:
        password = self._vault.find(repository_id) if typed is None and place.encrypted else typed
        repo = Repo(place.folder, repository_id, place.encrypted, self._context.folders, password)
        contents = Child(Examine(repo)).run()
        if must_protect and not contents.protects_with_password:
            raise HaypileError(Reason.NOT_ENCRYPTED, place.folder)
        known = [
            d
            for plan in self._context.store.plans.all()
            for d in plan.destinations
            if d.repository_id == repository_id
        ]
        home = known[0].password_home if known and typed is None else self._home_for(typed, home)
        if not password:
            home = PasswordHome.NOWHERE  # An empty password needs no keeping: it is always tried.
        elif place.encrypted and not (known and typed is None):
            self._vault.keep(repository_id, password, home)
        return Destination(
            repository_id, place.folder, place.encrypted, home, drives.drive_of(place.folder)
        ), contents

    def _home_for(self, typed: str | None, home: PasswordHome) -> PasswordHome:
        """A password from the environment needs no keyring."""
        from_environment = typed is None and self._vault.is_overridden()
        return PasswordHome.NOWHERE if from_environment and home is PasswordHome.KEYRING else home

    def _foreign_plan_id(self, destination: Destination) -> str:
        for plan in self._context.store.plans.all():
            if (
                plan.role is Role.FOREIGN
                and plan.destinations[0].repository_id == destination.repository_id
            ):
                return plan.id
        return new_plan_id()

    def _recover(
        self, plan_id: str, settings: Settings, destination: Destination, role: Role
    ) -> Plan:
        """A plan that we already have learns where its destination is now, and keeps the rest."""
        store = self._context.store.plans
        plans = store.all()
        if any(plan.id == plan_id for plan in plans):
            return store.update(plan_id, lambda plan: _with_destination(plan, destination))
        stem = settings.name[: MAX_NAME_LENGTH - 5]
        names = (settings.name if number == 1 else f"{stem} {number}" for number in count(1))
        name = next(name for name in names if all(plan.name != name for plan in plans))
        plan = Plan(
            plan_id, self._context.now(), replace(settings, name=name), (destination,), role
        )
        store.add(plan)
        return plan


def _with_destination(plan: Plan, destination: Destination) -> Plan:
    destinations = {each.repository_id: each for each in plan.destinations}
    if old := destinations.get(destination.repository_id):
        destination = replace(destination, eject_after_backup=old.eject_after_backup)
    destinations[destination.repository_id] = destination
    return replace(plan, destinations=tuple(destinations.values()))


def _trusted(settings: Settings | None) -> Settings | None:
    """Settings read from a repository are checked like typed ones."""
    try:
        return settings and check_settings(settings)
    except HaypileError:
        return None


def _name_of(destination: Destination) -> str:
    text = destination.name.decode(errors="replace")
    return "".join(filter(str.isprintable, text)).strip()[:MAX_NAME_LENGTH] or "Borg"

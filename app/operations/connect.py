"""Taking a repository into use: a new one, or one that already holds backups."""

import contextlib
import os
from dataclasses import replace
from functools import partial
from itertools import count

from app.borg.child import Child
from app.borg.tasks import Contents, Examine, Repo
from app.desktop import drives
from app.errors import HaypileError, Reason
from app.events import PlansChanged
from app.model.archive import Comment, new_plan_id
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
from app.operations import new_repository, places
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
            return self._adopt(place, password, home, encrypt)[0]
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
                forget.callback(self._vault.keep, repository_id, secret, PasswordHome.NOWHERE)

        forget = undo.enter_context(contextlib.ExitStack())  # Only after the repository is gone.
        repository_id = new_repository.create(place.folder, secret, keep, undo)
        return _destination(place, repository_id, encrypt, home)

    def connect(self, folder: bytes, password: str | None, home: PasswordHome) -> list[Plan]:
        """A plan for each of ours that backed up there, and one for all other archives."""
        place = places.inspect(folder, for_writing=False)
        if not place.repository_id:
            raise HaypileError(Reason.NOT_A_REPOSITORY, folder)
        destination, contents = self._adopt(place, password, home, must_protect=False)
        idle = Settings(
            _name_of(destination),
            Selection(presets=()),
            Schedule(Frequency.NEVER),
            Retention(enabled=False),
        )
        plans = [
            self._recover(
                plan_id,
                _trusted(comment) or idle,
                destination,
                Role.RECOVERED,
                comment.pinned if comment else (),
            )
            for plan_id, comment in contents.plans.items()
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
        self, place: Place, typed: str | None, home: PasswordHome, must_protect: bool
    ) -> tuple[Destination, Contents]:
        """Keeps the password only once it has opened the repository."""
        repository_id = place.repository_id or ""
        password = None
        if place.encrypted:
            password = self._vault.find(repository_id) if typed is None else typed
        repo = Repo(place.folder, repository_id, place.encrypted, self._context.folders, password)
        contents = Child(Examine(repo)).run()
        if must_protect and not contents.protects_with_password:
            raise HaypileError(Reason.NOT_ENCRYPTED, place.folder)
        if password:
            home = self._keep_password(repository_id, password, typed, home)
        else:
            home = PasswordHome.NOWHERE  # An empty password needs no keeping: it is always tried.
        return _destination(place, repository_id, place.encrypted, home), contents

    def _keep_password(
        self, repository_id: str, password: str, typed: str | None, wanted: PasswordHome
    ) -> PasswordHome:
        """Plans that share a repository share its password, and connecting never discards one."""
        store = self._context.store.plans
        sharing = [p for p in store.all() if repository_id in _repository_ids(p)]
        known = sharing[0].at(repository_id).password_home if sharing else None
        if known and typed is None:
            return known
        home = self._home_for(typed, wanted)
        if home is PasswordHome.NOWHERE:
            self._vault.remember(repository_id, password)
            return known or home
        self._vault.keep(repository_id, password, home)
        for plan in sharing:
            store.update(plan.id, partial(_with_password_home, repository_id, home))
        return home

    def _home_for(self, typed: str | None, home: PasswordHome) -> PasswordHome:
        """A password from the environment needs no keyring."""
        from_environment = typed is None and self._vault.is_overridden()
        return PasswordHome.NOWHERE if from_environment and home is PasswordHome.KEYRING else home

    def _foreign_plan_id(self, destination: Destination) -> str:
        for plan in self._context.store.plans.all():
            if plan.role is Role.FOREIGN and destination.repository_id in _repository_ids(plan):
                return plan.id
        return new_plan_id()

    def _recover(
        self,
        plan_id: str,
        settings: Settings,
        destination: Destination,
        role: Role,
        pinned: tuple[str, ...] = (),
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
            plan_id,
            self._context.now(),
            replace(settings, name=name),
            (destination,),
            role,
            pinned=pinned,
        )
        store.add(plan)
        return plan


def _destination(
    place: Place, repository_id: str, encrypted: bool, home: PasswordHome
) -> Destination:
    return Destination(repository_id, place.folder, encrypted, home, drives.drive_of(place.folder))


def _repository_ids(plan: Plan) -> list[str]:
    return [destination.repository_id for destination in plan.destinations]


def _with_password_home(repository_id: str, home: PasswordHome, plan: Plan) -> Plan:
    return _with_destination(plan, replace(plan.at(repository_id), password_home=home))


def _with_destination(plan: Plan, destination: Destination) -> Plan:
    destinations = {each.repository_id: each for each in plan.destinations}
    if old := destinations.get(destination.repository_id):
        destination = replace(
            destination, eject_after_backup=old.eject_after_backup, added=old.added
        )
    destinations[destination.repository_id] = destination
    return replace(plan, destinations=tuple(destinations.values()))


def _trusted(comment: Comment | None) -> Settings | None:
    """Settings read from a repository are checked like typed ones."""
    try:
        return check_settings(comment.settings) if comment else None
    except HaypileError:
        return None


def _name_of(destination: Destination) -> str:
    text = destination.name.decode(errors="replace")
    return "".join(filter(str.isprintable, text)).strip()[:MAX_NAME_LENGTH] or "Borg"

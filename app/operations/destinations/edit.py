"""Adding, moving, changing and removing a plan's destinations. No backup is ever deleted here."""

import contextlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from app.catalog import local_files
from app.desktop import keyring
from app.domain.destination import Destination, PasswordStorage
from app.domain.destination_choices import check_choices
from app.domain.errors import HaypileError, Reason, ignoring
from app.domain.events import PlansChanged
from app.domain.keys import KeyringState
from app.domain.location import Address, Cloud, Inspection, Location
from app.domain.plan import Plan
from app.jobs.queue import end_jobs
from app.operations.destinations import inspection
from app.operations.destinations.connect import Connector
from app.operations.shared.context import Context
from app.operations.shared.secret_store import login_name, without_secret

Change = Callable[[Destination], Destination]


@dataclass
class Destinations:
    _context: Context
    _connector: Connector

    def __post_init__(self) -> None:
        self._store = self._context.store.plans

    def inspect(self, plan: Plan, address: Address) -> Inspection:
        """Inspects an address that is to be added to the plan. Writes nothing."""
        plan.require_active()
        found = inspection.inspect(address, plan.settings.selection.sources)
        plan.refuse_duplicate(found.repository_id, found.address)
        return found

    def add(
        self,
        plan_id: str,
        address: Address,
        password: str | None = None,
        storage: PasswordStorage | None = None,
        encrypt: bool | None = None,
        segment_size: int | None = None,
    ) -> Destination:
        """All or nothing. Options that are not given follow the plan's other destinations.

        It replaces a destination of that address, whose backups are evidently not there, and takes
        its name and schedule.
        """
        plan = self._store.get(plan_id)
        found = self.inspect(plan, address)
        encrypted = self._encrypted(plan)
        encrypt = bool(encrypted) if encrypt is None else encrypt
        storage = storage or (
            encrypted[0].password_storage if encrypted else PasswordStorage.KEYRING
        )
        with contextlib.ExitStack() as undo:
            prepare = partial(
                self._connector.prepare,
                found,
                storage=storage,
                encrypt=encrypt,
                undo=undo,
                segment_size=segment_size,
            )
            try:
                made = prepare(password)
            except HaypileError as error:
                if password is not None or error.reason is not Reason.PASSWORD_NEEDED:
                    raise
                made = self._with_password_of(encrypted, prepare, error)
            added = replace(made, added=self._context.now())
            # Drives that are used in turn share their address.
            replaced = [
                old
                for old in plan.destinations
                if not old.drive and old.location.is_same_place(added.location)
            ]
            added = added.with_choices_of(replaced[0]) if replaced else added
            self._store.update(plan_id, partial(_with_one_more, added))
            undo.pop_all()
        for old in replaced:
            self.remove(plan_id, old.repository_id)
        self._context.publish(PlansChanged())
        return added

    def move(
        self,
        plan_id: str,
        repository_id: str,
        address: Address,
        login_storage: PasswordStorage | None = None,
    ) -> Destination:
        """Accepts the new address only if the same repository is there. Moves no file.

        A cloud's login is kept where the backups' password is, unless `login_storage` is given.
        """
        plan = self._store.get(plan_id)
        known = plan.at(repository_id)
        found = inspection.inspect_existing(address, plan.settings.selection.sources)
        if not known.accepts(found.repository_id or ""):
            raise HaypileError(Reason.DESTINATION_OTHER, found.address)

        def moved(old: Destination) -> Destination:
            new = replace(old, location=without_secret(found.location))
            return new if new.drive else replace(new, eject_after_backup=False)

        self._context.secrets.keep_login(found.location, login_storage or known.password_storage)
        # A job at the old address would hold the lock, and afterwards store that address again.
        end_jobs(self._context.jobs.at(repository_id))
        self._store.change_destination(repository_id, moved)
        self._forget_login(known.location)
        self._context.publish(PlansChanged())
        return self._store.get(plan_id).at(repository_id)

    def change(self, plan_id: str, repository_id: str, change: Change) -> Destination:
        """For changes that keep the location, so that it need not be inspected."""

        def changed(plan: Plan) -> Plan:
            old = plan.at(repository_id)
            new = change(old)
            others = (each for each in plan.destinations if each != old)
            new = check_choices(new, others if new.nickname != old.nickname else ())
            new = replace(new, location=without_secret(new.location))
            return plan.changing(repository_id, lambda _: new)

        return self._context.update_plan(plan_id, changed).at(repository_id)

    def offer_login(self, secret: str) -> None:
        """For a cloud whose login had nowhere to be stored, on a computer without a keyring.

        With several accounts it does nothing, since one's secret must never go to another.
        """
        clouds = {
            each.location.account: (each.location, each.password_storage)
            for _, each in self._store.destinations()
            if isinstance(each.location, Cloud) and each.location.needs_secret
        }
        if len(clouds) != 1:
            return
        ((cloud, storage),), secrets = clouds.values(), self._context.secrets
        if storage is PasswordStorage.NOWHERE:
            with contextlib.suppress(HaypileError):  # Whatever needs the login says why.
                if not secrets.get(login_name(cloud), storage, may_prompt=False):
                    secrets.keep_login(replace(cloud, secret=secret), storage)

    def has_keyring(self) -> bool:
        return keyring.state() is not KeyringState.ABSENT

    def remove(self, plan_id: str, repository_id: str) -> None:
        """Its backups stay, and so does their password, without which they would be lost."""
        _without(repository_id, plan := self._store.get(plan_id))
        unwanted = plan.at(repository_id)
        end_jobs(self._context.jobs.at(repository_id, plan_id))
        self._store.update(plan_id, partial(_without, repository_id))
        self.forget(plan_id, unwanted)
        self._context.publish(PlansChanged())

    def forget(self, plan_id: str, removed: Destination) -> None:
        """Drops what this computer keeps for a destination that was removed."""
        repository_id = removed.repository_id
        is_shared = bool(self._store.using(repository_id))
        local_files.forget(self._context.folders, repository_id, plan_id if is_shared else None)
        if not is_shared:
            self._context.store.state.forget_unused(repository_id)
            shutil.rmtree(self._context.folders.cloud_cache(repository_id), ignore_errors=True)
        self._forget_login(removed.location)

    def _forget_login(self, location: Location) -> None:
        """Unlike the backups' password, it opens more than the backups, and can be made anew."""
        if isinstance(location, Cloud) and location.needs_secret:
            others = (each.location for _, each in self._store.destinations())
            if not any(isinstance(o, Cloud) and o.account == location.account for o in others):
                self._context.secrets.discard(login_name(location))

    def _encrypted(self, plan: Plan) -> list[Destination]:
        """The encrypted destinations, the one with the latest backup first."""

        def last_run(destination: Destination) -> int:
            run = self._context.store.runs.last_backup(plan.id, destination.repository_id)
            return run.id if run else 0

        return sorted((d for d in plan.destinations if d.encrypted), key=last_run, reverse=True)

    def _with_password_of(
        self,
        others: list[Destination],
        prepare: Callable[[str], Destination],
        refusal: HaypileError,
    ) -> Destination:
        for other in others:
            if password := self._context.passwords.get(other):
                with ignoring(Reason.PASSWORD_WRONG):
                    return prepare(password)
        raise refusal


def _with_one_more(added: Destination, plan: Plan) -> Plan:
    plan.refuse_duplicate(added.repository_id, added.address)
    return replace(plan, destinations=(*plan.destinations, added))


def _without(repository_id: str, plan: Plan) -> Plan:
    unwanted = plan.at(repository_id)
    if len(plan.destinations) == 1:
        raise HaypileError(Reason.DESTINATION_LAST, unwanted.address)
    return replace(plan, destinations=tuple(d for d in plan.destinations if d != unwanted))

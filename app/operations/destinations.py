"""Adding, moving, changing and removing a plan's destinations. No backup is ever deleted here."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from app.catalog import local_files
from app.desktop import drives
from app.errors import HaypileError, Reason
from app.events import PlansChanged
from app.model.place import Place
from app.model.plan import Destination, PasswordHome, Plan
from app.model.server import Location
from app.operations import places
from app.operations.connect import Connector
from app.operations.context import Context
from app.operations.plans import end_jobs

Change = Callable[[Destination], Destination]


class Destinations:
    def __init__(self, context: Context):
        self._context = context
        self._store = context.store.plans
        self._connector = Connector(context)

    def inspect(self, plan: Plan, location: Location) -> Place:
        """What adding it would use. Writes nothing."""
        plan.require_active()
        place = places.inspect(location, plan.settings.selection.sources)
        plan.refuse_twin(place.repository_id, place.folder)
        if any(each.is_unopened and each.folder == place.folder for each in plan.destinations):
            raise HaypileError(Reason.DESTINATION_DUPLICATE, place.folder)
        return place

    def add(
        self,
        plan_id: str,
        location: Location,
        password: str | None = None,
        home: PasswordHome | None = None,
        encrypt: bool | None = None,
    ) -> Destination:
        """All or nothing. What is not given is as at the plan's other destinations."""
        plan = self._store.get(plan_id)
        place = self.inspect(plan, location)
        protected = self._protected(plan)
        encrypt = bool(protected) if encrypt is None else encrypt
        home = home or (protected[0].password_home if protected else PasswordHome.KEYRING)
        with contextlib.ExitStack() as undo:
            prepare = partial(self._connector.prepare, place, home=home, encrypt=encrypt, undo=undo)
            try:
                made = prepare(password)
            except HaypileError as error:
                if password is not None or error.reason is not Reason.PASSWORD_NEEDED:
                    raise
                made = self._with_password_of(protected, prepare, error)
            added = replace(made, added=self._context.now())
            self._store.update(plan_id, partial(_with_one_more, added))
            undo.pop_all()
        self._context.publish(PlansChanged())
        return added

    def move(self, plan_id: str, repository_id: str, location: Location) -> Destination:
        """Accepts the new place only if the same repository is there. Moves no file."""
        plan = self._store.get(plan_id)
        known = plan.at(repository_id)
        place = places.inspect(location, plan.settings.selection.sources, for_writing=False)
        if not place.repository_id:
            shown = location if isinstance(location, bytes) else place.folder
            raise HaypileError(Reason.NOT_A_REPOSITORY, shown)
        if not known.accepts(place.repository_id):
            raise HaypileError(Reason.DESTINATION_OTHER, place.folder)
        drive = None if place.server else drives.drive_of(place.folder)

        def moved(old: Destination) -> Destination:
            eject = old.eject_after_backup and drive is not None
            return replace(
                old, folder=place.folder, drive=drive, server=place.server, eject_after_backup=eject
            )

        # Work at the old place would hold the lock, and afterwards record that place again.
        self._end_work(repository_id)
        # Plans that share the repository have all lost it.
        for other in self._store.all():
            self._store.update(other.id, lambda now: now.changing(repository_id, moved))
        self._context.publish(PlansChanged())
        return self._store.get(plan_id).at(repository_id)

    def change(self, plan_id: str, repository_id: str, change: Change) -> Destination:
        """For what leaves it in its place, and so needs no look at it."""
        plan = self._store.update(plan_id, lambda now: now.changing(repository_id, change))
        self._context.publish(PlansChanged())
        return plan.at(repository_id)

    def remove(self, plan_id: str, repository_id: str) -> None:
        """Its backups stay, and so does their password, without which they would be lost."""
        _without(repository_id, self._store.get(plan_id))
        self._end_work(repository_id, plan_id)
        self._store.update(plan_id, partial(_without, repository_id))
        self._context.store.erasures.forget_orphans()
        is_shared = any(plan.has(repository_id) for plan in self._store.all())
        local_files.forget(self._context.folders, repository_id, plan_id if is_shared else None)
        self._context.publish(PlansChanged())

    def _end_work(self, repository_id: str, plan_id: str | None = None) -> None:
        jobs = self._context.jobs.active(plan_id)
        end_jobs([job for job in jobs if job.activity.repository_id == repository_id])

    def _protected(self, plan: Plan) -> list[Destination]:
        """Those with a password, the one that has worked most recently first."""

        def last_run(destination: Destination) -> int:
            run = self._context.store.runs.last_backup(plan.id, destination.repository_id)
            return run.id if run else 0

        return sorted((d for d in plan.destinations if d.encrypted), key=last_run, reverse=True)

    def _with_password_of(
        self, others: list[Destination], prepare: Callable[[str], Destination], lack: HaypileError
    ) -> Destination:
        for other in others:
            if password := self._context.passwords.get(other):
                try:
                    return prepare(password)
                except HaypileError as error:
                    if error.reason is not Reason.PASSWORD_WRONG:
                        raise
        raise lack


def _with_one_more(added: Destination, plan: Plan) -> Plan:
    plan.refuse_twin(added.repository_id, added.folder)
    return replace(plan, destinations=(*plan.destinations, added))


def _without(repository_id: str, plan: Plan) -> Plan:
    unwanted = plan.at(repository_id)
    if len(plan.destinations) == 1:
        raise HaypileError(Reason.DESTINATION_LAST, unwanted.folder)
    return replace(plan, destinations=tuple(d for d in plan.destinations if d != unwanted))

"""An imported destination may be known by its address alone. Its first backup learns the
repository's id, and from then on only that repository is accepted. None is ever created here."""

import contextlib
import os
from dataclasses import replace
from functools import partial

from app.borg import on_disk
from app.errors import HaypileError, Reason
from app.events import PlansChanged
from app.jobs import RunningJob
from app.model.place import Place
from app.model.plan import Destination, PasswordHome, Plan
from app.model.run import RunDetails, RunKind
from app.operations import places
from app.operations.access import Access
from app.operations.connect import Connector
from app.operations.context import Context
from app.operations.history import Achieved, History


class FirstContact:
    def __init__(self, context: Context):
        self._context = context
        self._store = context.store.plans
        self._vault = context.passwords

    def make(self, job: RunningJob) -> RunDetails | None:
        """Turns the job to the real repository. Otherwise, returns the failure as a run."""
        try:
            self._make(job, may_prompt=not job.scheduled)
        except HaypileError as error:
            problem = error.problem
        else:
            return None

        def fail() -> Achieved:
            raise HaypileError.of(problem)

        return History(self._context).recording(job, RunKind.BACKUP, fail)

    def try_password(self, destination: Destination, password: str) -> None:
        self._open(self._place(destination), password, PasswordHome.NOWHERE)

    def _make(self, job: RunningJob, may_prompt: bool) -> None:
        plan = self._store.get(job.activity.plan_id)
        given = plan.at(job.activity.repository_id)
        place = job.unless_stopped(partial(self._place, given))
        plan.refuse_twin(place.repository_id, place.folder)
        found = job.unless_stopped(partial(self._open_as, given, place, may_prompt))
        found = replace(
            given,
            repository_id=found.repository_id,
            folder=found.folder,
            encrypted=found.encrypted,
            password_home=found.password_home,
            drive=found.drive or given.drive,
        )

        def learn(plan: Plan) -> Plan:
            plan.refuse_twin(place.repository_id, place.folder)
            known = plan.at(given.repository_id)
            return replace(
                plan, destinations=tuple(found if d == known else d for d in plan.destinations)
            )

        self._store.update(plan.id, learn)
        job.learn_repository(found.repository_id)
        self._context.publish(PlansChanged())
        in_use = {d.repository_id for other in self._store.all() for d in other.destinations}
        if given.repository_id not in in_use:
            self._vault.discard_if_possible(given.repository_id, given.password_home)

    def _place(self, destination: Destination) -> Place:
        if destination.server:
            place = places.inspect(destination.server, for_writing=False)
        else:
            folder = os.path.realpath(Access(self._context).reach(destination))
            identity = on_disk.identify(folder)
            has_key = bool(identity and identity.has_key)
            place = Place(folder, identity.id if identity else None, has_key, None, False)
        if not place.repository_id:
            raise HaypileError(Reason.NOT_A_REPOSITORY, destination.folder)
        if not destination.accepts(place.repository_id):
            raise HaypileError(Reason.DESTINATION_REPLACED, destination.folder)
        return place

    def _open_as(self, given: Destination, place: Place, may_prompt: bool) -> Destination:
        carried = self._carried(given, may_prompt)
        if carried and not place.encrypted:
            # Whoever holds the place could have swapped it for one that they can read.
            raise HaypileError(Reason.NOT_ENCRYPTED, given.folder)
        try:
            return self._open(place, carried, given.password_home)
        except HaypileError as error:
            if carried is not None and error.reason is Reason.PASSWORD_WRONG:
                with contextlib.suppress(HaypileError):
                    return self._open(place, None, given.password_home)
            raise

    def _carried(self, destination: Destination, may_prompt: bool) -> str | None:
        if not destination.encrypted:
            return None
        try:
            name, home = destination.repository_id, destination.password_home
            return self._vault.stored(name, home, may_prompt)
        except HaypileError:
            if self._vault.is_overridden():
                return None
            raise

    def _open(self, place: Place, password: str | None, home: PasswordHome) -> Destination:
        """With no password, it tries the environment's, or one that is kept for the real id."""
        with contextlib.ExitStack() as nothing_to_undo:
            return Connector(self._context).prepare(place, password, home, False, nothing_to_undo)

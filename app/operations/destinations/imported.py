"""An imported destination may be known by its address alone. Its first backup learns the
repository's id, and from then on only that repository is accepted. None is ever created here."""

import contextlib
from dataclasses import dataclass, replace
from functools import partial

from app.domain.destination import Destination, PasswordStorage
from app.domain.errors import HaypileError, Reason
from app.domain.events import PlansChanged
from app.domain.location import Inspection, as_user_input
from app.domain.plan import Plan
from app.jobs.running_job import RunningJob
from app.operations.destinations import inspection
from app.operations.destinations.connect import Connector
from app.operations.shared.operation import Operation


@dataclass
class ImportedDestinations(Operation):
    _connector: Connector

    def __post_init__(self) -> None:
        self._store, self._passwords = self._context.store.plans, self._context.passwords

    def try_password(self, destination: Destination, password: str) -> None:
        self._open(self._inspect(destination), password, PasswordStorage.NOWHERE)

    def open_if_needed(self, job: RunningJob) -> None:
        """Replaces a placeholder id with the repository's real id, in the plan and the job."""
        plan, may_prompt = self._store.get(job.activity.plan_id), not job.scheduled
        given = plan.at(job.activity.repository_id)
        if not given.is_unopened:
            return
        found = job.unless_stopped(partial(self._inspect, given))
        plan.refuse_duplicate(found.repository_id, found.address)
        opened = job.unless_stopped(partial(self._open_as, given, found, may_prompt))
        if given.drive and not opened.drive:  # UDisks2 may not be running.
            opened = replace(opened, location=given.drive.found_at(opened.address))
        opened = replace(opened, eject_after_backup=given.eject_after_backup, added=given.added)

        def learn(plan: Plan) -> Plan:
            plan.refuse_duplicate(found.repository_id, found.address)
            return plan.changing(given.repository_id, opened.with_choices_of)

        self._store.update(plan.id, learn)
        job.learn_repository(opened.repository_id)
        self._context.publish(PlansChanged())
        if not self._store.using(given.repository_id):
            self._passwords.discard_if_possible(given.repository_id, given.password_storage)

    def _inspect(self, destination: Destination) -> Inspection:
        if destination.location.is_remote:
            found = inspection.inspect(
                as_user_input(self._context.secrets.signed_in(destination.location)),
                for_writing=False,
            )
        else:
            found = inspection.identify(self._access.reach(destination))
        if not found.repository_id:
            raise HaypileError(Reason.NOT_A_REPOSITORY, destination.address)
        if not destination.accepts(found.repository_id):
            raise HaypileError(Reason.DESTINATION_REPLACED, destination.address)
        return found

    def _open_as(self, given: Destination, found: Inspection, may_prompt: bool) -> Destination:
        imported = self._imported_password(given, may_prompt)
        if imported and not found.encrypted:
            # An attacker could have swapped the repository for an unencrypted one.
            raise HaypileError(Reason.NOT_ENCRYPTED, given.address)
        try:
            return self._open(found, imported, given.password_storage)
        except HaypileError as error:
            if imported is not None and error.reason is Reason.PASSWORD_WRONG:
                with contextlib.suppress(HaypileError):
                    return self._open(found, None, given.password_storage)
            raise

    def _imported_password(self, destination: Destination, may_prompt: bool) -> str | None:
        if not destination.encrypted:
            return None
        try:
            name, storage = destination.repository_id, destination.password_storage
            return self._passwords.stored(name, storage, may_prompt)
        except HaypileError:
            if self._passwords.is_overridden():
                return None
            raise

    def _open(
        self, found: Inspection, password: str | None, storage: PasswordStorage
    ) -> Destination:
        """Without a password, tries the environment's, or one stored under the real id."""
        with contextlib.ExitStack() as nothing_to_undo:
            return self._connector.prepare(found, password, storage, False, nothing_to_undo)

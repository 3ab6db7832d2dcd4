"""Sets, approves and tests a plan's heartbeat.

The plan's settings say only that it has one, since they go into every backup and export. The
address is among the secrets, and whether it may be used is known to this computer alone.
"""

import uuid
from dataclasses import replace

from app.domain.destination import PasswordStorage
from app.domain.errors import HaypileError, Problem, Reason, ignoring
from app.domain.events import PlansChanged
from app.domain.heartbeat import (
    AddressState,
    HeartbeatStatus,
    Ping,
    Signal,
    check_address,
    server_of,
    url_for,
)
from app.domain.keys import KEYRING_REASONS
from app.domain.plan import Plan
from app.operations.shared.context import Context
from app.operations.shared.secret_store import heartbeat_name
from app.shortages import problem_of

SECONDS_TO_START, SECONDS_TO_SEND = 4.0, 8.0
"""A start gets less time, because the end of a short run waits behind it."""


class Heartbeats:
    def __init__(self, context: Context):
        self._context = context
        self._state, self._secrets = context.store.state, context.secrets

    def status(self, plan: Plan) -> HeartbeatStatus | None:
        """None if the plan has no heartbeat. It needs no keyring."""
        if not plan.settings.heartbeat:
            return None
        address = self._state.heartbeat_address(plan.id).get()
        return HeartbeatStatus(address, self._state.last_ping(plan.id).get())

    def is_ready(self, plan_id: str) -> bool:
        return self._state.heartbeat_address(plan_id).get() is AddressState.READY

    def set(self, plan_id: str, address: str, storage: PasswordStorage | None = None) -> None:
        """For an address that the user typed. By default it goes where the passwords are."""
        address, plan = check_address(address), self._context.store.plans.get(plan_id)
        in_file = storage is PasswordStorage.FILE if storage else self._uses_a_file(plan)
        where = PasswordStorage.FILE if in_file else PasswordStorage.KEYRING
        self._secrets.keep_only_in(heartbeat_name(plan_id), address, where)
        with self._context.store.transaction():
            self._state.heartbeat_address(plan_id).set(AddressState.READY)
            self._state.last_ping(plan_id).set(None)
            self._context.store.plans.update(plan_id, _with_heartbeat)
        self._context.publish(PlansChanged())

    def keep_imported(self, plan_id: str, address: str, storage: PasswordStorage) -> bool:
        """Returns whether there was a place to keep it. It is not used until it is approved."""
        where = storage if storage is PasswordStorage.FILE else PasswordStorage.KEYRING
        try:
            self._secrets.keep_only_in(heartbeat_name(plan_id), address, where)
        except HaypileError as error:
            if error.reason not in KEYRING_REASONS:
                raise
            return False
        self._state.heartbeat_address(plan_id).set(AddressState.UNAPPROVED)
        return True

    def server(self, plan_id: str) -> str:
        """Where it reports, without the secret part of the address."""
        return server_of(self._address(plan_id, may_prompt=True))

    def approve(self, plan_id: str) -> None:
        self._state.heartbeat_address(plan_id).update(
            lambda old: AddressState.READY if old is AddressState.UNAPPROVED else old
        )
        self._context.publish(PlansChanged())

    def forget(self, plan_id: str) -> None:
        """For a plan that is gone, or no longer has a heartbeat."""
        self._state.heartbeat_address(plan_id).set(AddressState.MISSING)
        self._state.last_ping(plan_id).set(None)
        with ignoring(*KEYRING_REASONS):  # Reading lets a locked keyring ask to be unlocked.
            self._secrets.get(heartbeat_name(plan_id), PasswordStorage.KEYRING, may_prompt=True)
        self._secrets.discard(heartbeat_name(plan_id))

    def test(self, plan_id: str, typed: str | None = None) -> None:
        """Raises unless the monitor takes a test, at the typed address or else at the plan's."""
        run_id = str(uuid.uuid4())
        if typed is not None:
            _send(check_address(typed), Signal.TEST, run_id)
            return
        address = self._state.heartbeat_address(plan_id).get()
        problem = HeartbeatStatus(address).problem
        if not problem:
            problem = self.send(plan_id, Signal.TEST, run_id, may_prompt=True)
            self.record(plan_id, problem)
        if problem:
            raise HaypileError.of(problem)

    def send(
        self, plan_id: str, signal: Signal, run_id: str, may_prompt: bool = False
    ) -> Problem | None:
        """Call it only for a heartbeat that is ready. Returns why the signal did not arrive."""
        try:
            _send(self._address(plan_id, may_prompt), signal, run_id)
        except Exception as error:
            return problem_of(error)
        return None

    def record(self, plan_id: str, problem: Problem | None) -> None:
        self._state.last_ping(plan_id).set(Ping(self._context.now(), problem))
        self._context.publish(PlansChanged())

    def _address(self, plan_id: str, may_prompt: bool) -> str:
        try:
            address = self._secrets.get(
                heartbeat_name(plan_id), PasswordStorage.KEYRING, may_prompt
            )
        except HaypileError as error:
            if error.reason not in KEYRING_REASONS:
                raise
            raise HaypileError(Reason.HEARTBEAT_LOCKED) from None
        if not address:
            raise HaypileError(Reason.HEARTBEAT_ADDRESS_NEEDED)
        return check_address(address)

    def _uses_a_file(self, plan: Plan) -> bool:
        chosen = (each.password_storage for each in plan.destinations)
        return PasswordStorage.FILE in chosen or self._secrets.is_in_file(heartbeat_name(plan.id))


def _with_heartbeat(plan: Plan) -> Plan:
    return replace(plan, settings=replace(plan.settings, heartbeat=True))


def _send(address: str, signal: Signal, run_id: str) -> None:
    from app.desktop import ping  # Late, since HTTP and TLS are slow to import.

    seconds = SECONDS_TO_START if signal is Signal.START else SECONDS_TO_SEND
    ping.send(url_for(address, signal, run_id), seconds)

"""The objects that every operation needs: settings, jobs, passwords, clock and listeners."""

import logging
from collections.abc import Callable
from datetime import datetime

from app.desktop.folders import Folders
from app.desktop.shares import Shares
from app.domain.events import Event, PlansChanged
from app.domain.plan import Plan
from app.jobs.queue import Jobs
from app.operations.shared.local_keys import LocalKeys
from app.operations.shared.password_store import PasswordStore
from app.operations.shared.secret_store import SecretStore
from app.store.store import Store

log = logging.getLogger(__name__)

Listener = Callable[[Event], None]


class Context:
    def __init__(self, folders: Folders, clock: Callable[[], datetime], interactive: bool):
        self.folders = folders
        self.now = clock
        self.store = Store(folders.settings, folders.obstacle)
        self.jobs = Jobs(folders, self.publish)
        self.passwords = PasswordStore(folders, interactive)
        self.secrets = SecretStore(self.passwords)
        self.local_keys = LocalKeys(folders, self.store, self.passwords)
        self.shares = Shares()
        self._listeners: list[Listener] = []

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        """Listeners are called on any thread, and must be quick. Returns how to unsubscribe."""
        self._listeners.append(listener)

        def leave() -> None:
            if listener in self._listeners:
                self._listeners.remove(listener)

        return leave

    def update_plan(self, plan_id: str, change: Callable[[Plan], Plan]) -> Plan:
        """Stores the change, and publishes PlansChanged."""
        plan = self.store.plans.update(plan_id, change)
        self.publish(PlansChanged())
        return plan

    def publish(self, event: Event) -> None:
        for listener in list(self._listeners):
            try:
                listener(event)
            except Exception:
                log.exception("A listener failed on %s", type(event).__name__)

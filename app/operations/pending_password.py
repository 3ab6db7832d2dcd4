"""A new password on its way into a repository.

It is stored beside the old one before the repository is touched, and replaces that only
afterwards. So wherever Haypile is killed, a stored password opens the repository, and the next
use of it finishes the change. An absent destination is the same case.
"""

import contextlib
import json
from collections.abc import Callable
from dataclasses import replace

from app.borg.child import Child
from app.borg.key_tasks import ChangePassword
from app.borg.locks import RepositoryLock
from app.borg.tasks import Repo
from app.errors import HaypileError
from app.events import PlansChanged
from app.model.plan import Destination, PasswordHome
from app.operations import key_states
from app.operations.context import Context


def caught_up(context: Context, destination: Destination, repo: Repo) -> Repo:
    """Gives the repository a password that waits for it. If that fails, the old one serves."""
    if key_states.key_state(context, repo.id).pending is None:
        return repo
    with contextlib.suppress(HaypileError):
        pending = PendingPassword(context, destination)
        pending.apply(repo, lambda task: Child(task).run(), patient=False)
        # It may be another process that has finished the change, a moment ago.
        return replace(repo, password=context.passwords.get(destination, may_prompt=False))
    return repo


class PendingPassword:
    def __init__(self, context: Context, destination: Destination):
        self._context = context
        self._vault = context.passwords
        self._destination = destination
        self._id = destination.repository_id
        self._name = f"{self._id}.next"

    def add(self, password: str) -> None:
        """Earlier ones stay: a change that was cut short may have got as far as the repository."""
        with self._alone():
            self._store([*self._waiting(), password])

    def withdraw(self, password: str) -> None:
        """Only for one that is known not to have reached the repository."""
        with self._alone():
            waiting = self._waiting()
            self._store(waiting[:-1] if waiting[-1:] == [password] else waiting)

    def apply(self, repo: Repo, run: Callable[[ChangePassword], None], patient: bool) -> None:
        with self._alone():
            if not (waiting := self._waiting()):
                return
            *earlier, new = waiting
            known = (repo.password, self._vault.proven(self._destination), *earlier)
            old = tuple(each for each in known if each is not None)
            with contextlib.suppress(HaypileError):  # Files may still lie under the old password.
                self._context.local_keys.for_repo(repo)
            run(ChangePassword(repo, old, new, patient))
            self._vault.remember(self._id, new)
            self._vault.keep(self._id, new, self._destination.password_home)
            if key_states.key_state(self._context, self._id).exported:
                key_states.note(self._context, self._id, export_outdated=True)
            self._store([])

    def _alone(self) -> contextlib.AbstractContextManager[int]:
        lock = RepositoryLock(self._context.folders.lock(f"{self._id}-password"))
        return lock.held(True, lambda: None)

    def _waiting(self) -> list[str]:
        home = key_states.key_state(self._context, self._id).pending
        return list(json.loads((home and self._vault.stored(self._name, home)) or "[]"))

    def _store(self, passwords: list[str]) -> None:
        before = key_states.key_state(self._context, self._id).pending
        is_stored = before not in (None, PasswordHome.NOWHERE)
        home = (before if is_stored else self._destination.password_home) if passwords else None
        if home:
            self._vault.keep(self._name, json.dumps(passwords), home)
        key_states.note(self._context, self._id, pending=home)
        if before and not home:
            self._vault.discard(self._name, before)
        self._context.publish(PlansChanged())

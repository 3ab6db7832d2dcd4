"""A new password that the repository has not been changed to yet.

It is stored beside the old one before the repository is touched, and replaces the old one only
afterwards. So whenever Haypile is killed, a stored password opens the repository, and its next use
finishes the change. An absent destination is handled the same way.
"""

import contextlib
import json
from collections.abc import Callable
from dataclasses import replace

from app.domain.destination import Destination, PasswordStorage
from app.domain.errors import HaypileError
from app.domain.events import PlansChanged
from app.jobs import locks
from app.jobs.process import EngineProcess
from app.jobs.tasks import ChangePassword, RepoSpec
from app.operations.shared.context import Context


def apply_pending(
    context: Context, destination: Destination, repo: RepoSpec, may_prompt: bool
) -> RepoSpec:
    """Finishes a pending password change. If that fails, `repo` keeps its old password."""
    if context.store.state.key(repo.id).get().pending is None:
        return repo
    with contextlib.suppress(HaypileError):
        pending = PendingPassword(context, destination, may_prompt)
        pending.apply(repo, lambda task: EngineProcess(task).run(), may_wait=False)
        # Fetch it again: another process may have finished the change a moment ago.
        return replace(repo, password=context.passwords.get(destination, may_prompt=False))
    return repo


class PendingPassword:
    def __init__(self, context: Context, destination: Destination, may_prompt: bool = True):
        self._context = context
        self._may_prompt = may_prompt
        self._passwords = context.passwords
        self._destination = destination
        self._id = destination.repository_id
        self._state = context.store.state.key(self._id)
        self._name = f"{self._id}.next"

    def add(self, password: str) -> None:
        """Keeps earlier ones too: an interrupted change may have reached the repository."""
        with self._locked():
            self._store([*self._waiting(), password])

    def withdraw(self, password: str) -> None:
        """Only for a password that is known not to have reached the repository."""
        with self._locked():
            waiting = self._waiting()
            self._store(waiting[:-1] if waiting[-1:] == [password] else waiting)

    def apply(self, repo: RepoSpec, run: Callable[[ChangePassword], None], may_wait: bool) -> None:
        with self._locked():
            if not (waiting := self._waiting()):
                return
            *earlier, new = waiting
            known = (repo.password, self._passwords.known_good(self._destination), *earlier)
            old = tuple(each for each in known if each is not None)
            with contextlib.suppress(HaypileError):  # Local files may still need the old password.
                self._context.local_keys.for_repo(repo)
            run(ChangePassword(repo, old, new, may_wait))
            self._passwords.remember(self._id, new)
            self._passwords.keep(
                self._id, new, self._destination.password_storage, self._may_prompt
            )
            if self._state.get().exported:
                self._state.change(export_outdated=True)
            self._store([])

    def _locked(self) -> contextlib.AbstractContextManager[None]:
        return locks.exclusively(self._context.folders.lock(f"{self._id}-password"))

    def _waiting(self) -> list[str]:
        storage = self._state.get().pending
        text = storage and self._passwords.stored(self._name, storage, self._may_prompt)
        return list(json.loads(text or "[]"))

    def _store(self, passwords: list[str]) -> None:
        before = self._state.get().pending
        is_stored = before not in (None, PasswordStorage.NOWHERE)
        storage = (
            (before if is_stored else self._destination.password_storage) if passwords else None
        )
        if storage:
            self._passwords.keep(self._name, json.dumps(passwords), storage, self._may_prompt)
        self._state.change(pending=storage)
        if before and not storage:
            with contextlib.suppress(HaypileError):  # Nothing reads it any more.
                self._passwords.discard(self._name, before, self._may_prompt)
        self._context.publish(PlansChanged())

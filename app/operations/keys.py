"""Exporting and importing a destination's key, and changing a plan's password."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from app.borg.child import Child
from app.borg.key_tasks import ExportKey
from app.desktop.private_file import write_privately
from app.errors import HaypileError, Reason
from app.events import Job, JobKind, PlansChanged
from app.jobs import RunningJob
from app.model.keys import ExportedKey, ImportedKey, KeyState, PasswordChange
from app.model.plan import Destination, PasswordHome, Plan
from app.operations import key_import, key_states
from app.operations.access import Access
from app.operations.context import Context
from app.operations.pending_password import PendingPassword
from app.rules.key_text import read_key
from app.rules.settings import check_password

_NEVER_WRITTEN = (
    Reason.PASSWORD_NEEDED,
    Reason.PASSWORD_WRONG,
    Reason.KEY_MISSING,
    Reason.DESTINATION_UNOPENED,
)


class Keys:
    def __init__(self, context: Context):
        self._context = context
        self._vault = context.passwords
        self._access = Access(context)

    def state(self, repository_id: str) -> KeyState:
        return key_states.key_state(self._context, repository_id)

    def read(self, destination: Destination) -> ExportedKey:
        """Only a key that opens with the password. It waits for no backup."""
        _require_key([destination])
        return Child(ExportKey(self._access.repo_for_borg(destination))).run()

    def save(self, key: ExportedKey, path: bytes, contents: bytes, replacing: bool) -> None:
        """Unless `replacing`, only an earlier export of the same key may be in the way."""
        real = os.path.realpath(path)
        if os.path.lexists(real) and not (
            os.path.isfile(real) and (replacing or _is_spare(real, key.repository_id))
        ):
            raise HaypileError(Reason.FILE_IN_THE_WAY, path)
        try:
            write_privately(real, contents)
        except OSError as error:
            raise HaypileError(Reason.KEY_NOT_SAVED, path, detail=error.strerror or "") from None
        self.note_export(key)

    def note_export(self, key: ExportedKey) -> None:
        now = self._context.now()
        key_states.note(self._context, key.repository_id, exported=now, export_outdated=False)
        self._context.publish(PlansChanged())

    def import_key(
        self, plan: Plan, path: bytes, typed: str | None = None, repository_id: str | None = None
    ) -> Job[ImportedKey]:
        """Into the destination that it belongs to. `typed` is the password at the export."""
        chosen = _require_key([plan.at(repository_id)] if repository_id else plan.destinations)
        contents = key_import.contents_of(path)
        destination = _owner(chosen, contents, path)

        def work(job: RunningJob) -> ImportedKey:
            home = destination.password_home
            repo = job.unless_stopped(partial(self._access.repo_as_it_is, destination))
            # A stored password has opened the repository before. The environment's may be a typo.
            stored = self._vault.proven(destination)
            with job.locked(exclusive=True):
                imported = key_import.import_key(
                    replace(repo, password=stored),
                    path,
                    contents,
                    (stored, repo.password, typed),
                    job.run,
                )
            if imported.password != repo.password or imported.written:
                self._vault.remember(repo.id, imported.password)
                with contextlib.suppress(HaypileError):  # With no keyring, Haypile asks for it.
                    self._vault.keep(repo.id, imported.password, home)
            self._context.publish(PlansChanged())
            return imported

        return self._context.jobs.submit(JobKind.OTHER, plan.id, destination.repository_id, work)

    def change_password(self, plan: Plan, new: str) -> list[Job[PasswordChange]]:
        """One job for each destination that has a password."""
        check_password(new)
        return [
            self._context.jobs.submit(
                JobKind.OTHER, plan.id, each.repository_id, partial(self._change, each, new)
            )
            for each in _require_key(plan.destinations)
        ]

    def _change(self, destination: Destination, new: str, job: RunningJob) -> PasswordChange:
        pending = PendingPassword(self._context, destination)
        problem, is_stored = None, False
        try:
            pending.add(new)
            is_stored = destination.password_home is not PasswordHome.NOWHERE
            repo = job.unless_stopped(partial(self._access.repo_as_it_is, destination))
            with job.locked(exclusive=True):
                pending.apply(repo, job.run, patient=True)
        except HaypileError as error:
            problem = error.problem
            if error.reason in _NEVER_WRITTEN:
                pending.withdraw(new)
                is_stored = False
        sharing = (
            plan.name
            for plan in self._context.store.plans.all()
            if plan.id != job.activity.plan_id
            and destination.repository_id in (each.repository_id for each in plan.destinations)
        )
        return PasswordChange(destination, problem, is_stored, tuple(sharing))


def _require_key(destinations: Sequence[Destination]) -> list[Destination]:
    encrypted = [each for each in destinations if each.encrypted]
    if not encrypted:
        raise HaypileError(Reason.NO_KEY, destinations[0].folder)
    return encrypted


def _owner(destinations: list[Destination], contents: bytes, path: bytes) -> Destination:
    for destination in destinations:
        try:
            read_key(contents, path, destination.repository_id)
        except HaypileError as error:
            if error.reason is not Reason.KEY_FOREIGN:
                raise
        else:
            return destination
    raise HaypileError(Reason.KEY_FOREIGN, path)


def _is_spare(path: bytes, repository_id: str) -> bool:
    try:
        contents = key_import.contents_of(path)
        return not contents or bool(read_key(contents, path, repository_id))
    except HaypileError:
        return False

"""Exporting and importing a destination's key, and changing a plan's password."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from app.desktop.private_file import write_privately
from app.domain.destination import Destination, PasswordStorage
from app.domain.errors import HaypileError, Reason, ignoring
from app.domain.events import Job, JobKind, PlansChanged
from app.domain.key_text import read_key
from app.domain.keys import ExportedKey, ImportedKey, KeyState, PasswordChange
from app.domain.location import Cloud, as_user_input
from app.domain.plan import Plan
from app.domain.settings import check_password
from app.jobs.process import EngineProcess
from app.jobs.running_job import RunningJob
from app.jobs.tasks import ExportKey, ImportKey, RebuildConfig
from app.operations.destinations import inspection, key_import
from app.operations.shared.operation import Operation
from app.operations.shared.pending_password import PendingPassword

_NEVER_WRITTEN = (Reason.KEY_MISSING, Reason.DESTINATION_UNOPENED)


@dataclass
class Keys(Operation):
    def __post_init__(self) -> None:
        self._passwords, self._state = self._context.passwords, self._context.store.state.key

    def state(self, repository_id: str) -> KeyState:
        return self._state(repository_id).get()

    def read(self, destination: Destination) -> ExportedKey:
        """Returns the key only if the password opens it. It does not wait for a running backup."""
        _require_key([destination])
        return EngineProcess(ExportKey(self._access.spec_without_local_key(destination))).run()

    def save(self, key: ExportedKey, path: bytes, contents: bytes, replacing: bool) -> None:
        """Unless `replacing`, overwrites only an earlier export of the same key."""
        real = os.path.realpath(path)
        if os.path.lexists(real) and not (
            os.path.isfile(real) and (replacing or _is_earlier_export(real, key.repository_id))
        ):
            raise HaypileError(Reason.FILE_IN_THE_WAY, path)
        try:
            write_privately(real, contents)
        except OSError as error:
            raise HaypileError(Reason.KEY_NOT_SAVED, path, detail=error.strerror or "") from None
        self.note_export(key)

    def note_export(self, key: ExportedKey) -> None:
        now = self._context.now()
        self._state(key.repository_id).change(exported=now, export_outdated=False)
        self._context.publish(PlansChanged())

    def import_key(
        self, plan: Plan, path: bytes, typed: str | None = None, repository_id: str | None = None
    ) -> Job[ImportedKey]:
        """Imports a key into its destination. `typed` is the password at the time of export."""
        chosen = _require_key(plan.at_or_all(repository_id))
        contents = key_import.contents_of(path)
        destination = _owner(chosen, contents, path)

        def work(job: RunningJob) -> ImportedKey:
            storage = destination.password_storage
            if folder := job.unless_stopped(partial(self._lacking_config, destination)):
                repo = self._access.spec_without_password(destination, folder)
                tries = (self._passwords.get(destination), typed)
                key_import.import_key(repo, path, contents, tries, job.run, RebuildConfig)
            repo = job.unless_stopped(partial(self._access.repo_with_current_password, destination))
            # A stored password has opened the repository before. The environment's may be a typo.
            stored = self._passwords.known_good(destination)
            with job.locked(exclusive=True):
                imported = key_import.import_key(
                    replace(repo, password=stored),
                    path,
                    contents,
                    (stored, repo.password, typed),
                    job.run,
                    ImportKey,
                )
            if imported.password != repo.password or imported.written:
                self._passwords.remember(repo.id, imported.password)
                with contextlib.suppress(HaypileError):  # With no keyring, Haypile asks later.
                    self._passwords.keep(repo.id, imported.password, storage)
                self._context.store.state.key(repo.id).change(password_given=self._context.now())
            self._context.publish(PlansChanged())
            return imported

        return self._context.jobs.submit(JobKind.OTHER, plan.id, destination.repository_id, work)

    def _lacking_config(self, destination: Destination) -> bytes | None:
        try:
            address = self._access.reach(destination)
            if isinstance(destination.location, Cloud):
                cloud = self._access.spec_without_password(destination, address).location
                inspection.inspect(as_user_input(cloud))
        except HaypileError as error:
            if error.reason is not Reason.CONFIG_DAMAGED:
                raise
            return error.problem.path
        return None

    def change_password(self, plan: Plan, new: str) -> list[Job[PasswordChange]]:
        """One job for each destination that has a password."""
        self._context.folders.require_lasting()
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
            is_stored = destination.password_storage is not PasswordStorage.NOWHERE
            repo = job.unless_stopped(partial(self._access.repo_with_current_password, destination))
            with job.locked(exclusive=True):
                pending.apply(repo, job.run, may_wait=True)
        except HaypileError as error:
            problem = error.problem
            if error.reason.needs_password or error.reason in _NEVER_WRITTEN:
                pending.withdraw(new)
                is_stored = False
        plans = self._context.store.plans.using(destination.repository_id)
        sharing = (plan.name for plan in plans if plan.id != job.activity.plan_id)
        return PasswordChange(destination, problem, is_stored, tuple(sharing))


def _require_key(destinations: Sequence[Destination]) -> list[Destination]:
    encrypted = [each for each in destinations if each.encrypted]
    if not encrypted:
        raise HaypileError(Reason.NO_KEY, destinations[0].address)
    return encrypted


def _owner(destinations: list[Destination], contents: bytes, path: bytes) -> Destination:
    for destination in destinations:
        with ignoring(Reason.KEY_FOREIGN):
            read_key(contents, path, destination.repository_id)
            return destination
    raise HaypileError(Reason.KEY_FOREIGN, path)


def _is_earlier_export(path: bytes, repository_id: str) -> bool:
    try:
        contents = key_import.contents_of(path)
        return not contents or bool(read_key(contents, path, repository_id))
    except HaypileError:
        return False

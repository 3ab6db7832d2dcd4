"""Imports plans from settings files, and exports them. Nothing here contacts a server, changes
another program's files, or runs a command that the user has not approved.
"""

import contextlib
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from app.desktop import database_passwords, keyring
from app.domain.destination import Destination, PasswordStorage
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.events import PlansChanged
from app.domain.importing import Caveat, ImportCandidate, ImportNote, Tool
from app.domain.keys import KeyringState
from app.domain.location import Server
from app.domain.plan import Plan, unused_name
from app.importers import haypile, key_files, reading, their_passwords
from app.operations.plans.heartbeats import Heartbeats
from app.operations.plans.import_review import review, unusual_program
from app.operations.shared.operation import Operation


@dataclass
class Imports(Operation):
    _heartbeats: Heartbeats
    _interactive: bool

    def __post_init__(self) -> None:
        self._store, self._passwords = self._context.store.plans, self._context.passwords

    def read(self, path: bytes) -> list[ImportCandidate]:
        """The plans in a file, as they would be imported."""
        existing, access = self._store.all(), self._access
        return [review(c, existing, access) for c in reading.read(path, self._context.folders)]

    def find(self) -> tuple[list[ImportCandidate], list[Problem]]:
        """The plans in the other programs' usual files, and the problems with unreadable files."""
        candidates, problems = [], []
        for path in reading.usual_files(self._context.folders):
            try:
                candidates += self.read(path)
            except HaypileError as error:
                if error.reason is not Reason.IMPORT_EMPTY:
                    problems.append(error.problem)
        return candidates, problems

    def take(
        self,
        candidates: Sequence[ImportCandidate],
        storage: PasswordStorage = PasswordStorage.KEYRING,
        approved: Collection[str] = (),
    ) -> list[ImportCandidate]:
        """All or nothing. Returns them as stored, each with its final notes.

        `approved` has the password commands and remote programs that the user agreed to run.
        """
        assert all(candidate.importable for candidate in candidates)
        fetch = cache(
            partial(their_passwords.fetch, approved_commands=approved, may_prompt=self._interactive)
        )
        if any(hint.password_command in approved for c in candidates for _, hint in c.hints):
            self._passwords.require(storage)  # Now, or a retry would run the command twice.
        passwords: dict[str, str] = {}
        for candidate in candidates:
            for key, hint in candidate.hints:
                if candidate.plan.at(key).encrypted and not self._sharing(key):
                    password = fetch(hint)
                    passwords |= {} if password is None else {key: password}
        if passwords or any(candidate.heartbeat for candidate in candidates):
            self._passwords.require(storage)
        with contextlib.ExitStack() as undo:
            taken = [self._add(each, passwords, storage, approved, undo) for each in candidates]
            undo.pop_all()
        self._context.publish(PlansChanged())
        return taken

    def export(self, plans: Sequence[Plan]) -> str:
        return haypile.write(plans)

    def export_to(self, path: bytes, plans: Sequence[Plan]) -> None:
        try:
            with open(path, "w", encoding="ascii", opener=partial(os.open, mode=0o600)) as file:
                print(self.export(plans), file=file)
        except OSError as error:
            raise HaypileError(Reason.EXPORT_NOT_SAVED, path, detail=str(error)) from None

    def _add(
        self,
        candidate: ImportCandidate,
        passwords: dict[str, str],
        storage: PasswordStorage,
        approved: Collection[str],
        undo: contextlib.ExitStack,
    ) -> ImportCandidate:
        plan, is_ours = candidate.plan, candidate.tool is Tool.HAYPILE
        if any(other.id == plan.id for other in self._store.all()):
            raise HaypileError(Reason.NAME_TAKEN, subject=plan.name)
        notes = [n for n in candidate.notes if n.caveat is not Caveat.REMOTE_PROGRAM]
        destinations = []
        for each in plan.destinations:
            program = unusual_program(each)
            if isinstance(each.location, Server) and program and program not in approved:
                each = replace(each, location=replace(each.location, remote_borg=None))
                notes.append(ImportNote(Caveat.REMOTE_PROGRAM, program))
            if sharing := self._sharing(each.repository_id):
                each = replace(each, password_storage=sharing.password_storage)
            elif each.encrypted:
                each, lack = self._with_password(each, passwords, storage, is_ours)
                notes += [ImportNote(lack, os.fsdecode(each.address))] if lack else []
                if lack is Caveat.PASSWORD and any(c.password_command for _, c in candidate.hints):
                    notes.append(ImportNote(Caveat.PASSWORD_COMMAND))
            destinations.append(each)
        plan = replace(
            plan,
            created=plan.created if is_ours else self._context.now(),
            settings=replace(plan.settings, name=unused_name(plan.name, self._store.all())),
            destinations=tuple(destinations),
        )
        folders = self._context.folders
        key_files.copy_in(candidate, folders)
        if candidate.database_passwords:
            undo.callback(database_passwords.discard, folders, plan.id)
            database_passwords.keep(folders, plan.id, candidate.database_passwords)
        with self._context.store.transaction():
            self._store.add(plan)
            if is_ours:
                self._context.store.state.imported_at(plan.id).set(self._context.now())
        undo.callback(self._store.remove, plan.id)
        if candidate.heartbeat:
            undo.callback(self._heartbeats.forget, plan.id)
            if not self._heartbeats.keep_imported(plan.id, candidate.heartbeat, storage):
                notes = [note for note in notes if note.caveat is not Caveat.HEARTBEAT]
                notes.append(ImportNote(Caveat.HEARTBEAT_ADDRESS))
        return ImportCandidate(candidate.tool, candidate.file, plan).noting(*notes)

    def _with_password(
        self,
        destination: Destination,
        passwords: dict[str, str],
        storage: PasswordStorage,
        is_ours: bool,
    ) -> tuple[Destination, Caveat | None]:
        key = destination.repository_id
        if not destination.is_unopened and (kept := self._kept_in(key)):
            # Our stored password has worked before. The other program's may be out of date.
            return replace(destination, password_storage=kept), None
        if key in passwords:
            self._passwords.keep(key, passwords[key], storage)
            lack = Caveat.PASSWORD_NOT_KEPT if storage is PasswordStorage.NOWHERE else None
        else:
            lack = Caveat.PASSWORD
            if is_ours:
                storage = destination.password_storage
            elif storage is PasswordStorage.KEYRING and keyring.state() is KeyringState.ABSENT:
                storage = PasswordStorage.NOWHERE  # Or backups would wait for a keyring.
        caveat = None if self._passwords.is_overridden() else lack
        return replace(destination, password_storage=storage), caveat

    def _kept_in(self, repository_id: str) -> PasswordStorage | None:
        """Where a password is already stored, as happens after its plan was removed."""
        for storage in (PasswordStorage.FILE, PasswordStorage.KEYRING):
            with contextlib.suppress(HaypileError):
                if self._passwords.stored(repository_id, storage, may_prompt=True) is not None:
                    return storage
        return None

    def _sharing(self, repository_id: str) -> Destination | None:
        return next((plan.at(repository_id) for plan in self._store.using(repository_id)), None)

"""Plans in from settings files, and out to one. Nothing here contacts a server, changes another
program's files, or runs a command that the user has not approved."""

import contextlib
import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import count

from app.desktop import keyring
from app.errors import HaypileError, Problem, Reason
from app.events import PlansChanged
from app.importers import haypile, reading, their_passwords
from app.model.importing import Candidate, Caveat, Note, Tool
from app.model.keyring import KeyringState
from app.model.plan import MAX_NAME_LENGTH, Destination, PasswordHome, Plan
from app.operations.access import Access
from app.operations.context import Context
from app.operations.import_review import review, strange_program
from app.operations.origin import note_import


class Imports:
    def __init__(self, context: Context, interactive: bool):
        self._context = context
        self._store = context.store.plans
        self._vault = context.passwords
        self._interactive = interactive

    def read(self, path: bytes) -> list[Candidate]:
        """The plans in a file, as they would be imported."""
        existing, access = self._store.all(), Access(self._context)
        return [review(c, existing, access) for c in reading.read(path, self._context.folders)]

    def find(self) -> tuple[list[Candidate], list[Problem]]:
        """What lies in the other programs' usual places, and why a file there is refused."""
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
        candidates: Sequence[Candidate],
        home: PasswordHome = PasswordHome.KEYRING,
        approved: Collection[str] = (),
    ) -> list[Candidate]:
        """All or nothing. Returns them as stored, each with its final notes.

        `approved` has the password commands and remote programs that the user agreed to run.
        """
        assert all(candidate.importable for candidate in candidates)
        fetch = cache(
            partial(their_passwords.fetch, approved_commands=approved, may_prompt=self._interactive)
        )
        if any(lead.password_command in approved for c in candidates for _, lead in c.leads):
            self._vault.require(home)  # Or a second try, with another home, would run it again.
        passwords: dict[str, str] = {}
        for candidate in candidates:
            for key, lead in candidate.leads:
                if candidate.plan.at(key).encrypted and not self._sharing(key):
                    password = fetch(lead)
                    passwords |= {} if password is None else {key: password}
        if passwords:
            self._vault.require(home)
        with contextlib.ExitStack() as undo:
            taken = [self._add(each, passwords, home, approved, undo) for each in candidates]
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
        candidate: Candidate,
        passwords: dict[str, str],
        home: PasswordHome,
        approved: Collection[str],
        undo: contextlib.ExitStack,
    ) -> Candidate:
        plan, is_ours = candidate.plan, candidate.tool is Tool.HAYPILE
        if any(other.id == plan.id for other in self._store.all()):
            raise HaypileError(Reason.NAME_TAKEN, subject=plan.name)
        notes = [n for n in candidate.notes if n.caveat is not Caveat.REMOTE_PROGRAM]
        destinations = []
        for each in plan.destinations:
            if each.server and (program := strange_program(each)) and program not in approved:
                each = replace(each, server=replace(each.server, remote_borg=None))
                notes.append(Note(Caveat.REMOTE_PROGRAM, program))
            if sharing := self._sharing(each.repository_id):
                each = replace(each, password_home=sharing.password_home)
            elif each.encrypted:
                each, lack = self._with_password(each, passwords, home, is_ours)
                notes += [Note(lack, os.fsdecode(each.folder))] if lack else []
                if lack is Caveat.PASSWORD and any(c.password_command for _, c in candidate.leads):
                    notes.append(Note(Caveat.PASSWORD_COMMAND))
            destinations.append(each)
        plan = replace(
            plan,
            created=plan.created if is_ours else self._context.now(),
            settings=replace(plan.settings, name=self._free_name(plan.name)),
            destinations=tuple(destinations),
        )
        if is_ours:
            note_import(self._context, plan)
        self._store.add(plan)
        undo.callback(self._store.remove, plan.id)
        return Candidate(candidate.tool, candidate.file, plan).noting(*notes)

    def _with_password(
        self, destination: Destination, passwords: dict[str, str], home: PasswordHome, is_ours: bool
    ) -> tuple[Destination, Caveat | None]:
        key = destination.repository_id
        if not destination.is_unopened and (kept := self._kept_in(key)):
            # That one has opened the repository. The other program's is untried, and may be old.
            return replace(destination, password_home=kept), None
        if key in passwords:
            self._vault.keep(key, passwords[key], home)
            lack = Caveat.PASSWORD_NOT_KEPT if home is PasswordHome.NOWHERE else None
        else:
            lack = Caveat.PASSWORD
            if is_ours:
                home = destination.password_home
            elif home is PasswordHome.KEYRING and keyring.state() is KeyringState.ABSENT:
                home = PasswordHome.NOWHERE  # Or backups would wait for a keyring to start.
        return replace(
            destination, password_home=home
        ), None if self._vault.is_overridden() else lack

    def _kept_in(self, repository_id: str) -> PasswordHome | None:
        """A plan that was removed leaves its password behind."""
        for home in (PasswordHome.FILE, PasswordHome.KEYRING):
            with contextlib.suppress(HaypileError):
                if self._vault.stored(repository_id, home, may_prompt=True) is not None:
                    return home
        return None

    def _sharing(self, repository_id: str) -> Destination | None:
        known = (each for plan in self._store.all() for each in plan.destinations)
        return next((each for each in known if each.repository_id == repository_id), None)

    def _free_name(self, wanted: str) -> str:
        taken = {plan.name for plan in self._store.all()}
        names = (f"{wanted[: MAX_NAME_LENGTH - 5]} {n}" if n > 1 else wanted for n in count(1))
        return next(name for name in names if name not in taken)

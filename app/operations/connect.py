"""Taking a repository into use: a new one, or one that already holds backups."""

import contextlib
import os
from dataclasses import replace
from functools import partial

from app.borg.child import Child
from app.borg.tasks import Contents, Examine, Repo
from app.desktop import drives
from app.errors import HaypileError, Reason
from app.model.place import Place
from app.model.plan import (
    Destination,
    PasswordHome,
    Plan,
)
from app.model.server import Location
from app.operations import key_import, new_repository, places
from app.operations.context import Context
from app.operations.recovered_plans import RecoveredPlans
from app.rules.settings import check_password


class Connector:
    def __init__(self, context: Context):
        self._context = context
        self._vault = context.passwords

    def prepare(
        self,
        place: Place,
        password: str | None,
        home: PasswordHome,
        encrypt: bool,
        undo: contextlib.ExitStack,
    ) -> Destination:
        """A destination to back up to. `undo` removes a repository that this made."""
        if place.repository_id:
            if not place.server and not os.access(place.folder, os.W_OK):
                raise HaypileError(Reason.DESTINATION_UNWRITABLE, place.folder)
            return self._adopt(place, password, home, encrypt)[0]
        secret = None
        if encrypt:
            home = self._home_for(password, home)
            secret = self._vault.from_environment() if password is None else password
            if secret is None:
                raise HaypileError(Reason.PASSWORD_NEEDED, place.folder)
            check_password(secret)
            self._vault.require(home)

        def keep(repository_id: str) -> None:
            if secret is not None:
                self._vault.keep(repository_id, secret, home)
                forget.callback(self._vault.discard_if_possible, repository_id, home)

        forget = contextlib.ExitStack()
        if place.server:  # Its repository stays whatever happens next, and so does the password.
            made = new_repository.create_on_server(place, secret, keep, self._context.folders)
            return _destination(made, made.repository_id or "", encrypt, home)
        undo.enter_context(forget)  # Only after the repository is gone.
        repository_id = new_repository.create(
            place.folder, secret, keep, self._context.folders, undo
        )
        return _destination(place, repository_id, encrypt, home)

    def connect(
        self,
        location: Location,
        password: str | None,
        home: PasswordHome,
        key_file: bytes | None = None,
    ) -> list[Plan]:
        place = places.inspect(location, for_writing=False)
        if not place.repository_id:
            shown = location if isinstance(location, bytes) else place.folder
            raise HaypileError(Reason.NOT_A_REPOSITORY, shown)
        if key_file:
            self._import_key(place, key_file, password)
        destination, contents = self._adopt(place, password, home, must_protect=False)
        return RecoveredPlans(self._context).add(destination, contents)

    def _import_key(self, place: Place, path: bytes, typed: str | None) -> None:
        if not place.encrypted:
            raise HaypileError(Reason.NO_KEY, place.folder)
        repo = self._repo(place, None)
        password = self._vault.find(repo.id) if typed is None else typed
        contents = key_import.contents_of(path)
        key_import.import_key(repo, path, contents, [password], lambda task: Child(task).run())

    def _repo(self, place: Place, password: str | None) -> Repo:
        repository_id, folders = place.repository_id or "", self._context.folders
        return Repo(place.folder, repository_id, place.encrypted, folders, password, place.server)

    def _adopt(
        self, place: Place, typed: str | None, home: PasswordHome, must_protect: bool
    ) -> tuple[Destination, Contents]:
        """Keeps the password only once it has opened the repository."""
        repository_id = place.repository_id or ""
        password = None
        if place.encrypted:
            password = self._vault.find(repository_id) if typed is None else typed
        contents = Child(Examine(self._repo(place, password))).run()
        if must_protect and not contents.protects_with_password:
            raise HaypileError(Reason.NOT_ENCRYPTED, place.folder)
        if password:
            home = self._keep_password(repository_id, password, typed, home)
        else:
            home = PasswordHome.NOWHERE  # An empty password needs no keeping: it is always tried.
        return _destination(place, repository_id, place.encrypted, home), contents

    def _keep_password(
        self, repository_id: str, password: str, typed: str | None, wanted: PasswordHome
    ) -> PasswordHome:
        """Plans that share a repository share its password, and connecting never discards one."""
        store = self._context.store.plans
        sharing = [p for p in store.all() if p.has(repository_id)]
        known = sharing[0].at(repository_id).password_home if sharing else None
        if known and typed is None:
            return known
        home = self._home_for(typed, wanted)
        if home is PasswordHome.NOWHERE:
            self._vault.remember(repository_id, password)
            return known or home
        self._vault.keep(repository_id, password, home)
        moved = partial(replace, password_home=home)
        for plan in sharing:
            store.update(plan.id, lambda now: now.changing(repository_id, moved))
        return home

    def _home_for(self, typed: str | None, home: PasswordHome) -> PasswordHome:
        """A password from the environment needs no keyring."""
        from_environment = typed is None and self._vault.is_overridden()
        return PasswordHome.NOWHERE if from_environment and home is PasswordHome.KEYRING else home


def _destination(
    place: Place, repository_id: str, encrypted: bool, home: PasswordHome
) -> Destination:
    drive = None if place.server else drives.drive_of(place.folder)
    return Destination(repository_id, place.folder, encrypted, home, drive, server=place.server)

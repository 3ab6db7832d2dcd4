"""Unlocks a repository's local files: its catalog, private names and files caches.

Files that version 0.1.0 left unencrypted are encrypted as soon as the password is available. Their
key derives from the repository's, so while that is absent an *interim* key from the password is
used.
"""

import contextlib
import shutil
from collections.abc import Callable
from dataclasses import replace

from app.catalog import conversion, database, local_files, schema
from app.catalog.local_files import LocalFiles
from app.catalog.private_names import PrivateNames
from app.desktop.folders import Folders
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Reason, Remedy
from app.domain.run import split_notes
from app.jobs import locks
from app.jobs.process import EngineProcess
from app.jobs.tasks import DeriveLocalKey, RepoSpec
from app.operations.shared.password_store import PasswordStore
from app.store.store import Store

_INTERIM = ".interim"


class LocalKeys:
    def __init__(self, folders: Folders, store: Store, passwords: PasswordStore):
        self._folders, self._store, self._passwords = folders, store, passwords
        self._open: dict[str, tuple[str, LocalFiles]] = {}
        """The unlocked files by repository id, each with the password that opened them."""

    def for_repo(self, repo: RepoSpec) -> RepoSpec:
        """Returns `repo` with its local key, unless the repository's own key is unusable."""
        if not repo.has_key:
            return repo
        password = repo.password or ""
        opened_with, files = self._open.get(repo.id, (None, None))
        is_saved = local_files.key_path(self._folders, repo.id).exists()
        if files and files.suffix != _INTERIM and opened_with == password and is_saved:
            return replace(repo, local_key=files.key)
        key = local_files.load_key(self._folders, repo.id, password) or _derive(repo)
        if key:
            self._unlock(repo.id, password, key)
        return replace(repo, local_key=key)

    def files(
        self, destination: Destination, reach: Callable[[], RepoSpec] | None = None
    ) -> LocalFiles:
        """Raises without the right password. `reach` opens the repository if that is needed."""
        repository_id = destination.repository_id
        unencrypted = LocalFiles(self._folders, repository_id)
        if not destination.encrypted or destination.is_unopened:
            return unencrypted
        _, files = self._open.get(repository_id, (None, None))
        if files and (files.suffix != _INTERIM or conversion.exist(files)):
            return files
        password = self._passwords.get(destination, may_prompt=False)
        if files := self.open_with(destination, password or ""):
            return files
        try:
            if reach and (key := reach().local_key):
                return LocalFiles.of(self._folders, repository_id, key)
        except HaypileError as error:
            if error.reason.remedy is not Remedy.WAIT:
                raise
        interim = self._interim(repository_id, password or "")
        is_locked = local_files.key_path(self._folders, repository_id).exists()
        is_locked &= password != self._passwords.known_good(destination)  # Or it is damaged.
        if password is None or is_locked or conversion.exist(interim):
            reason = Reason.PASSWORD_NEEDED if password is None else Reason.PASSWORD_WRONG
            raise HaypileError(reason, destination.address)
        if conversion.exist(unencrypted) and password == self._passwords.known_good(destination):
            self._upgrade(interim)
            return interim
        return unencrypted  # Empty, or not yet upgraded: the password is not known to be right.

    def open_with(self, destination: Destination, password: str) -> LocalFiles | None:
        """Unlocks the files without the repository. None if the password opens none of them."""
        repository_id = destination.repository_id
        if key := local_files.load_key(self._folders, repository_id, password):
            return self._unlock(repository_id, password, key)
        interim = self._interim(repository_id, password)
        with contextlib.suppress(*database.FAILURES):
            if database.is_current(interim.catalog, schema.SCHEMA):
                self._open[repository_id] = password, interim
                return interim
        return None

    def names(self, repository_id: str) -> PrivateNames:
        """Raises if the password is not available."""
        for plan in self._store.plans.using(repository_id):
            files = self.files(destination := plan.at(repository_id))
            if destination.encrypted and not files.key:
                raise HaypileError(Reason.PASSWORD_NEEDED, destination.address)
            return PrivateNames(files.names)
        raise HaypileError(Reason.DESTINATION_UNKNOWN, subject=repository_id[:12])

    def _unlock(self, repository_id: str, password: str, key: bytes) -> LocalFiles:
        files = LocalFiles.of(self._folders, repository_id, key)
        if conversion.exist(LocalFiles(self._folders, repository_id, suffix=_INTERIM)):
            with self._upgrade_lock():
                conversion.convert(self._interim(repository_id, password), files)
        self._upgrade(files)
        self._open[repository_id] = password, files
        self._upgrade_others(password)
        return files

    def _upgrade_others(self, known_good: str) -> None:
        """Encrypts other destinations' files too, since their drives may never come back."""
        for other in {each for _, each in self._store.plans.destinations()}:
            if other.encrypted and conversion.exist(LocalFiles(self._folders, other.repository_id)):
                with contextlib.suppress(HaypileError):
                    password = self._passwords.known_good(other) or self._passwords.get(
                        other, False
                    )
                    if password and password in (known_good, self._passwords.known_good(other)):
                        self._upgrade(self._interim(other.repository_id, password))

    def _upgrade(self, files: LocalFiles) -> None:
        unencrypted = LocalFiles(self._folders, files.repository_id)
        if not (
            conversion.exist(unencrypted)
            or self._store.state.names_in_clear(files.repository_id).get()
        ):
            return
        with self._upgrade_lock():
            conversion.convert(unencrypted, files)
            self._move_names(files)
            for folder in [self._folders.cache / "copies", *self._folders.cache.glob("test-*")]:
                shutil.rmtree(folder, ignore_errors=True)

    def _move_names(self, files: LocalFiles) -> None:
        names, store, repository_id = PrivateNames(files.names), self._store, files.repository_id
        for details in store.runs.with_notes(repository_id):
            public, private = split_notes(details.notes)
            if private:
                names.keep_notes(details.run, private)
                store.runs.replace_notes(details.run.id, public)
        damage = store.state.damage(repository_id).get()
        if damage.files:
            names.keep_harmed_files(damage.files)
            store.state.damage(repository_id).change(files=())
        store.wipe_deleted()
        store.state.names_in_clear(repository_id).set(False)

    def _interim(self, repository_id: str, password: str) -> LocalFiles:
        key = local_files.key_from_password(repository_id, password)
        return LocalFiles(self._folders, repository_id, key, _INTERIM)

    def _upgrade_lock(self) -> contextlib.AbstractContextManager[None]:
        return locks.exclusively(self._folders.lock("upgrade"))


def _derive(repo: RepoSpec) -> bytes | None:
    try:
        return EngineProcess(DeriveLocalKey(repo)).run()
    except HaypileError as error:
        # Checks and repairs work without a local key, and other tasks report the cause better.
        if error.reason is Reason.KEY_MISSING or error.reason.remedy is Remedy.REPAIR:
            return None
        raise

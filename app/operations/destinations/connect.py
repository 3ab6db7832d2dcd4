"""Taking a repository into use: a new one, or one that already holds backups."""

import contextlib
import os
from dataclasses import replace
from functools import partial
from typing import TypeVar

from app.domain.destination import Destination, PasswordStorage, check_segment_size
from app.domain.errors import HaypileError, Reason
from app.domain.location import Cloud, Folder, Inspection
from app.domain.settings import check_password
from app.jobs.process import EngineProcess
from app.jobs.tasks import (
    ExamineRepository,
    ImportKey,
    RebuildConfig,
    RepositorySummary,
    RepoSpec,
    Task,
)
from app.operations.destinations import key_import, new_repository
from app.operations.shared.computer import computer_id
from app.operations.shared.context import Context
from app.operations.shared.secret_store import without_secret

T = TypeVar("T")


def _run(task: Task[T]) -> T:
    return EngineProcess(task).run()


class Connector:
    def __init__(self, context: Context):
        self._context = context
        self._passwords = context.passwords

    def prepare(
        self,
        inspection: Inspection,
        password: str | None,
        storage: PasswordStorage,
        encrypt: bool,
        undo: contextlib.ExitStack,
        segment_size: int | None = None,
    ) -> Destination:
        """Creates or adopts the repository. `undo` removes a local one that was created here."""
        self._context.folders.require_lasting()
        check_segment_size(segment_size)
        if inspection.writer and inspection.writer != computer_id(self._context.store):
            raise HaypileError(Reason.CLOUD_FOLDER_TAKEN, inspection.address)
        if inspection.repository_id:
            if not inspection.location.is_remote and not os.access(inspection.address, os.W_OK):
                raise HaypileError(Reason.DESTINATION_UNWRITABLE, inspection.address)
            return self.adopt(inspection, password, storage, encrypt)[0]
        secret, chosen = None, storage
        if encrypt:
            storage = self._storage_for(password, storage)
            secret = self._passwords.from_environment() if password is None else password
            if secret is None:
                raise HaypileError(Reason.PASSWORD_NEEDED, inspection.address)
            check_password(secret)
            self._passwords.require(storage)

        def keep(repository_id: str) -> None:
            if secret is not None:
                self._passwords.keep(repository_id, secret, storage)
                forget.callback(self._passwords.discard_if_possible, repository_id, storage)

        forget = contextlib.ExitStack()
        if inspection.location.is_remote:  # A remote one cannot be undone: its password stays.
            self._context.secrets.keep_login(inspection.location, chosen)
            repo = replace(self._repo(inspection, secret), has_key=encrypt)
            made = new_repository.create_remote(repo, keep, segment_size)
            location = without_secret(made.location)
            return Destination(made.repository_id or "", location, encrypt, storage)
        undo.enter_context(forget)  # The password goes only after the repository.
        repository_id = new_repository.create(
            inspection.address, secret, keep, self._context.folders, undo, segment_size
        )
        return Destination(repository_id, inspection.location, encrypt, storage)

    def import_key(self, inspection: Inspection, path: bytes, typed: str | None) -> None:
        if not inspection.encrypted:
            raise HaypileError(Reason.NO_KEY, inspection.address)
        repo = self._repo(inspection, None)
        password = self._passwords.find(repo.id) if typed is None else typed
        contents = key_import.contents_of(path)
        key_import.import_key(repo, path, contents, [password], _run, ImportKey)

    def rebuild_config(
        self, place: bytes | Cloud, key_file: bytes | None, typed: str | None
    ) -> None:
        """For backups that no plan has, so that not even their id is known."""
        location = Folder(place) if isinstance(place, bytes) else place
        repo = RepoSpec(location, "", False, self._context.folders, None)
        if not key_file:
            _run(RebuildConfig(repo))
            return
        password = self._passwords.from_environment() if typed is None else typed
        contents = key_import.contents_of(key_file)
        key_import.import_key(repo, key_file, contents, [password], _run, RebuildConfig)

    def _repo(self, inspection: Inspection, password: str | None) -> RepoSpec:
        repository_id, folders = inspection.repository_id or "", self._context.folders
        repo = RepoSpec(inspection.location, repository_id, inspection.encrypted, folders, password)
        is_cloud = isinstance(inspection.location, Cloud)
        return replace(repo, computer=computer_id(self._context.store)) if is_cloud else repo

    def adopt(
        self,
        inspection: Inspection,
        typed: str | None,
        storage: PasswordStorage,
        must_protect: bool,
    ) -> tuple[Destination, RepositorySummary]:
        """Opens an existing repository. The password is stored only after it has worked."""
        repository_id = inspection.repository_id or ""
        password = None
        if inspection.encrypted:
            password = self._passwords.find(repository_id) if typed is None else typed
        contents = _run(ExamineRepository(self._repo(inspection, password)))
        if must_protect and not contents.protects_with_password:
            raise HaypileError(Reason.NOT_ENCRYPTED, inspection.address)
        self._context.secrets.keep_login(inspection.location, storage)
        if password:
            storage = self._keep_password(repository_id, password, typed, storage)
        else:
            storage = PasswordStorage.NOWHERE  # An empty password is always tried anyway.
        adopted = Destination(
            repository_id, without_secret(inspection.location), inspection.encrypted, storage
        )
        return adopted, contents

    def _keep_password(
        self, repository_id: str, password: str, typed: str | None, wanted: PasswordStorage
    ) -> PasswordStorage:
        """Plans that share a repository share its password, and connecting never discards one."""
        store = self._context.store.plans
        sharing = store.using(repository_id)
        known = sharing[0].at(repository_id).password_storage if sharing else None
        if known and typed is None and wanted is not PasswordStorage.FILE:
            return known
        storage = self._storage_for(typed, wanted)
        if storage is PasswordStorage.NOWHERE:
            self._passwords.remember(repository_id, password)
            return known or storage
        self._passwords.keep(repository_id, password, storage)
        store.change_destination(repository_id, partial(replace, password_storage=storage))
        return storage

    def _storage_for(self, typed: str | None, storage: PasswordStorage) -> PasswordStorage:
        """A password from the environment needs no keyring."""
        from_environment = typed is None and self._passwords.is_overridden()
        if from_environment and storage is PasswordStorage.KEYRING:
            return PasswordStorage.NOWHERE
        return storage

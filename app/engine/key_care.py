"""Exports and imports a key, and changes its password.

A key is proven in memory before anything is written, and Borg writes it by renaming.
"""

import base64
import contextlib
import io
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from borg.crypto.key import (
    KeyBlobStorage,
    KeyfileNotFoundError,
    Passphrase,
    RepoKeyNotFoundError,
    identify_key,
)
from borg.crypto.keymanager import KeyManager
from borg.helpers import IntegrityError, Manifest, get_limited_unpacker
from borg.item import EncryptedKey

from app.borg.key_tasks import ChangePassword, ExportKey, ImportKey, KeyTask
from app.engine.link import Link
from app.engine.session import open_repository, open_session, patience
from app.errors import HaypileError, Reason
from app.model.keys import ExportedKey

_MAX_ITERATIONS = 10_000_000


def care_for_key(task: KeyTask, link: Link) -> object:
    if isinstance(task, ExportKey):
        return _export(task, link)
    if isinstance(task, ImportKey):
        return _import(task, link)
    _change_password(task, link)
    return None


def _export(task: ExportKey, link: Link) -> ExportedKey:
    """Opening the session shows that this is a key that works."""
    with open_session(task.repo, patience(link)) as session:
        manager = KeyManager(session.repository)
        manager.load_keyblob()
    with contextlib.redirect_stdout(io.StringIO()) as paper:
        manager.export_paperkey("-")
    lines = paper.getvalue()
    return ExportedKey(
        manager.get_keyfile_data(),
        lines[lines.index("BORG PAPER KEY") :],
        manager.keyblob_storage == KeyBlobStorage.REPO,
    )


def _import(task: ImportKey, link: Link) -> str | None:
    _require_whole(task.key)
    passwords = (*task.known, "" if task.typed is None else task.typed)
    with open_repository(task.repo, patience(link), exclusive=True) as repository:
        slot = _Slot(repository)
        opened = slot.open(base64.b64encode(task.key).decode(), passwords)
        if not opened:
            raise HaypileError(Reason.KEY_PASSWORD_NEEDED)
        key, password = opened
        if not slot.fits(key):
            raise HaypileError(Reason.KEY_FOREIGN)
        try:
            present = slot.open(slot.read(), task.known or passwords)
        except HaypileError:
            present = None
        if present and slot.fits(present[0]):
            return None
        # An older export must not bring an older password back.
        password = task.known[0] if task.known else password
        slot.write(key, password)
        return password


def _change_password(task: ChangePassword, link: Link) -> None:
    waiting = patience(link) if task.patient else _give_up
    with open_repository(task.repo, waiting, exclusive=True) as repository:
        slot = _Slot(repository)
        opened = slot.open(slot.read(), (task.new, *task.old, ""))
        if not opened:
            reason = Reason.PASSWORD_WRONG if task.old else Reason.PASSWORD_NEEDED
            raise HaypileError(reason, task.repo.folder)
        key, password = opened
        if password != task.new:
            slot.write(key, task.new)
            if not slot.open(slot.read(), [task.new]):
                raise HaypileError(Reason.DESTINATION_FAILING, task.repo.folder)


def _give_up() -> None:
    raise HaypileError(Reason.DESTINATION_BUSY)


def _require_whole(encrypted: bytes) -> None:
    try:
        unpacker = get_limited_unpacker("key")
        unpacker.feed(encrypted)
        key = EncryptedKey(internal_dict=unpacker.unpack())
        whole = (
            (key.version, key.algorithm) == (1, "sha256")
            and 0 < key.iterations <= _MAX_ITERATIONS
            and all((key.salt, key.hash, key.data))
        )
    except Exception:  # Borg and msgpack raise a dozen kinds.
        whole = False
    if not whole:
        raise HaypileError(Reason.KEY_DAMAGED)


class _Slot:
    """Where a repository's key belongs: in its configuration, or in a file on this computer."""

    def __init__(self, repository: Any):
        self._repository = repository
        self._manager = KeyManager(repository)
        self._manifest = repository.get(Manifest.MANIFEST_ID)
        self._kind = identify_key(self._manifest)

    def read(self) -> str:
        try:
            self._manager.load_keyblob()
            _require_whole(base64.b64decode(self._manager.keyblob))
        except (HaypileError, ValueError, KeyfileNotFoundError, RepoKeyNotFoundError):
            raise HaypileError(Reason.KEY_MISSING) from None
        return str(self._manager.keyblob)

    def open(self, text: str, passwords: Iterable[str]) -> tuple[Any, str] | None:
        key = self._kind(self._repository)
        for password in dict.fromkeys(passwords):
            if key._load(text, Passphrase(password)):
                return key, password
        return None

    def fits(self, key: Any) -> bool:
        key.init_ciphers(self._manifest)
        try:
            Manifest.load(self._repository, Manifest.NO_OPERATION_CHECK, key=key)
        except IntegrityError:
            # A key with the right id is the right one, and a repair will need it.
            return bool(key.repository_id == self._repository.id)
        return True

    def write(self, key: Any, password: str) -> None:
        target = self._repository
        if self._kind.STORAGE == KeyBlobStorage.KEYFILE:
            key.repository_id = self._repository.id
            target = key.get_existing_or_new_target(SimpleNamespace(location=target._location))
        key.save(target, Passphrase(password))

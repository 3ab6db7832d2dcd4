"""Exports and imports a key, and changes its password.

A key is tested in memory before anything is written, and Borg writes it by renaming.
"""

import base64
import contextlib
import os
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any

from borg.crypto.key import (
    KeyBlobStorage,
    KeyfileKey,
    Passphrase,
    identify_key,
)
from borg.helpers import IntegrityError, Manifest, get_limited_unpacker
from borg.item import EncryptedKey

from app.domain.errors import HaypileError, Reason
from app.domain.keys import ExportedKey, ImportedKey
from app.domain.location import Cloud
from app.engine.repository import local_key
from app.engine.repository.base import Wait
from app.engine.repository.key_file import key_text
from app.engine.repository.kinds import repository_for
from app.engine.runtime.parent import ParentConnection
from app.jobs.locks import fail_if_busy
from app.jobs.tasks import ChangePassword, DeriveLocalKey, ExportKey, ImportKey, RepoSpec
from app.locations.parity_folder import ParityFolder

_MAX_ITERATIONS = 10_000_000


def export_key(task: ExportKey, parent: ParentConnection) -> ExportedKey:
    return _open_key(task.repo)[0]


def derive_local_key(task: DeriveLocalKey, parent: ParentConnection) -> bytes:
    repo, key = task.repo, _open_key(task.repo)[1]
    local_key.remember(repo.folders, repo.id, repo.password, key)
    return local_key.derive(key)


def _open_key(repo: RepoSpec) -> tuple[ExportedKey, Any]:
    """Takes no lock, so that the key can be exported during a long first backup."""
    with _connect(repo, None) as repository:
        stored, key = _stored_key(repository), KeyfileKey(repository)
        if not stored:
            raise HaypileError(Reason.KEY_MISSING, repo.address)
        if unlock(key, stored.encrypted, [repo.password or ""]) is None:
            reason = Reason.PASSWORD_NEEDED if repo.password is None else Reason.PASSWORD_WRONG
            raise HaypileError(reason, repo.address)
        return stored, key


def import_key(task: ImportKey, parent: ParentConnection) -> ImportedKey:
    if not is_well_formed(task.key):
        raise HaypileError(Reason.KEY_DAMAGED)
    needs_lease = isinstance(task.repo.location, Cloud)
    with _connect(task.repo, parent.lock_waiter(), needs_lease) as repository:
        manifest = repository.get(Manifest.MANIFEST_ID)
        kind = identify_key(manifest)
        imported, present = kind(repository), kind(repository)
        its_password = unlock(imported, task.key, task.passwords)
        if its_password is None:
            raise HaypileError(Reason.KEY_PASSWORD_NEEDED)
        if not _belongs_to(imported, repository, manifest):
            raise HaypileError(Reason.KEY_FOREIGN)
        stored = _stored_key(repository)
        in_use = unlock(present, stored.encrypted, task.passwords) if stored else None
        is_in_place = stored and (stored.in_repository or kind.STORAGE == KeyBlobStorage.KEYFILE)
        if in_use is not None and is_in_place and _secrets(present) == _secrets(imported):
            return ImportedKey(in_use, written=False)
        # An older export must not bring an older password back.
        password = its_password if task.repo.password is None else task.repo.password
        if _is_read_only(task.repo) and kind.STORAGE == KeyBlobStorage.REPO:
            imported.__class__ = KeyfileKey  # Only to save it. See `key_from_file`.
        _write(imported, task.repo, repository, password)
        return ImportedKey(password, written=True)


def change_password(task: ChangePassword, parent: ParentConnection) -> None:
    repo = task.repo
    waiting = parent.lock_waiter() if task.may_wait else fail_if_busy
    # Finishing a change that was cut short must not depend on a lock.
    with _connect(repo, None) as repository:
        stored = _stored_key(repository)
        if stored and unlock(key := KeyfileKey(repository), stored.encrypted, [task.new]):
            _refresh_copies(repo, key, task.new)
            return
    with _connect(repo, waiting, exclusive=True) as repository:
        stored = _stored_key(repository)
        if not stored:
            raise HaypileError(Reason.KEY_MISSING, repo.address)
        key = identify_key(repository.get(Manifest.MANIFEST_ID))(repository)
        if unlock(key, stored.encrypted, (*task.old, "", task.new)) is None:
            reason = Reason.PASSWORD_WRONG if task.old else Reason.PASSWORD_NEEDED
            raise HaypileError(reason, repo.address)
        _write(key, repo, repository, task.new)


@contextlib.contextmanager
def _connect(repo: RepoSpec, wait: Wait | None, exclusive: bool = False) -> Iterator[Any]:
    with repository_for(repo).connect(wait, exclusive) as repository:
        yield repository.borg


def _stored_key(repository: Any) -> ExportedKey | None:
    """The key from `config` or from a key file on this computer. None if missing or malformed."""
    try:
        inside = repository.load_key()
        encrypted = base64.b64decode(inside or key_text(repository) or b"")
    except ValueError:
        return None
    is_usable = is_well_formed(encrypted)
    return ExportedKey(repository.id.hex(), encrypted, bool(inside)) if is_usable else None


def is_well_formed(encrypted: bytes) -> bool:
    try:
        unpacker = get_limited_unpacker("key")
        unpacker.feed(encrypted)
        key = EncryptedKey(internal_dict=unpacker.unpack())
        return (
            (key.version, key.algorithm) == (1, "sha256")
            and 0 < key.iterations <= _MAX_ITERATIONS
            and all((key.salt, key.hash, key.data))
        )
    except Exception:  # Borg and msgpack raise a dozen kinds.
        return False


def unlock(key: Any, encrypted: bytes, passwords: Iterable[str]) -> str | None:
    """Loads `key` from `encrypted`, and returns the password that worked, if any."""
    text = base64.b64encode(encrypted)
    tries = dict.fromkeys(passwords)
    return next((password for password in tries if key._load(text, Passphrase(password))), None)


def _secrets(key: Any) -> tuple[object, ...]:
    return key.enc_key, key.enc_hmac_key, key.id_key, key.chunk_seed


def _belongs_to(key: Any, repository: Any, manifest: bytes) -> bool:
    key.init_ciphers(manifest)
    try:
        Manifest.load(repository, Manifest.NO_OPERATION_CHECK, key=key)
    except IntegrityError:
        # The manifest may be damaged. A key with the right id is right, and a repair needs it.
        return bool(key.repository_id == repository.id)
    return True


def _is_read_only(repo: RepoSpec) -> bool:
    return not (repo.location.is_remote or os.access(repo.address, os.W_OK))


def _write(key: Any, repo: RepoSpec, repository: Any, password: str) -> None:
    target = repository
    if key.STORAGE == KeyBlobStorage.KEYFILE:
        key.repository_id = repository.id
        target = key.get_existing_or_new_target(SimpleNamespace(location=repository._location))
    key.save(target, Passphrase(password))
    _refresh_copies(repo, key, password)


def _refresh_copies(repo: RepoSpec, key: Any, password: str) -> None:
    """Updates the key's copies in the parity and on this computer, which the old password opens."""
    local_key.remember(repo.folders, repo.id, password, key)
    if repo.location.supports_parity and not _is_read_only(repo):
        ParityFolder(repo.address).refresh_config()

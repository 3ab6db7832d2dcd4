"""Gives a remote repository, which exists and is empty, its key and its first commit."""

from types import SimpleNamespace
from typing import Any

from borg.cache import Cache
from borg.crypto.key import Passphrase, RepoKey, key_creator, tam_required_file
from borg.helpers import Manifest

from app.domain.errors import HaypileError, Reason
from app.engine.repository import local_key
from app.jobs.tasks import RepoSpec


def initialise(borg: Any, repo: RepoSpec) -> None:
    """What `borg init` does once the repository exists."""
    if len(borg):
        raise HaypileError(Reason.DESTINATION_BUSY)
    if borg.load_key():  # No key is ever overwritten.
        key = RepoKey(borg)
        if not key.load(borg, Passphrase(repo.password or "")):
            raise HaypileError(Reason.PASSWORD_WRONG, repo.address)
        key.init_ciphers()
    else:
        mode = "repokey" if repo.has_key else "none"
        key = key_creator(borg, SimpleNamespace(encryption=mode, location=borg._location))
    manifest = Manifest(key, borg)
    manifest.write()
    borg.commit(compact=False)
    with Cache(borg, key, manifest, warn_if_unencrypted=False):
        pass
    if repo.has_key:
        local_key.remember(repo.folders, repo.id, repo.password, key)
    if key.tam_required:
        open(tam_required_file(borg), "w").close()

"""Finds or makes a repository on a server, where Borg shows no files."""

import contextlib
import os
from dataclasses import replace
from types import SimpleNamespace

from borg.cache import Cache
from borg.crypto.key import Passphrase, PlaintextKey, RepoKey, key_creator, tam_required_file
from borg.helpers import Location, Manifest
from borg.locking import LockFailed, LockTimeout
from borg.remote import PathNotAllowed
from borg.repository import Repository

from app.domain.errors import HaypileError, Reason
from app.domain.location import SUBFOLDER, Inspection, Server
from app.engine.repository import local_key, patches
from app.engine.repository.session import patience
from app.engine.repository.ssh_connection import Connection, connect
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import FindRepository, RepoSpec, ReserveRepository, ServerTask

_NO_REPOSITORY = (Repository.DoesNotExist, Repository.InvalidRepository)


def set_up(task: ServerTask, parent: ParentConnection) -> Inspection:
    repo, server = task.repo, task.repo.server
    assert server
    patches.apply(repo.password)
    if isinstance(task, FindRepository | ReserveRepository):
        with Connection(repo) as connection:
            return (_probe if isinstance(task, FindRepository) else _claim)(connection, server)
    with connect(repo, patience(parent), exclusive=True) as connection:
        _initialise(connection, repo)
    return _place(server, repo.id, repo.has_key)


def _place(server: Server, repository_id: str | None = None, encrypted: bool = False) -> Inspection:
    return Inspection(server, repository_id, encrypted)


def _subfolder(server: Server) -> Server:
    return replace(server, path=f"{server.path}/{SUBFOLDER.decode()}")


def _probe(connection: Connection, server: Server) -> Inspection:
    with contextlib.suppress(*_NO_REPOSITORY):
        return _identify(connection, server)
    with contextlib.suppress(*_NO_REPOSITORY, PathNotAllowed, Connection.RPCError):
        return _identify(connection, _subfolder(server))
    return _place(server)


def _identify(connection: Connection, server: Server) -> Inspection:
    connection.open_at(server.path)
    has_key = bool(connection.load_key())
    try:
        connection.open_at(server.path, lock=True)
    except (LockTimeout, LockFailed):  # Nothing but the key may be read without the lock.
        connection.open_at(server.path)
        return _place(server, connection.id_str, has_key)
    if not len(connection):
        return _place(server)  # Left by a set-up that was killed.
    if not has_key:
        with contextlib.suppress(Repository.ObjectNotFound):
            has_key = connection.get(Manifest.MANIFEST_ID)[0] != PlaintextKey.TYPE
    return _place(server, connection.id_str, has_key)


def _claim(connection: Connection, server: Server) -> Inspection:
    for candidate in (server, _subfolder(server)):
        try:
            with contextlib.suppress(*_NO_REPOSITORY):
                if _identify(connection, candidate).repository_id:  # Another computer was faster.
                    raise HaypileError(Reason.DESTINATION_BUSY)
                return _place(candidate, connection.id_str)
            connection.open_at(candidate.path, lock=True, create=True, make_parent_dirs=True)
            return _place(candidate, connection.id_str)
        except Repository.PathAlreadyExists:
            continue
        except Repository.AlreadyExists:
            raise HaypileError(Reason.DESTINATION_NESTED, _place(candidate).address) from None
    raise HaypileError(Reason.DESTINATION_NOT_A_FOLDER, _place(server).address)


def _initialise(connection: Connection, repo: RepoSpec) -> None:
    """What `borg init` does once the repository exists."""
    if len(connection):
        raise HaypileError(Reason.DESTINATION_BUSY)
    if connection.load_key():  # No key is ever overwritten.
        key = RepoKey(connection)
        if not key.load(connection, Passphrase(repo.password or "")):
            raise HaypileError(Reason.PASSWORD_WRONG, repo.address)
        key.init_ciphers()
    else:
        mode = "repokey" if repo.has_key else "none"
        location = Location(os.fsdecode(repo.address))
        key = key_creator(connection, SimpleNamespace(encryption=mode, location=location))
    manifest = Manifest(key, connection)
    manifest.write()
    connection.commit(compact=False)
    with Cache(connection, key, manifest, warn_if_unencrypted=False):
        pass
    if repo.has_key:
        local_key.remember(repo.folders, repo.id, repo.password, key)
    if key.tam_required:
        open(tam_required_file(connection), "w").close()

"""Finds or creates a repository on a server, through Borg's protocol, which cannot list files."""

import contextlib
import os
from types import SimpleNamespace

from borg.cache import Cache
from borg.crypto.key import Passphrase, PlaintextKey, RepoKey, key_creator, tam_required_file
from borg.helpers import Location, Manifest
from borg.locking import LockFailed, LockTimeout
from borg.remote import PathNotAllowed
from borg.repository import Repository

from app.domain.errors import HaypileError, Reason
from app.domain.location import Inspection, Server
from app.engine.repository import local_key
from app.engine.repository.server.connection import Connection
from app.jobs.tasks import RepoSpec

_NO_REPOSITORY = (Repository.DoesNotExist, Repository.InvalidRepository)


def find(connection: Connection, server: Server) -> Inspection:
    try:
        return _identify(connection, server)
    except _NO_REPOSITORY:
        with contextlib.suppress(*_NO_REPOSITORY, PathNotAllowed, Connection.RPCError):
            return _identify(connection, server.subfolder())
        return Inspection(server)
    except PathNotAllowed:
        # The key may be restricted to the subfolder, which the user never typed.
        with contextlib.suppress(*_NO_REPOSITORY, PathNotAllowed, Connection.RPCError):
            return _identify(connection, server.subfolder())
        raise


def _identify(connection: Connection, server: Server) -> Inspection:
    connection.open_at(server.path)
    has_key = bool(connection.load_key())
    try:
        connection.open_at(server.path, lock=True)
    except (LockTimeout, LockFailed):  # Nothing but the key may be read without the lock.
        connection.open_at(server.path)
        return Inspection(server, connection.id_str, has_key)
    if not len(connection):
        return Inspection(server)  # Left by a set-up that was killed.
    if not has_key:
        with contextlib.suppress(Repository.ObjectNotFound):
            has_key = connection.get(Manifest.MANIFEST_ID)[0] != PlaintextKey.TYPE
    return Inspection(server, connection.id_str, has_key)


def reserve(connection: Connection, server: Server) -> Inspection:
    for candidate in (server, server.subfolder()):
        try:
            with contextlib.suppress(*_NO_REPOSITORY):
                if _identify(connection, candidate).repository_id:  # Another computer was faster.
                    raise HaypileError(Reason.DESTINATION_BUSY)
                return Inspection(candidate, connection.id_str)
            connection.open_at(candidate.path, lock=True, create=True, make_parent_dirs=True)
            return Inspection(candidate, connection.id_str)
        except Repository.PathAlreadyExists:
            continue
        except PathNotAllowed:
            raise HaypileError(Reason.SERVER_PATH_REFUSED, candidate.address) from None
        except Repository.AlreadyExists:
            raise HaypileError(Reason.DESTINATION_NESTED, candidate.address) from None
    raise HaypileError(Reason.DESTINATION_NOT_A_FOLDER, server.address)


def initialise(connection: Connection, repo: RepoSpec) -> None:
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

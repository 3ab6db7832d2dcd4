"""Finds or creates a repository on a server, through Borg's protocol, which cannot list files."""

import contextlib
import os

from borg.crypto.key import PlaintextKey
from borg.helpers import Manifest
from borg.locking import LockFailed, LockTimeout
from borg.remote import PathNotAllowed
from borg.repository import Repository

from app.domain.errors import HaypileError, Reason
from app.domain.location import Inspection, Server
from app.engine.repository.server.connection import Connection
from app.jobs.tasks import RepoSpec
from app.locations import ssh, ssh_keys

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


def set_segment_size(repo: RepoSpec, server: Server, size: int) -> None:
    """Borg's protocol cannot, so this needs a key that may run more than `borg serve`."""
    program = server.remote_borg or os.environ.get("BORG_REMOTE_PATH", "borg")
    config = f"{program} config -- {ssh_keys.for_shell(server.path)} max_segment_size"
    command = f"{config} {size} && {config}"
    ran = ssh.run(*ssh.program(server, repo.folders), *ssh.target(server), command)
    if ran.stdout.split()[-1:] != [str(size)]:
        raise HaypileError(Reason.SEGMENT_SIZE_REFUSED, repo.address, detail=ran.stderr.strip())

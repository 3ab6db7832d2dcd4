"""Setting up a server: making an SSH key, trusting its host key, and testing the connection."""

from dataclasses import replace

from app.domain.addresses import check_server
from app.domain.connection import ClientKey, ConnectionReport, ConnectionStep, HostKey
from app.domain.errors import HaypileError, Reason
from app.domain.location import Server
from app.locations import ssh_keys
from app.operations.destinations import inspection
from app.operations.shared.context import Context

_STEPS = {
    Reason.SSH_MISSING: ConnectionStep.REACH,
    Reason.SSH_MISCONFIGURED: ConnectionStep.REACH,
    Reason.SSH_KEY_UNUSABLE: ConnectionStep.REACH,
    Reason.SERVER_UNREACHABLE: ConnectionStep.REACH,
    Reason.CONNECTION_LOST: ConnectionStep.REACH,
    Reason.HOST_KEY_UNKNOWN: ConnectionStep.IDENTIFY,
    Reason.HOST_KEY_CHANGED: ConnectionStep.IDENTIFY,
    Reason.SIGN_IN_REFUSED: ConnectionStep.SIGN_IN,
    Reason.REMOTE_BORG_FAILED: ConnectionStep.START_BORG,
    Reason.SERVER_TALKS: ConnectionStep.START_BORG,
}


class Servers:
    def __init__(self, context: Context):
        self._folders = context.folders

    def test(self, server: Server) -> ConnectionReport:
        """Changes nothing, on this computer or on the server."""
        server = check_server(server)
        try:
            return ConnectionReport(inspection.inspect(server))
        except HaypileError as error:
            problem = error.problem
        step, key = _STEPS.get(problem.reason, ConnectionStep.OPEN), None
        if step is ConnectionStep.IDENTIFY and (key := ssh_keys.host_key(server, self._folders)):
            problem = replace(problem, subject=key.fingerprint)  # Show the key to be trusted.
        return ConnectionReport(None, step, problem, key)

    def trust(self, server: Server, key: HostKey) -> None:
        ssh_keys.trust(check_server(server), key, self._folders)

    def client_key(self, server: Server) -> ClientKey:
        """Makes a new key, unless the server has a `key_file`."""
        return ssh_keys.client_key(check_server(server), self._folders)

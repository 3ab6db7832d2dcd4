"""Reads from ssh's own log how far a connection got. Borg gives every failure the same error."""

import os
import re

from app.domain.errors import Problem, Reason
from app.domain.location import Server

_DETAIL_LINES = 12
_NOISE = ("debug", "OpenSSH_", "Authenticated to", "Transferred:", "Bytes per second", "@@@")
_SSH_ITSELF_FAILED = 255
_MISCONFIGURED = re.compile(
    r"bad configuration option|Bad owner or permissions|Unable to negotiate|command-line"
    r"|: line \d+:| line \d+: ",
    re.IGNORECASE,
)


def failure(server: Server, log: str, stderr: str, status: int | None) -> Problem:
    """Explains a connection that ended before Borg answered."""
    address, detail = server.address, details(log, stderr)
    offered = re.search(r"Server host key: \S+ (SHA256:\S+)", log)
    fingerprint = offered[1] if offered else ""
    if "Authenticated to" in log or status != _SSH_ITSELF_FAILED:
        if status == _SSH_ITSELF_FAILED or status is None or status < 0:
            return Problem(Reason.CONNECTION_LOST, address, server.host, detail)
        return Problem(Reason.REMOTE_BORG_FAILED, address, server.remote_borg or "borg", detail)
    if "HOST IDENTIFICATION HAS CHANGED" in log or "REVOKED HOST KEY" in log:
        return Problem(Reason.HOST_KEY_CHANGED, address, fingerprint, detail)
    if "Host key verification failed" in log:
        return Problem(Reason.HOST_KEY_UNKNOWN, address, fingerprint, detail)
    if re.search(r"Permission denied \(|Too many authentication failures", detail):
        return Problem(Reason.SIGN_IN_REFUSED, address, server.host, detail)
    if _MISCONFIGURED.search(detail) or "Host key verification failed" in stderr:  # A jump host's.
        return Problem(Reason.SSH_MISCONFIGURED, address, server.host, detail)
    return Problem(Reason.SERVER_UNREACHABLE, address, server.host, detail)


def used_another_key(server: Server, log: str) -> bool:
    """If the server refuses the chosen key, ssh goes on to those in the user's configuration."""
    accepted = re.findall(r"Server accepts key: (.*)", log)
    chosen = os.fsdecode(server.key_file or b"")
    # The log escapes backslashes and characters outside ASCII.
    is_comparable = chosen.isascii() and "\\" not in chosen
    return bool(chosen and accepted and is_comparable) and not any(
        key.startswith(chosen + " ") for key in accepted
    )


def details(log: str, stderr: str) -> str:
    lines = [line.strip() for line in (*log.splitlines(), *stderr.splitlines())]
    useful = [line for line in lines if line and not line.startswith(_NOISE)]
    return "\n".join(useful[-_DETAIL_LINES:])

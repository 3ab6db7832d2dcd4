"""Values for setting up a server: its host key, our SSH key, and the connection test's report."""

from enum import StrEnum

from app.domain.errors import Problem
from app.domain.location import Inspection
from app.domain.values import frozen

CERTIFICATE = "certificate"


@frozen
class HostKey:
    kind: str
    """Such as ED25519, or CERTIFICATE."""
    fingerprint: str
    """As ssh prints it: `SHA256:` and 43 characters."""
    line: str
    """The entry for `known_hosts`, or the certificate as PEM."""


@frozen
class ClientKey:
    file: bytes
    public: str
    """The bare public key, for hosting services that restrict a key on their own web page."""
    line: str
    """For authorized_keys. It allows nothing but Borg, in this one repository."""
    append_only_line: str


class ConnectionStep(StrEnum):
    """The steps of a connection, in order."""

    REACH = "reach"
    IDENTIFY = "identify"
    SIGN_IN = "sign-in"
    START_BORG = "start-borg"
    """Only on a server."""
    OPEN = "open"
    WRITE = "write"
    """Only in a cloud."""


@frozen
class RcloneRemote:
    """A remote in the user's own configuration of rclone."""

    name: str
    kind: str
    """rclone's word, such as drive or onedrive."""
    unverified_server: tuple[str, int | None] | None = None
    """The host and port of an SFTP remote for which rclone by itself would take any host key."""


@frozen
class ConnectionReport:
    inspection: Inspection | None = None
    """Set when every step passed."""
    failed: ConnectionStep | None = None
    problem: Problem | None = None
    host_key: HostKey | None = None
    """The key that the server presented, if it is unknown or has changed."""

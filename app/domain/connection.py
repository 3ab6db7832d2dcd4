"""What setting up a server shows: its identity, our key, and how far a connection gets."""

from dataclasses import dataclass
from enum import StrEnum

from app.domain.errors import Problem
from app.domain.location import Inspection


@dataclass(frozen=True)
class HostKey:
    kind: str
    """Such as ED25519."""
    fingerprint: str
    """As ssh prints it: `SHA256:` and 43 characters."""
    line: str
    """For a file of known hosts."""


@dataclass(frozen=True)
class ClientKey:
    file: bytes
    public: str
    """For a host whose web page takes the key and sets the limits itself."""
    line: str
    """For authorized_keys. It allows nothing but Borg, in this one repository."""
    append_only_line: str


class ConnectionStep(StrEnum):
    """In the order in which they happen."""

    REACH = "reach"
    IDENTIFY = "identify"
    SIGN_IN = "sign-in"
    START_BORG = "start-borg"
    OPEN = "open"


@dataclass(frozen=True)
class ConnectionReport:
    place: Inspection | None = None
    """Set when every step passed."""
    failed: ConnectionStep | None = None
    problem: Problem | None = None
    host_key: HostKey | None = None
    """What the server presents, if that is new or has changed."""

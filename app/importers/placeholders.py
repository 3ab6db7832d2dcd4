"""Borg's placeholders, such as `{hostname}`, in an address or in the name of the remote Borg."""

import contextlib
import getpass
import os
import re
import socket
from collections.abc import Callable

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([a-z0-9-]+)(?::[^{}]*)?\}")
_CHANGING = {"now", "utcnow", "unixtime", "pid", "uuid4", "borgversion", "borgminor", "borgpatch"}


def fill(text: str) -> str | None:
    """None if it has a placeholder that changes between runs, or between versions of Borg."""
    if any(match[1] in _CHANGING for match in _PLACEHOLDER.finditer(text)):
        return None
    return _PLACEHOLDER.sub(_value, text)


def _value(match: re.Match[str]) -> str:
    if not match[1]:
        return match[0][0]
    return _VALUES[match[1]]() if match[1] in _VALUES else match[0]


def _fqdn() -> str:
    """The resolver's canonical name, as in Borg. `socket.getfqdn` can give another."""
    name = socket.gethostname()
    with contextlib.suppress(OSError, UnicodeError):
        found = socket.getaddrinfo(name, None, type=socket.SOCK_DGRAM, flags=socket.AI_CANONNAME)
        return next((each[3] for each in found if each[3]), name)
    return name


_VALUES: dict[str, Callable[[], str]] = {
    "hostname": lambda: os.environ.get("BORG_HOSTNAME") or socket.gethostname().partition(".")[0],
    "fqdn": _fqdn,
    "reverse-fqdn": lambda: ".".join(reversed(_fqdn().split("."))),
    "user": lambda: os.environ.get("BORG_USERNAME") or getpass.getuser(),
    "borgmajor": lambda: "1",
}

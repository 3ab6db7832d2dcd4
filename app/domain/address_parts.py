"""The rules that the addresses of servers and of clouds share."""

import ipaddress
import re

from app.domain.errors import HaypileError, Reason

MAX_ADDRESS_LENGTH = 2000
MIN_UPLOAD_LIMIT = 1000
NAME = re.compile(r"\w[\w.+-]{0,252}", re.ASCII)


def is_host(host: str) -> bool:
    try:
        return bool(NAME.fullmatch(host)) or ipaddress.IPv6Address(host).scope_id is None
    except ValueError:
        return False


def checked_limit(limit: int | None) -> int | None:
    if limit and not MIN_UPLOAD_LIMIT <= limit < 1 << 50:
        raise HaypileError(Reason.UPLOAD_LIMIT_INVALID)
    return limit or None


def checked_key_file(key: bytes | None) -> bytes | None:
    # ssh would put a variable's value in the place of ${NAME}, and has no way to escape it.
    if key and (not key.startswith(b"/") or re.search(rb"[\0-\x1f]|\$\{", key)):
        raise HaypileError(Reason.SSH_KEY_UNUSABLE, key)
    return key.removesuffix(b".pub") if key else None

"""What a server tells of its free space. Borg's protocol has no such question, but its log does."""

import json
import re
from typing import Any

from borg.helpers import parse_file_size

OPTION = "--debug-topic=borg.repository"
"""A forced command passes it on too. Not for compacting, which would log every chunk."""

_ON_DISK = re.compile(r"check_free_space: required bytes \d+, free bytes (\d+)")
_OF_QUOTA = re.compile(r"Storage quota: (.+) out of (.+) used")
_free: dict[str, int] = {}


def read(line: str) -> bool:
    """Takes a line of the server's log. Returns whether it came only because of OPTION."""
    record = json.loads(line)
    if record.get("name") != "borg.repository" or record.get("levelname") not in ("DEBUG", "INFO"):
        return False
    if found := _ON_DISK.match(record["message"]):
        _free["disk"] = int(found[1])
    elif found := _OF_QUOTA.match(record["message"]):
        _free["quota"] = _size(found[2]) - _size(found[1])
    return True


def free() -> int | None:
    """As of the last commit."""
    return min(_free.values(), default=None)


def lacking(error: Any) -> int:
    """From Borg's refusal to commit, which has the sizes required and free."""
    one, other = map(_size, error.args)
    return abs(one - other)


def _size(text: str) -> int:
    """Such as "1.50 kB"."""
    return int(parse_file_size(text.upper().replace(" ", "").removesuffix("B")))

"""Sources with wildcards, as in a shell: `*`, `?` and `[abc]` match within one name."""

import re
from itertools import takewhile

_WILDCARD = re.compile(rb"[*?\[]")


def has_wildcard(path: bytes) -> bool:
    return _WILDCARD.search(path) is not None


def fixed_folder(pattern: bytes) -> bytes:
    """The part of an absolute pattern before its first name with a wildcard."""
    names = takewhile(lambda name: not has_wildcard(name), pattern.split(b"/"))
    return b"/".join(names) or b"/"

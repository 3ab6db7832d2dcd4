"""Names that differ only in case or accents, which exFAT and others take for the same."""

import contextlib
import os

from app.catalog.items import fold
from app.domain.paths import prefix_of, split


class NameCollisions:
    """Tracks the names that go into one folder."""

    def __init__(self) -> None:
        self._first: dict[bytes, bytes] = {}

    def earlier(self, name: bytes) -> bytes | None:
        first = self._first.setdefault(fold(name).rstrip(b". "), name)
        return None if first == name else first


def is_taken_by(similar: bytes, path: bytes) -> bool:
    """Whether the file system treats the path's name and `similar` as the same file."""
    folder, name = split(path)
    if os.path.lexists(path) and os.path.lexists(prefix_of(folder) + similar):
        with contextlib.suppress(OSError):
            return not {name, similar} <= set(os.listdir(folder))
    return False

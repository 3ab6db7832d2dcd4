"""The marker files that ask for their folder to be left out of backups."""

import contextlib
import os
from collections.abc import Container

from app.domain.plan import Preset

MARKERS = (b".nobackup", b"CACHEDIR.TAG")
_CACHE_SIGNATURE = b"Signature: 8a477f597d28d172789f06886806bc55"


def peek(path: bytes, size: int, offset: int = 0, flags: int = os.O_NOFOLLOW) -> bytes:
    """Part of a file, or nothing if it cannot be read. A pipe does not block it."""
    with contextlib.suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY | flags)
        try:
            return os.pread(descriptor, size, offset)
        finally:
            os.close(descriptor)
    return b""


def markers_in(folder: bytes, names: Container[bytes]) -> list[Preset]:
    """The presets whose marker file lies in a folder."""
    found = [Preset.NOBACKUP] if b".nobackup" in names else []
    if b"CACHEDIR.TAG" in names:
        start = peek(folder + b"/CACHEDIR.TAG", len(_CACHE_SIGNATURE), flags=0)
        found += [Preset.CACHEDIR_TAG] if start == _CACHE_SIGNATURE else []
    return found

"""Finds a plan's sources on today's disk, and what marks a folder to be left out."""

import contextlib
import os
from collections.abc import Container, Iterable

from app.domain.backup import Root
from app.domain.plan import Preset
from app.jobs.tasks import SourceScope

MARKERS = (b".nobackup", b"CACHEDIR.TAG")
_CACHE_SIGNATURE = b"Signature: 8a477f597d28d172789f06886806bc55"


def resolve(scope: SourceScope) -> tuple[Root, ...]:
    """One for each source. A wildcard's is its fixed folder, so a match that goes was deleted."""
    return tuple(Root(top, os.path.realpath(top)) for top in scope.selection.tops)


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


def identities(folders: Iterable[bytes]) -> set[tuple[int, int]]:
    """Device and inode of each that exists."""
    found = set()
    for folder in folders:
        with contextlib.suppress(OSError):
            status = os.stat(folder)
            found.add((status.st_dev, status.st_ino))
    return found

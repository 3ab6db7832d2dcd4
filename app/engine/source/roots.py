"""Finds a plan's sources on today's disk."""

import contextlib
import os
from collections.abc import Iterable

from app.domain.backup import Root
from app.jobs.tasks import SourceScope


def resolve(scope: SourceScope) -> tuple[Root, ...]:
    """One for each source. A wildcard's is its fixed folder, so a match that goes was deleted."""
    return tuple(Root(top, os.path.realpath(top)) for top in scope.selection.tops)


def identities(folders: Iterable[bytes]) -> set[tuple[int, int]]:
    """Device and inode of each that exists."""
    found = set()
    for folder in folders:
        with contextlib.suppress(OSError):
            status = os.stat(folder)
            found.add((status.st_dev, status.st_ino))
    return found

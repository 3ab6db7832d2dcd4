"""Measures how fast a destination takes data. The test leaves nothing there."""

import logging
import os
import time
from collections.abc import Callable

from app.domain.errors import HaypileError, Reason
from app.engine.repository.kinds import repository_for
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import RepoSpec

_SECONDS, _MOST_BYTES, _LARGEST_WRITE = 1.5, 128 << 20, 16 << 20

log = logging.getLogger(__name__)


def speed_of(repo: RepoSpec, parent: ParentConnection) -> float | None:
    try:
        with repository_for(repo).speed_test() as write:
            return _time(write, parent) if write else None
    except (OSError, HaypileError) as error:
        if isinstance(error, HaypileError) and error.reason is Reason.STOPPED:
            raise
        log.warning("The destination was not measured: %s", error)
        return None


def _time(write: Callable[[bytes], None], parent: ParentConnection) -> float:
    """Bytes a second. Writes double in size, to suit both a slow line and a fast disk."""
    size, written, seconds = 64 << 10, 0, 0.0
    while True:
        parent.raise_if_stopped()
        data, began = os.urandom(size), time.monotonic()
        write(data)
        took = time.monotonic() - began
        written, seconds = written + size, seconds + took
        if seconds > _SECONDS or written > _MOST_BYTES:
            return written / seconds if size == _LARGEST_WRITE else size / took
        size = min(2 * size, _LARGEST_WRITE)

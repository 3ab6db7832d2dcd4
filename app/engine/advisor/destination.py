"""How fast a destination takes data. Nothing of the test stays there."""

import contextlib
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Callable

from app.domain.errors import HaypileError, Reason
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import RepoSpec

_SECONDS, _MOST_BYTES, _LARGEST_WRITE = 1.5, 128 << 20, 16 << 20

log = logging.getLogger(__name__)


def speed_of(repo: RepoSpec, parent: ParentConnection) -> float | None:
    try:
        return _to_server(repo, parent) if repo.server else _to_folder(repo, parent)
    except (OSError, HaypileError) as error:
        if isinstance(error, HaypileError) and error.reason is Reason.STOPPED:
            raise
        log.warning("The destination was not measured: %s", error)
        return None


def _to_folder(repo: RepoSpec, parent: ParentConnection) -> float | None:
    if shutil.disk_usage(folder := os.fsdecode(repo.address)).free < 4 * _MOST_BYTES:
        return None
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:

        def write(data: bytes) -> None:
            file.write(data)
            os.fsync(file.fileno())

        return _time(write, parent)


def _to_server(repo: RepoSpec, parent: ParentConnection) -> float:
    """Pads the greeting, which `borg serve` reads and drops. So this measures the line alone."""
    from borg.remote import BORG_VERSION

    from app.engine.repository.ssh_connection import Connection

    with contextlib.closing(Connection(repo)) as connection:

        def write(data: bytes) -> None:
            greeting = {b"client_version": BORG_VERSION, b"padding": data}
            connection.call("negotiate", {"client_data": greeting})

        return _time(write, parent)


def _time(write: Callable[[bytes], None], parent: ParentConnection) -> float:
    """Writes grow, so that a slow line is not held up and a fast disk shows its real speed."""
    size, written, seconds = 64 << 10, 0, 0.0
    while True:
        parent.check()
        data, began = os.urandom(size), time.monotonic()
        write(data)
        took = time.monotonic() - began
        written, seconds = written + size, seconds + took
        if seconds > _SECONDS or written > _MOST_BYTES:
            return written / seconds if size == _LARGEST_WRITE else size / took
        size = min(2 * size, _LARGEST_WRITE)

"""How fast a destination takes data. Nothing of the test stays there."""

import contextlib
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Callable

from app.borg.tasks import Repo
from app.engine.link import Link
from app.errors import HaypileError, Reason

_SECONDS, _MOST_BYTES, _LARGEST_WRITE = 1.5, 128 << 20, 16 << 20

log = logging.getLogger(__name__)


def speed_of(repo: Repo, link: Link) -> float | None:
    try:
        return _to_server(repo, link) if repo.server else _to_folder(repo, link)
    except (OSError, HaypileError) as error:
        if isinstance(error, HaypileError) and error.reason is Reason.STOPPED:
            raise
        log.warning("The destination was not measured: %s", error)
        return None


def _to_folder(repo: Repo, link: Link) -> float | None:
    if shutil.disk_usage(folder := os.fsdecode(repo.folder)).free < 4 * _MOST_BYTES:
        return None
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:

        def write(data: bytes) -> None:
            file.write(data)
            os.fsync(file.fileno())

        return _time(write, link)


def _to_server(repo: Repo, link: Link) -> float:
    """Pads the greeting, which `borg serve` reads and drops. So this measures the line alone."""
    from borg.remote import BORG_VERSION

    from app.engine.remote.connection import Connection

    with contextlib.closing(Connection(repo)) as connection:

        def write(data: bytes) -> None:
            greeting = {b"client_version": BORG_VERSION, b"padding": data}
            connection.call("negotiate", {"client_data": greeting})

        return _time(write, link)


def _time(write: Callable[[bytes], None], link: Link) -> float:
    """Writes grow, so that a slow line is not held up and a fast disk shows its real speed."""
    size, written, seconds = 64 << 10, 0, 0.0
    while True:
        link.check()
        data, began = os.urandom(size), time.monotonic()
        write(data)
        took = time.monotonic() - began
        written, seconds = written + size, seconds + took
        if seconds > _SECONDS or written > _MOST_BYTES:
            return written / seconds if size == _LARGEST_WRITE else size / took
        size = min(2 * size, _LARGEST_WRITE)

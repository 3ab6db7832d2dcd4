"""Keeps the window, the command line and mounts out of each other's way, with `flock`.

A process that waits for the exclusive lock holds a second lock, on the `.wanted` file. Readers see
that and release theirs, so a mount that is being read never starves a backup.
"""

import contextlib
import fcntl
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from app.desktop.folders import private_folder, state_unwritable
from app.domain.errors import HaypileError, Reason

_SECONDS_BETWEEN_TRIES = 0.05


def try_lock(descriptor: int, exclusive: bool) -> bool:
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextlib.contextmanager
def opened(path: Path) -> Iterator[int]:
    private_folder(path.parent)
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise state_unwritable(path, error) from None
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def is_free(path: Path, exclusive: bool) -> bool:
    with opened(path) as descriptor:
        return try_lock(descriptor, exclusive)


@contextlib.contextmanager
def exclusively(path: Path) -> Iterator[None]:
    """Blocks until it has the lock."""
    with opened(path) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def fail_if_busy() -> None:
    """Pass this as `while_waiting` to fail at once instead of waiting."""
    raise HaypileError(Reason.DESTINATION_BUSY)


class RepositoryLock:
    def __init__(self, path: Path):
        self._path = path
        self._wanted = path.with_suffix(".wanted")

    def is_wanted(self) -> bool:
        return not is_free(self._wanted, exclusive=False)

    def is_free(self, exclusive: bool) -> bool:
        return is_free(self._path, exclusive)

    @contextlib.contextmanager
    def held(self, exclusive: bool, while_waiting: Callable[[], None]) -> Iterator[int]:
        """Yields the lock's descriptor. `while_waiting` may raise to give up."""
        with opened(self._path) as lock:
            with opened(self._wanted) as wanted:
                for descriptor in (wanted, lock):
                    while not try_lock(descriptor, exclusive):
                        if not exclusive:
                            fcntl.flock(wanted, fcntl.LOCK_UN)
                        while_waiting()
                        time.sleep(_SECONDS_BETWEEN_TRIES)
            yield lock

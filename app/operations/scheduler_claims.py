"""Keeps the tray and cron from both starting the same scheduled backup."""

import fcntl
import os
import threading
from pathlib import Path

from app.desktop.folders import private_folder, state_unwritable

Key = tuple[str, str]
"""A plan's id and a repository's."""


class Claims:
    """The repository's own lock will not do: whoever waits for it has decided already."""

    def __init__(self, folder: Path):
        self._folder = folder
        self._lock = threading.Lock()
        self._held: dict[Key, int] = {}

    def take(self, key: Key) -> bool:
        path = private_folder(self._folder) / "-".join(key)
        try:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        except OSError as error:
            raise state_unwritable(path, error) from None
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(descriptor)
            if isinstance(error, BlockingIOError):
                return False
            raise state_unwritable(path, error) from None
        with self._lock:
            self._held[key] = descriptor
        return True

    def release(self, key: Key) -> None:
        with self._lock:
            if key in self._held:
                os.close(self._held.pop(key))

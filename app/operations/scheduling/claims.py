"""Keeps the tray and cron from both starting the same scheduled backup."""

from contextlib import ExitStack
from pathlib import Path

from app.jobs import locks

Key = tuple[str, str]
"""A plan's id and a repository's id."""


class Claims:
    """Lock files. The repository's own lock would only delay the second backup, not prevent it."""

    def __init__(self, folder: Path):
        self._folder = folder
        self._held: dict[Key, ExitStack] = {}

    def take(self, key: Key) -> bool:
        with ExitStack() as stack:
            descriptor = stack.enter_context(locks.opened(self._folder / "-".join(key)))
            if is_ours := locks.try_lock(descriptor, exclusive=True):
                self._held[key] = stack.pop_all()
        return is_ours

    def release(self, key: Key) -> None:
        self._held.pop(key, ExitStack()).close()

"""Whether a network share answers. A call into one that has hung never returns."""

import contextlib
import os
import threading
import time

from app.desktop.mount_table import MountTable

PATIENCE_SECONDS = 10.0


def is_on_share(folder: bytes) -> bool:
    return not MountTable().holding(folder).is_local


class Shares:
    """One question to each share is open at a time, so a hung one costs its wait only once."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._questions: dict[bytes, tuple[threading.Thread, float]] = {}

    def answers(self, folder: bytes, seconds: float | None = None) -> bool:
        """True at once for a folder that is on no share. An error is an answer too."""
        mount = MountTable().holding(folder)
        if mount.is_local:
            return True
        with self._guard:
            question, asked = self._questions.get(mount.folder, (None, 0.0))
            if question is None or not question.is_alive():
                # A daemon, since it can be neither interrupted nor waited for.
                question = threading.Thread(target=_ask, args=(folder,), daemon=True)
                asked = time.monotonic()
                self._questions[mount.folder] = question, asked
                question.start()
        question.join(max(asked + (seconds or PATIENCE_SECONDS) - time.monotonic(), 0))
        return not question.is_alive()


def _ask(folder: bytes) -> None:
    # The kernel may answer a stat from its cache, but takes this to the server.
    with contextlib.suppress(OSError):
        os.statvfs(folder)

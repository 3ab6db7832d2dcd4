"""Whether a network share answers. A call into one that has hung never returns."""

import contextlib
import os

from app.desktop.hanging import HangGuard
from app.desktop.mount_table import MountTable


def is_on_share(folder: bytes) -> bool:
    return not MountTable().holding(folder).is_local


class Shares:
    def __init__(self) -> None:
        self._guard = HangGuard()

    def answers(self, folder: bytes, seconds: float | None = None) -> bool:
        """Always True for a folder that is not on a share. An error counts as an answer."""
        mount = MountTable().holding(folder)
        try:
            if not mount.is_local:
                self._guard.call(mount.folder, lambda: _ask(folder), seconds)
        except TimeoutError:
            return False
        return True


def _ask(folder: bytes) -> None:
    # The kernel may answer `stat` from its cache, but always sends `statvfs` to the server.
    with contextlib.suppress(OSError):
        os.statvfs(folder)

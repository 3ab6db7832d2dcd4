"""What is on a network share, and whether it answers. A call into a hung one never returns."""

import contextlib
import os

from app.desktop.gvfs import GioShare
from app.desktop.hanging import HangGuard
from app.desktop.mount_table import MountTable


def is_on_share(folder: bytes) -> bool:
    """Whether it is reached over the network, perhaps through a vault. It touches nothing."""
    table = MountTable()
    mount = table.holding(folder)
    shows_a_folder = not mount.is_local and mount.source.startswith(b"/")
    if GioShare.holding(folder) or mount.needs_network:
        return True
    return shows_a_folder and table.holding(mount.source).needs_network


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

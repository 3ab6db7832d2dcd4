"""A file that reserves space at the destination, because deleting backups needs free space."""

import contextlib
import os
import shutil
from pathlib import Path

NAME = "haypile-reserve"
BASE_BYTES = 40 << 20
MAX_BYTES = 2 << 30
KEPT_BELOW_FREE_BYTES = 5 << 30
_INDEX_COPIES = 5
_MAX_SHARE_OF_DISK = 0.25


class SpaceReserve:
    """Borg ignores files that it does not know in a repository's folder."""

    def __init__(self, folder: Path):
        self._folder = folder
        self._path = folder / NAME

    def keep(self) -> None:
        """Creates, grows or drops the reserve. Errors are ignored: the backup matters more."""
        with contextlib.suppress(OSError):
            index = sum(path.stat().st_size for path in self._folder.glob("index.*"))
            wanted = min(BASE_BYTES + _INDEX_COPIES * index, MAX_BYTES)
            disk = shutil.disk_usage(self._folder)
            held = self._path.stat().st_size if self._path.exists() else 0
            # On a small or crowded disk, a part of it is often enough.
            wanted = min(wanted, (disk.free + held) // 2, int(disk.total * _MAX_SHARE_OF_DISK))
            if disk.free > 2 * KEPT_BELOW_FREE_BYTES:
                self.release()
            elif disk.free < KEPT_BELOW_FREE_BYTES and held < wanted:
                with self._path.open("ab") as file:
                    os.posix_fallocate(file.fileno(), 0, wanted)

    def release(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()

"""A file that reserves space at the destination, because deleting backups needs free space."""

import contextlib
import os
import shutil
from pathlib import Path

from app.engine.repository.folder.variants import LARGEST_SEGMENT_BYTES
from app.locations import on_disk
from app.shortages import allocate

BASE_BYTES = 2 << 20
"""Also enough for Haypile's own files, if they are on the same disk."""
_INDEX_COPIES = 5
_MAX_SHARE_OF_DISK = 0.25


class SpaceReserve:
    """It is kept on any disk, since other files can fill even a large one between two backups.

    Borg ignores files that it does not know in a repository's folder.
    """

    def __init__(self, folder: Path):
        self._folder = folder
        self._path = folder / on_disk.RESERVE

    def exists(self) -> bool:
        return os.path.exists(self._path)

    def keep(self) -> None:
        """Creates, grows or shrinks the reserve. Errors are ignored: the backup matters more."""
        with contextlib.suppress(OSError):
            index = sum(path.stat().st_size for path in self._folder.glob("index.*"))
            held = self._path.stat().st_size if self._path.exists() else 0
            if held >= BASE_BYTES + _INDEX_COPIES * index + LARGEST_SEGMENT_BYTES:
                return  # Spares a large repository the listing of its segments.
            segment = max(on_disk.segment_sizes(os.fsencode(self._folder)), default=0)
            disk = shutil.disk_usage(self._folder)
            wanted = min(
                BASE_BYTES + _INDEX_COPIES * index + segment, int(disk.total * _MAX_SHARE_OF_DISK)
            )
            if held > 2 * wanted:
                os.truncate(self._path, wanted)
            elif (more := min(wanted - held, disk.free // 2)) > 0:
                self._grow(held, more)

    def release(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()

    def _grow(self, held: int, more: int) -> None:
        with self._path.open("ab", buffering=0) as file:
            if not allocate(file.fileno(), held, more):
                # Random, since a file system that compresses would not store zeros.
                block = os.urandom(min(more, BASE_BYTES))
                for _ in range(more // len(block)):
                    file.write(block)

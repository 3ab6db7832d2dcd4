"""Files that reserve space at the destination, because deleting backups needs free space."""

import contextlib
import os
import shutil
from pathlib import Path

from app.domain.destination import MIN_SEGMENT_SIZE
from app.domain.errors import HaypileError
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
        with contextlib.suppress(OSError, HaypileError):
            held, wanted = self._held_and_wanted()
            if held > 2 * wanted:
                self._resize(wanted)
            elif (more := min(wanted - held, shutil.disk_usage(self._folder).free // 2)) > 0:
                self._resize(held + more)

    def shortfall(self) -> int:
        held, wanted = self._held_and_wanted()
        return max(wanted - held, 0)

    def release(self) -> None:
        with contextlib.suppress(OSError):
            for path in on_disk.reserve_files(self._folder):
                path.unlink()

    def _held_and_wanted(self) -> tuple[int, int]:
        index = sum(path.stat().st_size for path in self._folder.glob("index.*"))
        held = sum(path.stat().st_size for path in on_disk.reserve_files(self._folder))
        besides_a_segment = BASE_BYTES + _INDEX_COPIES * index
        if held >= besides_a_segment + LARGEST_SEGMENT_BYTES:
            return held, held  # Spares a large repository the listing of its segments.
        segment = max(on_disk.segment_sizes(os.fsencode(self._folder)), default=0)
        most = int(shutil.disk_usage(self._folder).total * _MAX_SHARE_OF_DISK)
        return held, min(besides_a_segment + segment, most)

    def _resize(self, total: int) -> None:
        limit = on_disk.segment_limit(os.fsencode(self._folder)) or LARGEST_SEGMENT_BYTES
        largest_file = max(limit, MIN_SEGMENT_SIZE)
        sizes = {
            self._path.with_suffix(f".{number}" if number else ""): min(largest_file, total - start)
            for number, start in enumerate(range(0, total, largest_file))
        }
        for path in set(on_disk.reserve_files(self._folder)) - sizes.keys():
            path.unlink()
        for path, size in sizes.items():
            self._resize_file(path, size)

    def _resize_file(self, path: Path, size: int) -> None:
        with path.open("ab", buffering=0) as file:
            if (more := size - (held := file.tell())) < 0:
                file.truncate(size)
            elif more and not allocate(file.fileno(), held, more):
                # Random, since a file system that compresses would not store zeros.
                block = os.urandom(min(more, BASE_BYTES))
                for _ in range(more // len(block)):
                    file.write(block)

"""The short way for most files: small, plain, ours, and in a folder that this restore made."""

import os

from borg.constants import zeros

from app.catalog import items
from app.engine import syscalls
from app.engine.restore.attributes import OURS, is_plain_and_ours
from app.engine.restore.chunks import ChunkReader, DamagedChunkError, Location
from app.engine.restore.file_writer import HOLES_FROM, HURRIED_FROM
from app.engine.restore.temporary import temporary_name

_ORDINARY = frozenset(items.PLAIN_FILE)


class NewFiles:
    def __init__(self, chunks: ChunkReader):
        self._read = chunks.read
        self._temporary_name = temporary_name()
        self._folder = b""
        self._descriptor: int | None = None
        """None in a folder where the short way has failed."""

    def write(self, packed: bytes, locations: list[Location], target: bytes) -> bool:
        """False, with nothing written, leaves the file and any complaint to FileWriter."""
        folder, _, name = target.rpartition(b"/")
        try:
            if folder != self._folder:
                self._enter(folder)
            item = items.unpack(packed)
            if self._descriptor is None or item.keys() != _ORDINARY or len(locations) > 1:
                return False
            chunk = item[b"chunks"][0] if locations else None
            if (chunk and chunk[1] >= HURRIED_FROM) or not is_plain_and_ours(item):
                return False
            data = self._read(chunk, locations[0]) if chunk else b""
            if len(data) >= HOLES_FROM and zeros.startswith(data):
                return False
            # Nobody else can enter the folder until the restore has ended.
            uid, gid = OURS
            mode, modified = item[b"mode"], item[b"mtime"]
            if syscalls.write_new(
                self._descriptor, self._temporary_name, name, data, mode, uid, gid, modified
            ):
                return True
        except (DamagedChunkError, OSError, ValueError, OverflowError, TypeError):
            return False
        self._leave()
        return False

    def _enter(self, folder: bytes) -> None:
        self._leave()
        self._folder = folder
        self._descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW)

    def _leave(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor = None

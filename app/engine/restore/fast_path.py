"""The fast path for most files: small, plain, owned by us, and in a folder this restore made."""

import contextlib
import os
import stat
from collections.abc import Sequence

from app.catalog import plain
from app.catalog.undo_record import Content, Wrote
from app.engine import syscalls
from app.engine.repository.chunks import ChunkReader, UnreadableError
from app.engine.repository.primitives import zeros
from app.engine.restore.attributes import OWN_IDS, has_own_ids
from app.engine.restore.file_writer import HOLES_FROM, UNCACHED_FROM, PlainWriteRequest
from app.engine.restore.journal import Journal
from app.engine.restore.temporary import temporary_name

# Several are fetched and then written, which keeps each stage's code in the processor's cache.
FILES_AT_ONCE, _BYTES_AT_ONCE = 64, 256 << 10

_Fetched = tuple[bytes, bytes | memoryview, int, int, Content]
"""Name, data, mode, time, and what the undo record says of it."""


class FastPath:
    def __init__(self, chunks: ChunkReader, journal: Journal):
        self._read, self._journal = chunks.read, journal
        self._temporary_name = temporary_name()
        self._folder = b""
        self._descriptor: int | None = None
        """None in a folder where the fast path has failed."""

    def write(self, requests: Sequence[PlainWriteRequest]) -> int:
        """Returns how many leading requests it wrote. After 0, FileWriter must take the first."""
        fetched: list[_Fetched] = []
        with contextlib.suppress(UnreadableError, OSError):
            self._fetch(requests, fetched)
        folder, temporary, (uid, gid) = self._descriptor, self._temporary_name, OWN_IDS
        if folder is not None and fetched:
            try:
                self._journal.append(Wrote(self._folder, [(each[0], each[4]) for each in fetched]))
            except OSError:
                self._leave()
                return 0
            # Nobody else can enter the folder until the restore has ended.
            for done, (name, data, mode, time, _) in enumerate(fetched):
                if not syscalls.write_new(folder, temporary, name, data, mode, uid, gid, time):
                    self._leave()
                    return done
        return len(fetched)

    def _fetch(self, requests: Sequence[PlainWriteRequest], fetched: list[_Fetched]) -> None:
        size = 0
        for packed, positions, target, existing, nearer in requests:
            if existing or nearer or size >= _BYTES_AT_ONCE or not (file := plain.read(packed)):
                return
            folder, _, name = target.rpartition(b"/")
            if folder != self._folder:
                if fetched:
                    return
                self._enter(folder)
            if self._descriptor is None or file.mode & 0o7000 or not has_own_ids(file):
                return
            data: bytes | memoryview = b""
            for chunk in file.chunks:
                if chunk[1] >= UNCACHED_FROM:
                    return
                data = self._read(chunk, positions[0])
            if len(data) >= HOLES_FROM and zeros.startswith(data):
                return
            fetched.append((name, data, file.mode, file.mtime, (stat.S_IFREG, file.chunks)))
            size += len(data)

    def _enter(self, folder: bytes) -> None:
        self._leave()
        self._folder = folder
        self._descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW)

    def _leave(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor = None

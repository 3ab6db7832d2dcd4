"""Fetches and verifies chunks from the segment files or a server, on any thread or process.

Whoever uses this must hold Borg's lock, since compaction moves chunks.
"""

import threading
from dataclasses import dataclass
from typing import Any

import zstandard
from borg.crypto.low_level import CryptoError
from borg.helpers import Error
from borg.platform import safe_fadvise
from borg.repository import LoggedIO

from app.domain.errors import HaypileError, Reason
from app.engine.repository.compression import Decompression
from app.engine.repository.fetcher import Fetcher, UnavailableError
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.session import Session
from app.engine.repository.ssh_connection import Connection

# What lies this far behind a chunk has been read, and need not stay in the page cache.
_FORGOTTEN_AFTER, _FORGOTTEN_EVERY = 32 << 20, 1 << 20

ChunkPosition = tuple[int, int] | None
"""Segment and offset, or None for a chunk that the repository lacks. On a server, which finds
its chunks itself, it is None or the number under which the chunk is expected."""


class DamagedChunkError(Exception):
    """It costs its own file, and no other."""


@dataclass(frozen=True)
class ChunkSource:
    key: KeyCopy
    folder: str
    segments_per_dir: int
    fetcher: Fetcher | None = None

    @classmethod
    def of(cls, session: Session) -> "ChunkSource":
        repository = session.repository
        key = KeyCopy.for_decrypting(session.key)
        if isinstance(repository, Connection):
            return cls(key, "", 1, Fetcher(repository.repo, repository))
        return cls(key, repository.path, repository.segments_per_dir)

    def expect(self, chunks: Any, locations: list[ChunkPosition]) -> list[ChunkPosition]:
        """Has a server send them ahead. Returns the locations to read them by."""
        return [(n, 0) for n in self.fetcher.expect(chunks)] if self.fetcher else locations

    def drop(self, locations: list[ChunkPosition]) -> None:
        """Those that were expected and not read."""
        if self.fetcher:
            self.fetcher.drop(location[0] for location in locations if location)


def require_backups(session: Session, backup_ids: set[str]) -> None:
    """An outdated catalog names chunks that are gone, which would pass for damage."""
    if gone := backup_ids - {archive.id.hex() for archive in session.manifest.archives.list()}:
        raise HaypileError(Reason.BACKUP_UNKNOWN, subject=min(gone)[:12])


def locate(session: Session, chunks: Any) -> list[ChunkPosition]:
    if isinstance(session.repository, Connection):
        return [None] * len(chunks)
    # Loading the manifest has opened the index.
    find = session.repository.index.get
    return [find(chunk[0]) for chunk in chunks]


class ChunkReader(threading.local):
    def __init__(self, source: ChunkSource, opened: list[Any] | None = None):
        """Each thread's segment reader is added to `opened`, for a caller that must close them."""
        self._key = source.key.build()
        self._segments = LoggedIO(source.folder, 0, source.segments_per_dir, capacity=20)
        self._fetcher = source.fetcher
        self._decompression = Decompression()
        self._unforgotten = 0
        if opened is not None:
            opened.append(self._segments)

    def read(self, chunk: Any, location: ChunkPosition) -> bytes | memoryview:
        chunk_id, size = chunk[0], chunk[1]
        try:
            stored = self._stored(chunk, location)
            data = self._decompression.decompress(
                self._key.decrypt(chunk_id, stored, decompress=False)
            )
            self._key.assert_id(chunk_id, data)
        except (OSError, Error, CryptoError, zstandard.ZstdError, ValueError, IndexError) as error:
            raise DamagedChunkError(str(error)) from None
        if len(data) != size:
            raise DamagedChunkError(f"chunk {chunk_id.hex()} has the wrong size")
        return data

    def _stored(self, chunk: Any, location: ChunkPosition) -> Any:
        if self._fetcher:
            try:
                return self._fetcher.fetch(chunk, location[0] if location else None)
            except UnavailableError as error:
                raise DamagedChunkError(str(error)) from None
        if location is None:
            raise DamagedChunkError(f"chunk {chunk[0].hex()} is missing")
        stored = self._segments.read(location[0], location[1], chunk[0])
        self._unforgotten += len(stored)
        if self._unforgotten >= _FORGOTTEN_EVERY:
            self._unforgotten = 0
            segment = self._segments.get_fd(location[0]).fileno()
            behind = max(0, location[1] - _FORGOTTEN_AFTER)
            safe_fadvise(
                segment,
                max(0, behind - _FORGOTTEN_AFTER),
                min(behind, _FORGOTTEN_AFTER) or 1,
                "DONTNEED",
            )
        return stored

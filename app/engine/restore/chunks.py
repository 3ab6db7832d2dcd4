"""Fetches and verifies chunks straight from the segment files, on any thread or process.

Whoever uses this must hold Borg's lock, since compaction moves chunks.
"""

import threading
from dataclasses import dataclass
from typing import Any

import zstandard
from borg.crypto.low_level import CryptoError
from borg.helpers import Error
from borg.repository import LoggedIO

from app.engine.compression import Decompression
from app.engine.keys import KeyCopy
from app.engine.session import Session
from app.errors import HaypileError, Reason

Location = tuple[int, int] | None
"""Segment and offset, or None for a chunk that the repository lacks."""


class DamagedChunkError(Exception):
    """It costs its own file, and no other."""


@dataclass(frozen=True)
class ChunkSource:
    key: KeyCopy
    folder: str
    segments_per_dir: int

    @classmethod
    def of(cls, session: Session) -> "ChunkSource":
        repository = session.repository
        return cls(
            KeyCopy.for_decrypting(session.key), repository.path, repository.segments_per_dir
        )


def require_backups(session: Session, backup_ids: set[str]) -> None:
    """An outdated catalog names chunks that are gone, which would pass for damage."""
    if gone := backup_ids - {archive.id.hex() for archive in session.manifest.archives.list()}:
        raise HaypileError(Reason.BACKUP_UNKNOWN, subject=min(gone)[:12])


def locate(session: Session, chunks: Any) -> list[Location]:
    # Loading the manifest has opened the index.
    find = session.repository.index.get
    return [find(chunk[0]) for chunk in chunks]


class ChunkReader(threading.local):
    def __init__(self, source: ChunkSource, opened: list[Any] | None = None):
        """Each thread's segment reader is added to `opened`, for a caller that must close them."""
        self._key = source.key.build()
        self._segments = LoggedIO(source.folder, 0, source.segments_per_dir, capacity=20)
        self._decompression = Decompression()
        if opened is not None:
            opened.append(self._segments)

    def read(self, chunk: Any, location: Location) -> bytes | memoryview:
        chunk_id, size = chunk[0], chunk[1]
        if location is None:
            raise DamagedChunkError(f"chunk {chunk_id.hex()} is missing")
        try:
            stored = self._segments.read(location[0], location[1], chunk_id)
            data = self._decompression.decompress(
                self._key.decrypt(chunk_id, stored, decompress=False)
            )
            self._key.assert_id(chunk_id, data)
        except (OSError, Error, CryptoError, zstandard.ZstdError, ValueError, IndexError) as error:
            raise DamagedChunkError(str(error)) from None
        if len(data) != size:
            raise DamagedChunkError(f"chunk {chunk_id.hex()} has the wrong size")
        return data

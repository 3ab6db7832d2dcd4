"""Turns a stored chunk back into its data, on any thread or in any worker."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import zstandard
from borg.crypto.low_level import CryptoError
from borg.helpers import Error, Manifest

from app.engine.repository.compression import Decompression
from app.engine.repository.key_copy import KeyCopy
from app.shortages import raise_if_shortage

ChunkRef = tuple[bytes, int, int]
"""A chunk as an item lists it: its id, its size and its stored size."""
ChunkPosition = Any
"""Tells a ChunkSource where to find a chunk. What it is depends on the kind of repository."""


_ID_BYTES = 32


def ids_in(joined: bytes) -> list[bytes]:
    return [joined[at : at + _ID_BYTES] for at in range(0, len(joined), _ID_BYTES)]


class UnreadableError(Exception):
    """A chunk is damaged or missing. Only the files or the archive that need it are affected."""

    def __init__(self, chunk_id: bytes, why: object = "it is damaged or missing"):
        super().__init__(f"chunk {chunk_id.hex()}: {why}")
        self.chunk_id = chunk_id


class Decoder(threading.local):
    """Decrypts, decompresses and verifies."""

    def __init__(self, key: KeyCopy):
        self._key = key.build()
        self._decompression = Decompression()

    def decode(self, chunk_id: bytes, stored: bytes | memoryview | None) -> bytes | memoryview:
        if stored is None:
            raise UnreadableError(chunk_id)
        try:
            payload = self._key.decrypt(chunk_id, stored, decompress=False)
            data = self._decompression.decompress(payload)
            if chunk_id != Manifest.MANIFEST_ID:
                self._key.assert_id(chunk_id, data)
        except (Error, CryptoError, zstandard.ZstdError, ValueError, IndexError) as error:
            raise_if_shortage(error)
            raise UnreadableError(chunk_id, error) from None
        return data

    def accepts(self, chunk_id: bytes, stored: bytes | memoryview | None) -> bool:
        try:
            self.decode(chunk_id, stored)
        except UnreadableError:
            return False
        return True


class ChunkSource(ABC):
    """Fetches stored chunks on any thread, and can be sent to a worker.

    The process that made it must hold Borg's lock meanwhile, since compaction moves chunks.
    """

    bytes_ahead = 0
    """How much it is worth announcing with `expect`."""
    bytes_in_a_run = 0
    """How much of neighbouring files one worker should get, or two would fetch the same."""
    bytes_worth_a_worker = 0
    """Less is fetched before a worker could even begin."""
    reconnects = False
    """Whether to replace a lost connection, which takes seconds. A worker's copy always does."""

    @abstractmethod
    def fetch(self, chunk: ChunkRef, position: ChunkPosition) -> bytes:
        """Raises UnreadableError if this chunk is bad, and HaypileError if fetching must stop."""

    @abstractmethod
    def close(self) -> None: ...

    def expect(
        self, chunks: Sequence[ChunkRef], positions: list[ChunkPosition]
    ) -> list[ChunkPosition]:
        """Announces chunks that will be fetched soon. Returns the positions to fetch them by."""
        return positions

    def drop(self, positions: list[ChunkPosition]) -> None:  # noqa: B027 (optional)
        """Cancels chunks that were announced with `expect` and are not needed after all."""


class ChunkReader:
    """Reads the contents of files. It can be sent to a worker."""

    def __init__(self, key: KeyCopy, source: ChunkSource):
        self.key, self.source = key, source
        self._decoder = Decoder(key)

    def __reduce__(self) -> tuple[object, ...]:
        return ChunkReader, (self.key, self.source)

    def read(self, chunk: ChunkRef, position: ChunkPosition) -> bytes | memoryview:
        data = self._decoder.decode(chunk[0], self.source.fetch(chunk, position))
        if len(data) != chunk[1]:
            raise UnreadableError(chunk[0], "it has the wrong size")
        return data

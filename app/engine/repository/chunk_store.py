"""Puts the chunks of a new archive into the repository, and heals damaged ones on the way."""

from collections.abc import Iterable
from typing import Any

from app.catalog.files_cache import Block
from app.domain.errors import HaypileError, Reason
from app.engine.repository.base import Repository
from app.engine.repository.chunks import ChunkRef
from app.engine.repository.compression import Compression
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.known_chunks import MIN_HINTED_BYTES, KnownChunks
from app.jobs.tasks import BackUp

_COMPRESSED: Any = object()


class _Compressor:
    """Borg's key compresses what it encrypts. For `_COMPRESSED`, this returns `finished`."""

    def __init__(self, setting: str):
        self.compression = Compression(setting)
        self.finished: bytes | memoryview = b""

    def compress(self, chunk: Any) -> bytes | memoryview:
        if chunk is _COMPRESSED:
            return self.finished
        return b"".join(self.compression.compress(bytes(chunk)))


class ChunkStore:
    """Each method that stores a chunk also adds a reference to it."""

    def __init__(
        self, repository: Repository, archive: Any, task: BackUp, known_chunks: KnownChunks
    ):
        self._known_chunks, self._address = known_chunks, task.repo.address
        self._compressor = repository.key.compressor = _Compressor(task.settings.compression)
        self._encrypt, self._id_hash = repository.key.encrypt, repository.key.id_hash
        self._repository, self._cache = repository, repository.cache
        self._stats, self._meta_stats = archive.stats, archive.meta_stats
        damaged = [*map(bytes.fromhex, task.damaged), *repository.lost_chunks()]
        self.damaged = {chunk_id for chunk_id in damaged if chunk_id in self._cache.chunks}
        """Chunks that must be stored again before anything new refers to them."""
        self.healed: set[bytes] = set()
        self.overhead = KeyCopy.for_hashing(repository.key).overhead

    def store(self, chunk_id: bytes, size: int, payload: bytes | memoryview) -> ChunkRef:
        return chunk_id, size, self._store([(chunk_id, size, len(payload))], payload)[0]

    def store_data(self, data: bytes) -> ChunkRef:
        """Like `store`, but hashes and compresses the data first."""
        payload = b"".join(self._compressor.compression.compress(data))
        return self.store(self._id_hash(data), len(data), payload)

    def store_metadata(self, data: bytes) -> ChunkRef:
        """Like `store_data`, but does not count among the archive's files."""
        chunk_id = self._id_hash(data)
        if chunk_id in self.damaged:
            self._heal(chunk_id, self._encrypt(data))
        chunk: ChunkRef = tuple(self._cache.add_chunk(chunk_id, data, self._meta_stats, wait=False))
        self._repository.borg.async_response(wait=False)
        return chunk

    def store_all(self, block: Block, payloads: bytes | memoryview) -> list[int]:
        """For files of at most one chunk. Returns how large each chunk is in the repository."""
        lengths = [stored_size - self.overhead for stored_size in block.stored_sizes]
        chunks = zip(block.chunk_ids, filter(None, block.sizes), lengths, strict=True)
        return self._store(chunks, payloads)

    def _store(
        self, chunks: Iterable[tuple[bytes, int, int]], payloads: bytes | memoryview
    ) -> list[int]:
        """What `Cache.add_chunk` does, at half its cost for a small chunk."""
        known, stats, compressor = self.counts(), self._stats, self._compressor
        stored_sizes, start = [], 0
        new_ids, new_data = [], []
        for chunk_id, size, length in chunks:
            if chunk_id in known:
                _, known_size, stored_size = known.incref(chunk_id)
                if known_size != size:
                    raise ValueError(f"chunk {chunk_id.hex()} is known with another size")
                if chunk_id in self.damaged:
                    compressor.finished = payloads[start : start + length]
                    self._heal(chunk_id, self._encrypt(_COMPRESSED))
            else:
                compressor.finished = payloads[start : start + length]
                data = self._encrypt(_COMPRESSED)
                new_ids.append(chunk_id)
                new_data.append(data)
                stored_size = len(data)
                # Counted before it is put. Any failure from here on ends the run uncommitted.
                known.add(chunk_id, 1, size, stored_size)
                if size >= MIN_HINTED_BYTES:
                    self._known_chunks.add(chunk_id)
            stats.osize += size
            stored_sizes.append(stored_size)
            start += length
        self._repository.put_many(new_ids, new_data)
        stats.usize += sum(map(len, new_data))
        stats.csize += sum(stored_sizes)
        return stored_sizes

    def _heal(self, chunk_id: bytes, stored: bytes) -> None:
        """Stores a damaged chunk again under the same id, which also repairs older backups."""
        self._repository.finish_writes()
        if not self._repository.replace_damaged(chunk_id, stored):
            raise HaypileError(Reason.DAMAGE_UNREPAIRED, self._address)
        self.damaged.remove(chunk_id)
        self.healed.add(chunk_id)

    def counts(self) -> Any:
        """Borg's reference counts. Begins the cache's transaction, which each commit ends."""
        if not self._cache.txn_active:
            self._cache.begin_txn()
        return self._cache.chunks

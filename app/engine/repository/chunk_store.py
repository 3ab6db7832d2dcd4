"""Puts the chunks of a new archive into the repository, and heals damaged ones on the way."""

from typing import Any, NamedTuple

from app.domain.errors import HaypileError, Reason
from app.engine.repository.base import Repository
from app.engine.repository.chunks import ChunkRef
from app.engine.repository.compression import Compression
from app.engine.repository.entries import HEADER_BYTES, Chunks, seal_entry, write_entry
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.known_chunks import MIN_HINTED_BYTES, KnownChunks
from app.jobs.tasks import BackUp


class _Compressed(NamedTuple):
    payload: memoryview


class _Compressor:
    """Borg's key compresses what it encrypts. This lets through what is `_Compressed` already."""

    def __init__(self, setting: str):
        self._compression = Compression(setting)

    def compress(self, chunk: Any) -> bytes:
        if isinstance(chunk, _Compressed):
            return bytes(chunk.payload)
        return self._compression.compress(chunk)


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
        self._overhead = KeyCopy.for_hashing(repository.key).overhead

    def store_data(self, data: bytes) -> ChunkRef:
        """Like `store`, but hashes and compresses the data first."""
        chunk_id, payload = self._id_hash(data), self._compressor.compress(data)
        stored_size = len(payload) + self._overhead
        memory = memoryview(bytearray(HEADER_BYTES + stored_size))
        write_entry(memory, 0, chunk_id, stored_size, payload)
        (stored_size,) = self.store(Chunks([chunk_id], [len(data)], [stored_size], 0), memory)
        return chunk_id, len(data), stored_size

    def store_metadata(self, chunk_id: bytes, data: bytes) -> None:
        """Like `store_data`, but does not count among the archive's files."""
        if chunk_id in self.damaged:
            self._heal(chunk_id, self._encrypt(data))
        self._cache.add_chunk(chunk_id, data, self._meta_stats, wait=False)
        self._repository.borg.async_response(wait=False)

    def store(self, chunks: Chunks, memory: memoryview) -> list[int]:
        """Returns how large each chunk is in the repository, which may have had it already.

        It does what `Cache.add_chunk` does, but writes each run of new chunks as it lies in memory.
        """
        known, seal = self.counts(), self._seal
        ids, sizes, lengths, at = chunks
        stored_sizes, first, start = lengths.copy(), 0, at

        def put_up_to(last: int, end: int) -> None:
            if last > first:
                self._repository.put_many(ids[first:last], lengths[first:last], memory[start:end])
                self._stats.usize += sum(lengths[first:last])

        for number, chunk_id in enumerate(ids):
            size, length = sizes[number], lengths[number]
            end = at + HEADER_BYTES + length
            if chunk_id in known:
                put_up_to(number, at)
                first, start = number + 1, end
                _, known_size, stored_sizes[number] = known.incref(chunk_id)
                if known_size != size:
                    raise ValueError(f"chunk {chunk_id.hex()} is known with another size")
                if chunk_id in self.damaged:
                    seal_entry(memory, at, chunk_id, length, seal)
                    self._heal(chunk_id, bytes(memory[at + HEADER_BYTES : end]))
            else:
                seal_entry(memory, at, chunk_id, length, seal)
                # Counted before it is put. Any failure from here on ends the run uncommitted.
                known.add(chunk_id, 1, size, length)
                if size >= MIN_HINTED_BYTES:
                    self._known_chunks.add(chunk_id)
            at = end
        put_up_to(len(ids), at)
        self._stats.osize += sum(sizes)
        self._stats.csize += sum(stored_sizes)
        return stored_sizes

    def _seal(self, payload: memoryview) -> bytes:
        stored: bytes = self._encrypt(_Compressed(payload))
        return stored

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

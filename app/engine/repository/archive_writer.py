"""Writes a new archive, and counts every reference to a chunk."""

import stat
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from borg.archive import Archive

from app.catalog import items
from app.catalog.files_cache import Block
from app.domain.errors import HaypileError, Reason
from app.engine.repository.base import Repository
from app.engine.repository.chunks import ChunkRef
from app.engine.repository.compression import Compression
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.known_chunks import MIN_HINTED_BYTES, KnownChunks
from app.jobs.tasks import BackUp

UnfinishedFile = tuple[bytes, Sequence[ChunkRef]]
"""A path, and chunks of it that belong to no item yet."""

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


class ArchiveWriter:
    def __init__(self, repository: Repository, name: str, task: BackUp, known_chunks: KnownChunks):
        self._known_chunks, self._address = known_chunks, task.repo.address
        compression, damaged = task.settings.compression, [*map(bytes.fromhex, task.damaged)]
        damaged += repository.lost_chunks()
        self._compressor = repository.key.compressor = _Compressor(compression)
        self._encrypt = repository.key.encrypt
        self._repository = repository
        self._cache = repository.cache
        self._archive = Archive(
            repository.borg,
            repository.key,
            repository.manifest,
            name,
            cache=repository.cache,
            create=True,
        )
        self._stream = self._archive.items_buffer
        self._damaged = {chunk_id for chunk_id in damaged if chunk_id in self._cache.chunks}
        self.healed: set[bytes] = set()
        if self._damaged:
            self._write_items = self._stream.write_chunk
            self._stream.write_chunk = self._heal_and_write_items
        self._id_hash = repository.key.id_hash
        self._unflushed = 0
        self._stats = self._archive.stats
        self.overhead = KeyCopy.for_hashing(repository.key).overhead

    @property
    def added(self) -> int:
        return int(self._stats.usize + self._archive.meta_stats.usize)

    def store(self, chunk_id: bytes, size: int, payload: bytes | memoryview) -> ChunkRef:
        return chunk_id, size, self._store([(chunk_id, size, len(payload))], payload)[0]

    def store_data(self, data: bytes) -> ChunkRef:
        """Like `store`, but hashes and compresses the data first."""
        payload = b"".join(self._compressor.compression.compress(data))
        return self.store(self._id_hash(data), len(data), payload)

    def add_file(self, item: items.Item) -> None:
        self.add_items(items.pack(item), files=1)

    def store_all(self, block: Block, payloads: bytes | memoryview) -> list[int]:
        """For files of at most one chunk. Returns how large each chunk is in the repository."""
        lengths = [stored_size - self.overhead for stored_size in block.stored_sizes]
        chunks = zip(block.chunk_ids, filter(None, block.sizes), lengths, strict=True)
        return self._store(chunks, payloads)

    def _store(
        self, chunks: Iterable[tuple[bytes, int, int]], payloads: bytes | memoryview
    ) -> list[int]:
        """What `Cache.add_chunk` does, at half its cost for a small chunk."""
        known, stats, compressor = self._counts(), self._stats, self._compressor
        stored_sizes, start = [], 0
        new_ids, new_data = [], []
        for chunk_id, size, length in chunks:
            if chunk_id in known:
                _, known_size, stored_size = known.incref(chunk_id)
                if known_size != size:
                    raise ValueError(f"chunk {chunk_id.hex()} is known with another size")
                if chunk_id in self._damaged:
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

    def refer_to_all(self, block: Block) -> bool:
        """Adds a reference to each chunk. False, adding none, if any differs from its item."""
        known = self._counts()
        if not all(map(known.__contains__, block.chunk_ids)):
            return False
        if self._damaged and not self._damaged.isdisjoint(block.chunk_ids):
            return False
        entries = list(map(known.incref, block.chunk_ids))
        stored_sizes = [entry[2] for entry in entries]
        self._stats.update(sum([entry[1] for entry in entries]), sum(stored_sizes), False)
        if stored_sizes != block.stored_sizes:
            self.release(block.chunk_ids)
        return stored_sizes == block.stored_sizes

    def refer_to(self, chunks: Sequence[ChunkRef]) -> list[ChunkRef] | None:
        """Adds a reference to each chunk. None, adding none, if any is missing or damaged."""
        if not all(c[0] in self._counts() and c[0] not in self._damaged for c in chunks):
            return None
        return [tuple(self._cache.chunk_incref(chunk[0], self._stats)) for chunk in chunks]

    def release(self, chunk_ids: Iterable[bytes]) -> None:
        for chunk_id in chunk_ids:
            self._cache.chunk_decref(chunk_id, self._stats)

    def add_items(self, packed: bytes, files: int) -> None:
        self._stats.nfiles += files
        self._unflushed += self._stream.buffer.write(packed)
        if self._unflushed > self._stream.BUFFER_SIZE:
            self._stream.flush()
            self._unflushed = 0

    def checkpoint(self, unfinished: Iterable[UnfinishedFile]) -> None:
        """Commits a checkpoint. A part item refers to the chunks of each unfinished file.

        That item is in the checkpoint alone, and its references pass on to the finished file.
        """
        self._stream.flush(flush=True)
        lasting = len(self._stream.chunks)
        for path, chunks in unfinished:
            if chunks:
                self._stream.buffer.write(_part_item(path, chunks))
        self._archive.write_checkpoint()
        for chunk_id in self._stream.chunks[lasting:]:
            self._cache.chunk_decref(chunk_id, self._archive.meta_stats)
        del self._stream.chunks[lasting:]

    def finish(self, comment: str, time: datetime) -> str:
        """Commits, and returns the archive's id."""
        self._archive.save(comment=comment, timestamp=time.astimezone(UTC).replace(tzinfo=None))
        return str(self._archive.fpr)

    def flush(self) -> None:
        self._stream.flush(flush=True)

    def _heal(self, chunk_id: bytes, stored: bytes) -> None:
        """Stores a damaged chunk again under the same id, which also repairs older backups."""
        self._repository.finish_writes()
        if not self._repository.replace_damaged(chunk_id, stored):
            raise HaypileError(Reason.DAMAGE_UNREPAIRED, self._address)
        self._damaged.remove(chunk_id)
        self.healed.add(chunk_id)

    def _heal_and_write_items(self, data: bytes) -> bytes:
        """Chunks of the item stream are shared with older backups too, so they may need healing."""
        if (chunk_id := self._id_hash(data)) in self._damaged:
            self._heal(chunk_id, self._encrypt(data))
        return bytes(self._write_items(data))

    def _counts(self) -> Any:
        """Borg's reference counts. Begins the cache's transaction, which each commit ends."""
        if not self._cache.txn_active:
            self._cache.begin_txn()
        return self._cache.chunks


def _part_item(path: bytes, chunks: Sequence[ChunkRef]) -> bytes:
    item: items.Item = {
        b"path": path[1:] + b".borg_part_1",
        b"part": 1,
        b"chunks": chunks,
        b"hardlink_master": False,
        b"mode": stat.S_IFREG | 0o600,
        b"mtime": 0,
        b"uid": 0,
        b"gid": 0,
        b"user": None,
        b"group": None,
    }
    return items.pack(item | {b"size": items.size_of(item)})

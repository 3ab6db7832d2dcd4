"""Writes a new archive, and counts every reference to a chunk."""

import stat
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime

from borg.archive import Archive

from app.catalog import items
from app.catalog.files_cache import Block
from app.engine.repository.base import Repository
from app.engine.repository.chunk_store import ChunkStore
from app.engine.repository.chunks import ChunkRef
from app.engine.repository.known_chunks import KnownChunks
from app.jobs.tasks import BackUp

UnfinishedFile = tuple[bytes, Sequence[ChunkRef]]
"""A path, and chunks of it that belong to no item yet."""

_BYTES_HELD = 4 << 20


class ArchiveWriter:
    def __init__(self, repository: Repository, name: str, task: BackUp, known_chunks: KnownChunks):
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
        self._unflushed = 0
        self._stats = self._archive.stats
        self.chunks = ChunkStore(repository, self._archive, task, known_chunks)
        self._stream.write_chunk, self._id_hash = self._hold, repository.key.id_hash
        self._held: list[tuple[bytes, bytes]] = []
        self._held_bytes = 0

    @property
    def added(self) -> int:
        return int(self._stats.usize + self._archive.meta_stats.usize)

    def store_data(self, data: bytes) -> ChunkRef:
        return self.chunks.store_data(data)

    @property
    def pieces(self) -> list[bytes]:
        """The ids of the item stream's chunks so far."""
        pieces: list[bytes] = self._stream.chunks
        return pieces

    def add_file(self, item: items.Item) -> None:
        self.add_items(items.pack(item))
        self.count_files(1)

    def count_files(self, files: int, size: int = 0, stored_size: int = 0) -> None:
        """For `borg info`. Storing a chunk and referring to it count its sizes by themselves."""
        self._stats.nfiles += files
        self._stats.update(size, stored_size, False)

    def add_and_refer(self, packed: bytes) -> None:
        """For items of an archive that is still there."""
        self._cache.count_references(packed)
        self.add_items(packed)

    def repeat(self, pieces: list[bytes], read: Callable[[], bytes]) -> None:
        """For pieces of an archive that is still there. `read` gives their items, which are whole.

        Call `cut` first.
        """
        self._cache.count_later(pieces, read)
        self._stream.chunks += pieces

    def refer_to_all(self, block: Block) -> bool:
        """Adds a reference to each chunk. False, adding none, if any differs from its item."""
        known = self.chunks.counts()
        if not all(map(known.__contains__, block.chunk_ids)):
            return False
        if self.chunks.damaged and not self.chunks.damaged.isdisjoint(block.chunk_ids):
            return False
        entries = list(map(known.incref, block.chunk_ids))
        stored_sizes = [entry[2] for entry in entries]
        self._stats.update(sum([entry[1] for entry in entries]), sum(stored_sizes), False)
        if stored_sizes != block.stored_sizes:
            self.release(block.chunk_ids)
        return stored_sizes == block.stored_sizes

    def refer_to(self, chunks: Sequence[ChunkRef]) -> list[ChunkRef] | None:
        """Adds a reference to each chunk. None, adding none, if any is missing or damaged."""
        if not all(
            c[0] in self.chunks.counts() and c[0] not in self.chunks.damaged for c in chunks
        ):
            return None
        return [tuple(self._cache.chunk_incref(chunk[0], self._stats)) for chunk in chunks]

    def release(self, chunk_ids: Iterable[bytes]) -> None:
        for chunk_id in chunk_ids:
            self._cache.chunk_decref(chunk_id, self._stats)

    def add_items(self, packed: bytes) -> None:
        self._unflushed += self._stream.buffer.write(packed)
        if self._unflushed > self._stream.BUFFER_SIZE:
            self._stream.flush()
            self._unflushed = 0

    def checkpoint(self, unfinished: Iterable[UnfinishedFile]) -> None:
        """Commits a checkpoint. A part item refers to the chunks of each unfinished file.

        That item is in the checkpoint alone, and its references pass on to the finished file.
        """
        self.cut()
        lasting = len(self._stream.chunks)
        for path, chunks in unfinished:
            if chunks:
                self._stream.buffer.write(_part_item(path, chunks))
        self.store_pieces()
        self._archive.write_checkpoint()
        for chunk_id in self._stream.chunks[lasting:]:
            self._cache.chunk_decref(chunk_id, self._archive.meta_stats)
        del self._stream.chunks[lasting:]

    def finish(self, comment: str, time: datetime) -> str:
        """Commits, and returns the archive's id."""
        self.store_pieces()
        self._archive.save(comment=comment, timestamp=time.astimezone(UTC).replace(tzinfo=None))
        return str(self._archive.fpr)

    def cut(self) -> None:
        """Ends a piece of the item stream. Borg's chunker cuts a long one further."""
        self._stream.flush(flush=True)
        self._unflushed = 0

    def store_pieces(self) -> None:
        """Ends the piece, and stores all that are held back."""
        self.cut()
        self._store_held()

    def _hold(self, piece: bytes) -> bytes:
        """Pieces are stored side by side: among contents, each would cost a cloud a request."""
        piece_id: bytes = self._id_hash(piece)
        self._held.append((piece_id, piece))
        self._held_bytes += len(piece)
        if self._held_bytes > _BYTES_HELD:
            self._store_held()
        return piece_id

    def _store_held(self) -> None:
        held, self._held, self._held_bytes = self._held, [], 0
        for piece_id, piece in held:
            self.chunks.store_metadata(piece_id, piece)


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

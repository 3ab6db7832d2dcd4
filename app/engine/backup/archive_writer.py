"""The one place that writes to the repository, and counts every reference to a chunk."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from borg.archive import Archive

from app.catalog import items
from app.engine.compression import Compression
from app.engine.keys import KeyCopy
from app.engine.session import Session

Reference = tuple[bytes, int, int]
"""A chunk's id, size and stored size."""


class _Compressed:
    """Looks to Borg's cache like the chunk, and hands its key the finished bytes."""

    __slots__ = ("payload", "size")

    def __init__(self, size: int, payload: bytes | memoryview):
        self.size = size
        self.payload = payload

    def __len__(self) -> int:
        return self.size


class _Compressor:
    def __init__(self, setting: str):
        self._compression = Compression(setting)

    def compress(self, chunk: Any) -> bytes | memoryview:
        if type(chunk) is _Compressed:
            return chunk.payload
        return b"".join(self._compression.compress(bytes(chunk)))


def stored_bytes(session: Session) -> int:
    _size, _compressed, _unique, unique_compressed, *_counts = session.cache.chunks.summarize()
    return int(unique_compressed)


class ArchiveWriter:
    def __init__(self, session: Session, name: str, compression: str):
        session.key.compressor = _Compressor(compression)
        self._repository = session.repository
        self._cache = session.cache
        self._archive = Archive(
            session.repository,
            session.key,
            session.manifest,
            name,
            cache=session.cache,
            create=True,
        )
        self._stream = self._archive.items_buffer
        self._unflushed = 0
        self.stats = self._archive.stats
        self.overhead = KeyCopy.for_hashing(session.key).overhead

    @property
    def added(self) -> int:
        return int(self.stats.usize + self._archive.meta_stats.usize)

    def store(self, chunk_id: bytes, size: int, payload: bytes | memoryview) -> Reference:
        reference = self._cache.add_chunk(
            chunk_id, _Compressed(size, payload), self.stats, wait=False
        )
        self._repository.async_response(wait=False)
        return reference  # type: ignore[no-any-return]

    def holds(self, chunks: Iterable[Reference]) -> bool:
        known = self._cache.chunks
        for chunk in chunks:  # noqa: SIM110 (runs for every unchanged file)
            if chunk[0] not in known:
                return False
        return True

    def refer_to(self, chunks: Iterable[Reference]) -> tuple[Reference, ...] | None:
        """None, with nothing counted, if the repository lacks one of them."""
        counted: list[Reference] = []
        try:
            for chunk in chunks:
                counted.append(self._cache.chunk_incref(chunk[0], self.stats))
        except KeyError:
            self.release(counted)
            return None
        return tuple(counted)

    def release(self, chunks: Iterable[Reference]) -> None:
        for chunk in chunks:
            self._cache.chunk_decref(chunk[0], self.stats)

    def add_item(self, packed: bytes) -> None:
        self._unflushed += self._stream.buffer.write(packed)
        if self._unflushed > self._stream.BUFFER_SIZE:
            self._stream.flush()
            self._unflushed = 0

    def checkpoint(self, unfinished: items.Item | None, chunks: Sequence[Reference]) -> None:
        """The chunks of a file that is still being read are held by a part item.

        That item is in the checkpoint alone, and its references pass on to the finished file.
        """
        self._stream.flush(flush=True)
        lasting = len(self._stream.chunks)
        if unfinished and chunks:
            part = {**unfinished, b"part": 1, b"chunks": chunks, b"hardlink_master": False}
            part[b"path"] += b".borg_part_1"
            part[b"size"] = items.size_of(part)
            self._stream.buffer.write(items.pack(part))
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

"""Fills a new file with its chunks, and leaves holes where they are all zeros."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from app.engine.repository.chunks import ChunkPosition, ChunkReader, ChunkRef
from app.engine.repository.primitives import zeros
from app.engine.restore.system import NewFile
from app.engine.runtime.workers import map_in_order

THREADS_ABOVE = 16 << 20
HOLES_FROM = 4096


class Filler:
    def __init__(self, reader: ChunkReader, threads: int, on_bytes: Callable[[int], None]):
        self._reader, self._threads, self._on_bytes = reader, threads, on_bytes
        self._executor = ThreadPoolExecutor(threads)
        self._zero_chunks: set[bytes] = set()

    def fill(
        self, file: NewFile, chunks: Sequence[ChunkRef], positions: list[ChunkPosition]
    ) -> None:
        parts = zip(chunks, positions, strict=True)
        if len(chunks) > 1 and self._threads > 1 and sum(c[1] for c in chunks) > THREADS_ABOVE:
            # Only one thread writes, since the kernel locks the file for each write.
            read = map_in_order(self._executor, self._read, parts, self._threads + 1)
            with contextlib.closing(read):
                self._append(file, read)
        else:
            self._append(file, map(self._read, parts))

    def _read(self, part: tuple[ChunkRef, ChunkPosition]) -> bytes | memoryview | int:
        """A number stands for that many zeros."""
        chunk, position = part
        if chunk[0] in self._zero_chunks:
            self._reader.source.drop([position])
            return chunk[1]
        data = self._reader.read(chunk, position)
        if chunk[1] < HOLES_FROM or not zeros.startswith(data):
            return data
        self._zero_chunks.add(chunk[0])
        return chunk[1]

    def _append(self, file: NewFile, pieces: Iterable[bytes | memoryview | int]) -> None:
        for piece in pieces:
            if isinstance(piece, int):
                file.append_hole(piece)
                self._on_bytes(piece)
            else:
                file.append(piece)
                self._on_bytes(len(piece))

"""Stores the chunks that the workers have read, and finishes the items that refer to them."""

import mmap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from app.catalog import items
from app.catalog.files_cache import Block
from app.domain.paths import prefix_of
from app.domain.run import FileNote
from app.engine.backup.collector import SLOT_BYTES, Collector
from app.engine.backup.file_reader import FileReader, FolderToRead
from app.engine.backup.read_pool import Results
from app.engine.backup.results import ReadFinished, Result
from app.engine.repository.archive_writer import ArchiveWriter
from app.engine.repository.chunks import ChunkRef
from app.engine.repository.entries import Chunks
from app.engine.repository.sealer import Sealer
from app.engine.runtime.meter import ProgressMeter
from app.engine.source.walk import Walk


class Built(NamedTuple):
    block: Block
    """Empty after an error."""
    names_done: int
    """How many of the names that were asked for this accounts for."""
    is_database: bool = False


class _StoringError(Exception):
    """Carries the repository's `OSError` past the reader, which would blame it on the file."""

    def __init__(self, error: OSError):
        self.error = error


@dataclass
class ItemBuilder:
    """`_sealer` is for the rare file that the main process has to read itself."""

    _writer: ArchiveWriter
    _sealer: Sealer
    _walk: Walk
    _meter: ProgressMeter
    _tick: Callable[[], None]

    def __post_init__(self) -> None:
        self.path = b""
        """The path of the file that is being read."""
        self.files_read = 0
        self._slot = memoryview(mmap.mmap(-1, SLOT_BYTES))
        self._collector = Collector(self._slot, self._take_own)
        self._reader = FileReader(self._sealer, self._collector)
        self._clear()

    @property
    def chunks(self) -> list[ChunkRef]:
        """That file's chunks so far."""
        return list(zip(self._ids, self._sizes, self._stored_sizes, strict=True))

    def take(self, path: bytes, results: Results, is_wanted: bool = True) -> Built:
        """Builds the file at `path`, and any that the pool finished together with it.

        What goes wrong with a file that is not wanted is not reported.
        """
        self.path = path
        while not (built := self._take(*next(results), is_wanted)):
            pass
        return built

    def read(self, folder: FolderToRead, name: bytes) -> tuple[Block, bool]:
        """Returns the file's block, which is empty after an error, and whether it is a database."""
        self.path = prefix_of(folder.path) + name
        try:
            self._reader.read(folder, [name], [0])
            self._collector.send(is_last=True)
        except _StoringError as failure:
            raise failure.error from failure.error.__cause__
        assert self._own
        return self._own.block, self._own.is_database

    def _take_own(self, results: list[Result], _is_last: bool) -> memoryview:
        try:
            for result in results:
                self._own = self._take(result, self._slot, is_wanted=True)
        except OSError as error:
            raise _StoringError(error) from None
        return self._slot

    def _take(self, result: Result, slot: memoryview, is_wanted: bool) -> Built | None:
        if isinstance(result, Chunks):
            if self._ids:  # They are all of one file, as a checkpoint needs them to be.
                self._tick()
            self._store(result, slot)
            return None
        if isinstance(result, ReadFinished):
            if result.doubt and is_wanted:
                self._walk.notes.append(FileNote(result.doubt, self.path))
            names_done = 1 if result.is_database else len(result.names)
            self.files_read += len(result.names) - (not is_wanted)
            return Built(self._finish(result), names_done, result.is_database)
        self._writer.release(self._ids)
        self._clear()
        if not isinstance(result, OSError):
            return None
        if is_wanted:
            self._walk.fail(self.path, result)
        return Built(Block.empty(), 1)

    def _store(self, chunks: Chunks, slot: memoryview) -> None:
        self._stored_sizes += self._writer.chunks.store(chunks, slot)
        self._assumed_sizes += chunks.stored_sizes
        self._ids += chunks.ids
        self._sizes += chunks.sizes
        self._meter.bytes += (size := sum(chunks.sizes))
        self._meter.work += size

    def _finish(self, read: ReadFinished) -> Block:
        if self._stored_sizes != self._assumed_sizes:
            self._correct_stored_sizes(read)
        block = Block(*read[:4], self._ids, self._stored_sizes)
        self._clear()
        return block

    def _correct_stored_sizes(self, read: ReadFinished) -> None:
        chunks, end = self.chunks, 0
        for at, size in enumerate(read.sizes):
            start = end
            while size:
                size, end = size - self._sizes[end], end + 1
            if self._stored_sizes[start:end] != self._assumed_sizes[start:end]:
                read.packed[at] = with_chunks(read.packed[at], chunks[start:end])

    def _clear(self) -> None:
        self._ids: list[bytes] = []
        self._sizes: list[int] = []
        self._stored_sizes: list[int] = []
        self._assumed_sizes: list[int] = []


def with_chunks(packed: bytes, chunks: Sequence[ChunkRef]) -> bytes:
    """Replaces an item's chunks, for when the repository has them with another stored size."""
    return items.pack(items.unpack(packed) | {b"chunks": chunks})

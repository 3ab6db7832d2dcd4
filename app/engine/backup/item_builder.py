"""Stores the chunks that the workers have read, and finishes the items that refer to them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from app.catalog import items
from app.catalog.files_cache import Block
from app.domain.paths import prefix_of
from app.domain.run import FileNote
from app.engine.backup.file_reader import CompressedChunk, FileReader, FolderToRead, ReadFinished
from app.engine.backup.read_pool import Chunk, Result
from app.engine.backup.small_files import SmallFiles
from app.engine.repository.archive_writer import ArchiveWriter
from app.engine.repository.chunks import ChunkRef
from app.engine.runtime.meter import ProgressMeter
from app.engine.source.walk import Walk


@dataclass
class ItemBuilder:
    """`_reader` is for the rare file that the main process has to read itself."""

    _writer: ArchiveWriter
    _reader: FileReader
    _walk: Walk
    _meter: ProgressMeter
    _tick: Callable[[], None]

    def __post_init__(self) -> None:
        self.path = b""
        """The path of the file that is being read."""
        self.chunks: list[ChunkRef] = []
        """That file's chunks so far."""
        self.files_read = 0

    def small(self, small: SmallFiles) -> Block:
        block = small.block
        stored_sizes = self._writer.chunks.store_all(block, small.payloads)
        if stored_sizes != block.stored_sizes:
            with_a_chunk = (at for at, size in enumerate(block.sizes) if size)
            for chunk, at in enumerate(with_a_chunk):
                if stored_sizes[chunk] != block.stored_sizes[chunk]:
                    reference = (block.chunk_ids[chunk], block.sizes[at], stored_sizes[chunk])
                    block.packed[at] = with_chunks(block.packed[at], [reference])
            block.stored_sizes[:] = stored_sizes
        self._count_read(sum(block.sizes))
        self.files_read += len(block.names)
        return block

    def file(self, path: bytes, results: Iterable[Result]) -> tuple[Block, bool]:
        """Returns the file's block, which is empty after an error, and whether it is a database."""
        self.path, as_assumed = path, True
        for result in results:
            if isinstance(result, Chunk):
                chunk_id, size, payload = result
                self.chunks.append(chunk := self._writer.chunks.store(chunk_id, size, payload))
                as_assumed = as_assumed and chunk[2] == len(payload) + self._writer.chunks.overhead
                self._count_read(size)
                self._tick()
            elif isinstance(result, ReadFinished):
                return self._finish(result, as_assumed), result.is_database
            else:
                self._writer.release(chunk[0] for chunk in self.chunks)
                self.chunks, as_assumed = [], True
                if isinstance(result, OSError):
                    self._walk.fail(path, result)
                    break
        return Block.empty(), False

    def read(self, folder: FolderToRead, name: bytes) -> tuple[Block, bool]:
        return self.file(prefix_of(folder.path) + name, self._results_of(folder, name))

    def _finish(self, read: ReadFinished, as_assumed: bool) -> Block:
        block, start = Block.empty(), 0
        for name, packed, stamp, count in read.files:
            chunks = self.chunks[start : (start := start + count)]
            block.add(name, stamp, packed if as_assumed else with_chunks(packed, chunks), chunks)
        if read.doubt:
            self._walk.notes.append(FileNote(read.doubt, self.path))
        self.files_read += len(read.files)
        self.chunks = []
        return block

    def _results_of(self, folder: FolderToRead, name: bytes) -> Iterator[Result]:
        for result in self._reader.read(folder, name):
            if isinstance(result, CompressedChunk):
                yield Chunk(result.id, result.size, result.header + result.body)
            else:
                yield result

    def _count_read(self, size: int) -> None:
        self._meter.bytes += size
        self._meter.work += size


def with_chunks(packed: bytes, chunks: Sequence[ChunkRef]) -> bytes:
    """Replaces an item's chunks, for when the repository has them with another stored size."""
    return items.pack(items.unpack(packed) | {b"chunks": chunks})

"""Spreads reading over worker processes, and hands back the results in the order asked for.

File data never goes through a pipe. Each worker has a few slots of shared memory, fills them in
turn, and waits when the main process has not emptied the next one yet.
"""

import itertools
import mmap
import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from app.catalog.files_cache import Block
from app.engine.backup.file_reader import CompressedChunk, FileReader, FolderToRead, ReadEvent
from app.engine.backup.large_files import DiskReadLock
from app.engine.backup.small_files import SmallFiles
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.known_chunks import BYTES_TO_COMPRESS_FOR_ONE_ENTRY, KnownChunks
from app.engine.repository.primitives import MAX_CHUNK_BYTES
from app.engine.runtime.parent import ParentConnection
from app.engine.runtime.pool import Pool, PoolWorker
from app.engine.runtime.workers import PauseFlag

BATCH_BYTES = 4 << 20
BYTES_FOR_A_FILE = 8000
BATCHES_FOR_EACH_WORKER = 4
SLOTS = 4
SLOT_IS_FULL_AT = 3 << 20
SLOT_BYTES = SLOT_IS_FULL_AT + MAX_CHUNK_BYTES + 4096
# A limit on input bytes keeps progress and checkpoints going when data compresses very well.
_MAX_INPUT_BYTES_IN_A_SLOT = 64 << 20


class Chunk(NamedTuple):
    id: bytes
    size: int
    payload: bytes | memoryview
    """The compressed data."""


Result = SmallFiles | Chunk | ReadEvent
"""A result's bytes are valid only until the next result is taken."""


class _Setup(NamedTuple):
    key: KeyCopy
    compression: str


class _Files(NamedTuple):
    folder: FolderToRead
    names: list[bytes]
    sizes: list[int]


class _SmallFilesInSlot(NamedTuple):
    block: Block
    where: slice


class _ChunkInSlot(NamedTuple):
    id: bytes
    size: int
    where: slice


_Slot = list[_SmallFilesInSlot | _ChunkInSlot | ReadEvent]
"""The reply for one slot."""


class _Slots:
    """One worker's shared memory."""

    def __init__(self) -> None:
        self.memory = memoryview(mmap.mmap(-1, SLOTS * SLOT_BYTES))
        self.free = os.eventfd(SLOTS, os.EFD_SEMAPHORE)

    def fill(
        self,
        slot: int,
        results: Iterator[SmallFiles | CompressedChunk | ReadEvent],
        pause_flag: PauseFlag,
    ) -> tuple[_Slot, bool]:
        """Returns the slot's contents, and whether the results have ended."""
        contents: _Slot = []
        start = at = slot * SLOT_BYTES
        bytes_read = 0
        for result in results:
            pause_flag.wait_or_stop()
            begin = at
            if isinstance(result, SmallFiles):
                at = self._copy(start, at, result.payloads)
                contents.append(_SmallFilesInSlot(result.block, slice(begin, at)))
                bytes_read += sum(result.block.sizes)
            elif isinstance(result, CompressedChunk):
                at = self._copy(start, self._copy(start, at, result.header), result.body)
                contents.append(_ChunkInSlot(result.id, result.size, slice(begin, at)))
                bytes_read += result.size
            else:
                contents.append(result)
            if at - start >= SLOT_IS_FULL_AT or bytes_read >= _MAX_INPUT_BYTES_IN_A_SLOT:
                return contents, False
        return contents, True

    def _copy(self, slot_start: int, at: int, data: bytes | memoryview) -> int:
        end = at + len(data)
        if end > slot_start + SLOT_BYTES:
            raise ValueError("a chunk is larger than the chunker allows")
        self.memory[at:end] = data
        return end


class ReadPool(Pool[_Setup, list[_Files], _Slot]):
    def __init__(self, parent: ParentConnection, size: int):
        self.known_chunks, self._disk_lock = KnownChunks(), DiskReadLock()
        self._slots = [_Slots() for _ in range(size)]
        self._batch: list[_Files] = []
        self._batch_bytes = 0
        super().__init__(parent, size, self._serve)

    def _serve(self, worker: PoolWorker[_Setup, list[_Files], _Slot]) -> None:
        reader = FileReader(*worker.setup, len(self._slots), self.known_chunks, self._disk_lock)
        slots, numbers = self._slots[worker.number], itertools.cycle(range(SLOTS))
        while True:
            results = (each for files in worker.next_request() for each in reader.read_all(*files))
            is_last = False
            while not is_last:
                os.eventfd_read(slots.free)
                try:
                    contents, is_last = slots.fill(next(numbers), results, worker.pause_flag)
                finally:
                    self._disk_lock.release()
                worker.reply(contents, is_last)

    @property
    def is_full(self) -> bool:
        return len(self.pending) >= BATCHES_FOR_EACH_WORKER * len(self._slots)

    def prepare(self, key: KeyCopy, compression: str, chunks: Any) -> None:
        """`chunks` is Borg's index of what the repository holds."""
        self._chunks = chunks
        self.known_chunks.make_room(len(chunks))
        self._bytes_until_hints = len(chunks) * BYTES_TO_COMPRESS_FOR_ONE_ENTRY
        self.start(_Setup(key, compression))

    def ask(self, folder: FolderToRead, names: list[bytes], sizes: list[int]) -> None:
        if self._bytes_until_hints > 0:
            self._bytes_until_hints -= sum(sizes)
            if self._bytes_until_hints <= 0:
                self.known_chunks.fill(self._chunks)
        start = 0
        for end, size in enumerate(sizes, 1):
            self._batch_bytes += size + BYTES_FOR_A_FILE
            if self._batch_bytes >= BATCH_BYTES:
                self._batch.append(_Files(folder, names[start:end], sizes[start:end]))
                self.flush()
                start = end
        if start < len(names):
            self._batch.append(_Files(folder, names[start:], sizes[start:]))

    def flush(self) -> None:
        if self._batch:
            self.submit(self._batch, self._batch_bytes)
            self._batch, self._batch_bytes = [], 0

    def results(self, while_waiting: Callable[[], None]) -> Iterator[Result]:
        """Yields, in the order asked, groups of small files, or a file's chunks and end event."""
        while True:
            if not self.pending:
                self.flush()
            request, contents = self.next_reply(while_waiting)
            slots = self._slots[request.worker]
            for each in contents:
                if isinstance(each, _SmallFilesInSlot):
                    yield SmallFiles(each.block, slots.memory[each.where])
                elif isinstance(each, _ChunkInSlot):
                    yield Chunk(each.id, each.size, slots.memory[each.where])
                else:
                    yield each
            os.eventfd_write(slots.free, 1)

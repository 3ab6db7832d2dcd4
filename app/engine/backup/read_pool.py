"""Spreads reading over worker processes, and hands back the results in the order asked for.

File data never goes through a pipe. Each worker has a few slots of shared memory, fills them in
turn, and waits when the writer has not emptied the next one yet.
"""

import contextlib
import mmap
import os
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from borg.constants import CHUNK_MAX_EXP

from app.engine.backup.contents import DiskReadLock
from app.engine.backup.file_reader import CompressedChunk, FileReader, FolderToRead, ReadEvent
from app.engine.backup.small_files import SmallFiles
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.known_chunks import BYTES_TO_COMPRESS_FOR_ONE_ENTRY, KnownChunks
from app.engine.runtime.parent import ParentConnection
from app.engine.runtime.workers import Channel, PauseFlag, Worker

BATCH_BYTES = 4 << 20
BYTES_FOR_A_FILE = 8000
BATCHES_FOR_EACH_WORKER = 4
SLOTS = 4
SLOT_IS_FULL_AT = 3 << 20
SLOT_BYTES = SLOT_IS_FULL_AT + (1 << CHUNK_MAX_EXP) + 4096
# Keeps progress and checkpoints moving through data that shrinks to nothing.
_SLOT_STANDS_FOR_AT_MOST = 64 << 20

Chunk = tuple[bytes, int, bytes | memoryview]
"""Id, size and compressed bytes."""
Result = SmallFiles | Chunk | ReadEvent
"""Its bytes are valid until the next result is taken."""
_Order = tuple[FolderToRead, list[bytes], list[int]]


class _Lane:
    """One worker with its slots."""

    def __init__(
        self, parent: ParentConnection, pause_flag: PauseFlag, held: KnownChunks, turn: DiskReadLock
    ):
        self.memory = memoryview(mmap.mmap(-1, SLOTS * SLOT_BYTES))
        self.free_slots = os.eventfd(SLOTS, os.EFD_SEMAPHORE)
        self.bytes_waiting = 0
        self._pause_flag, self._held, self._turn = pause_flag, held, turn
        self.worker = Worker(parent, self._serve)

    def _serve(self, channel: Channel) -> None:
        key, compression, threads = channel.receive()
        reader = FileReader(key, compression, threads, self._held, self._turn)
        slot = 0
        while True:
            results = (result for order in channel.receive() for result in reader.read_all(*order))
            last = False
            while not last:
                os.eventfd_read(self.free_slots)
                try:
                    records, last = self._fill(slot * SLOT_BYTES, results)
                finally:
                    self._turn.give_back()
                channel.send((records, last))
                slot = (slot + 1) % SLOTS

    def _fill(
        self, start: int, results: Iterator[SmallFiles | CompressedChunk | ReadEvent]
    ) -> tuple[list[Any], bool]:
        """Each record is what a result is but for its bytes, and where those lie."""
        records: list[Any] = []
        at, bytes_read = start, 0
        for result in results:
            self._pause_flag.wait_or_stop()
            begin = at
            if type(result) is SmallFiles:
                at = self._copy(start, at, result.payloads)
                records.append((result.block, begin, at))
                bytes_read += sum(result.block.sizes)
            elif type(result) is CompressedChunk:
                at = self._copy(start, self._copy(start, at, result.header), result.body)
                records.append((result[:2], begin, at))
                bytes_read += result.size
            else:
                records.append((result, None, None))
            if at - start >= SLOT_IS_FULL_AT or bytes_read >= _SLOT_STANDS_FOR_AT_MOST:
                return records, False
        return records, True

    def _copy(self, slot_start: int, at: int, data: bytes | memoryview) -> int:
        end = at + len(data)
        if end > slot_start + SLOT_BYTES:
            raise ValueError("a chunk is larger than the chunker allows")
        self.memory[at:end] = data
        return end


class ReadPool(contextlib.AbstractContextManager["ReadPool"]):
    def __init__(self, parent: ParentConnection, workers: int):
        self.pause_flag = PauseFlag()
        self.held, turn = KnownChunks(), DiskReadLock()
        self._lanes = [_Lane(parent, self.pause_flag, self.held, turn) for _ in range(workers)]
        self.workers = [lane.worker for lane in self._lanes]
        self._batch: list[_Order] = []
        self._batch_bytes = 0
        self._in_flight: deque[tuple[_Lane, int]] = deque()
        self.is_full = False

    def __exit__(self, *_: object) -> None:
        for worker in self.workers:
            worker.close()

    def prepare(self, key: KeyCopy, compression: str, chunks: Any) -> None:
        """`chunks` is Borg's index of what the repository holds."""
        self._chunks = chunks
        self.held.make_room(len(chunks))
        self._bytes_until_hints = len(chunks) * BYTES_TO_COMPRESS_FOR_ONE_ENTRY
        for worker in self.workers:
            worker.send((key, compression, len(self.workers)))

    def ask(self, place: FolderToRead, names: list[bytes], sizes: list[int]) -> None:
        if self._bytes_until_hints > 0:
            self._bytes_until_hints -= sum(sizes)
            if self._bytes_until_hints <= 0:
                self.held.fill(self._chunks)
        start = 0
        for end, size in enumerate(sizes, 1):
            self._batch_bytes += size + BYTES_FOR_A_FILE
            if self._batch_bytes >= BATCH_BYTES:
                self._batch.append((place, names[start:end], sizes[start:end]))
                self._close_batch()
                start = end
        if start < len(names):
            self._batch.append((place, names[start:], sizes[start:]))

    def flush(self) -> None:
        if self._batch:
            self._close_batch()

    def results(self, while_waiting: Callable[[], None]) -> Iterator[Result]:
        """For the files asked for: several small ones, or one's chunks and how it ended."""
        while True:
            if not self._in_flight:
                self.flush()
            lane, size = self._in_flight[0]
            records, last = lane.worker.wait(while_waiting)
            if last:
                self._in_flight.popleft()
                lane.bytes_waiting -= size
                self._note_fullness()
            for head, start, end in records:
                if start is None:
                    yield head
                elif type(head) is tuple:
                    yield head[0], head[1], lane.memory[start:end]
                else:
                    yield SmallFiles(head, lane.memory[start:end])
            os.eventfd_write(lane.free_slots, 1)

    def _close_batch(self) -> None:
        lane = min(self._lanes, key=lambda lane: lane.bytes_waiting)
        lane.worker.send(self._batch)
        lane.bytes_waiting += self._batch_bytes
        self._in_flight.append((lane, self._batch_bytes))
        self._batch, self._batch_bytes = [], 0
        self._note_fullness()

    def _note_fullness(self) -> None:
        self.is_full = len(self._in_flight) >= BATCHES_FOR_EACH_WORKER * len(self._lanes)

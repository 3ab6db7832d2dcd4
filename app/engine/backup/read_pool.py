"""Spreads reading over worker processes, and hands back the results in the order asked for.

File data never goes through a pipe. Each worker has a few slots of shared memory, fills them in
turn, and waits when the main process has not emptied the next one yet. Each request brings the
counters that its chunks may be encrypted with.
"""

import itertools
import mmap
import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from app.engine.backup.collector import SLOT_BYTES, Collector
from app.engine.backup.file_reader import FileReader, FolderToRead
from app.engine.backup.results import Result
from app.engine.repository import nonce
from app.engine.repository.base import Repository
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.known_chunks import BYTES_TO_COMPRESS_FOR_ONE_ENTRY, KnownChunks
from app.engine.repository.sealer import Sealer
from app.engine.runtime.parent import ParentConnection
from app.engine.runtime.pool import Pool, PoolWorker

BATCH_BYTES = 4 << 20
BYTES_FOR_A_FILE = 8000
BATCHES_FOR_EACH_WORKER = 4
SLOTS = 4

Results = Iterator[tuple[Result, memoryview]]
"""Each with the slot that holds its chunks, which is valid only until the next is taken."""


class _Setup(NamedTuple):
    key: KeyCopy
    compression: str


class _Files(NamedTuple):
    folder: FolderToRead
    names: list[bytes]
    sizes: list[int]


class _Request(NamedTuple):
    files: list[_Files]
    counters: range


class _Slots:
    """One worker's shared memory. Each process has its own place in the cycle."""

    def __init__(self) -> None:
        self._cycle = itertools.cycle([memoryview(mmap.mmap(-1, SLOT_BYTES)) for _ in range(SLOTS)])
        self._free = os.eventfd(SLOTS, os.EFD_SEMAPHORE)

    def next_free(self) -> memoryview:
        os.eventfd_read(self._free)
        return next(self._cycle)

    def next_filled(self) -> memoryview:
        return next(self._cycle)

    def free_oldest(self) -> None:
        os.eventfd_write(self._free, 1)


class _DiskReadLock:
    """Keeps a spinning disk from seeking between workers. Each holds it for a few megabytes."""

    def __init__(self) -> None:
        self._token = os.eventfd(1, os.EFD_SEMAPHORE)
        self._is_mine = False

    def acquire(self) -> None:
        if not self._is_mine:
            os.eventfd_read(self._token)
            self._is_mine = True

    def release(self) -> None:
        if self._is_mine:
            self._is_mine = False
            os.eventfd_write(self._token, 1)


class ReadPool(Pool[_Setup, _Request, list[Result]]):
    def __init__(self, parent: ParentConnection, size: int):
        self.known_chunks, self._disk_lock = KnownChunks(), _DiskReadLock()
        self._slots = [_Slots() for _ in range(size)]
        self._batch: list[_Files] = []
        self._batch_bytes = 0
        super().__init__(parent, size, self._serve)

    def _serve(self, worker: PoolWorker[_Setup, _Request, list[Result]]) -> None:
        slots, go_on = self._slots[worker.number], worker.pause_flag.wait_or_stop

        def exchange(results: list[Result], is_last: bool) -> memoryview:
            self._disk_lock.release()
            worker.reply(results, is_last)
            go_on()
            return slots.next_free()

        sealer = Sealer(*worker.setup, self.known_chunks)
        collector = Collector(slots.next_free(), exchange)
        reader = FileReader(sealer, collector, len(self._slots), self._disk_lock.acquire, go_on)
        try:
            while True:
                request = worker.next_request()
                sealer.allow(request.counters)
                for files in request.files:
                    reader.read(*files)
                collector.send(is_last=True)
        finally:
            self._disk_lock.release()

    @property
    def is_full(self) -> bool:
        return len(self.pending) >= BATCHES_FOR_EACH_WORKER * len(self._slots)

    def prepare(self, repository: Repository, compression: str) -> None:
        """From now on, only the thread that owns the repository may ask for files."""
        self._key, self._chunks = repository.key, repository.cache.chunks
        self.known_chunks.make_room(len(self._chunks))
        self._bytes_until_hints = len(self._chunks) * BYTES_TO_COMPRESS_FOR_ONE_ENTRY
        self.start(_Setup(KeyCopy.for_sealing(self._key), compression))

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
            counters = nonce.reserve(self._key, self._batch_bytes)
            self.submit(_Request(self._batch, counters), self._batch_bytes)
            self._batch, self._batch_bytes = [], 0

    def results(self, while_waiting: Callable[[], None]) -> Results:
        while True:
            if not self.pending:
                self.flush()
            request, results = self.next_reply(while_waiting)
            slots = self._slots[request.worker]
            yield from zip(results, itertools.repeat(slots.next_filled()))
            slots.free_oldest()

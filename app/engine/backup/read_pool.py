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

from app.engine.backup.file_reader import Ending, FileReader, Piece, Place, Read
from app.engine.keys import KeyCopy
from app.engine.link import Link
from app.engine.workers import Brake, Mailbox, Worker

BATCH_FILES, BATCH_BYTES = 400, 4 << 20
BATCHES_FOR_EACH_WORKER = 4
SLOTS = 4
SLOT_IS_FULL_AT = 3 << 20
SLOT_BYTES = SLOT_IS_FULL_AT + (1 << CHUNK_MAX_EXP) + 4096
# Keeps progress and checkpoints moving through data that shrinks to nothing.
_SLOT_STANDS_FOR_AT_MOST = 64 << 20
_SECONDS_BETWEEN_TICKS = 0.2

Chunk = tuple[bytes, int, bytes | memoryview]
"""Id, size and compressed bytes, which are valid until the next result is taken."""


class _Lane:
    """One worker with its slots."""

    def __init__(self, link: Link, brake: Brake):
        self.memory = memoryview(mmap.mmap(-1, SLOTS * SLOT_BYTES))
        self.free_slots = os.eventfd(SLOTS, os.EFD_SEMAPHORE)
        self.bytes_waiting = 0
        self.worker = Worker(link, lambda mailbox: self._serve(mailbox, brake))

    def _serve(self, mailbox: Mailbox, brake: Brake) -> None:
        reader = FileReader(*mailbox.receive())
        slot = 0
        while True:
            results = _results(reader, mailbox.receive(), brake)
            last = False
            while not last:
                os.eventfd_read(self.free_slots)
                records, last = self._fill(slot * SLOT_BYTES, results)
                mailbox.send((records, last))
                slot = (slot + 1) % SLOTS

    def _fill(self, start: int, results: Iterator[Piece | Ending]) -> tuple[list[Any], bool]:
        records: list[Any] = []
        at, bytes_read = start, 0
        for result in results:
            # Plain tuples and lists pickle several times faster than named ones.
            if type(result) is Piece:
                if at - start + len(result[2]) + len(result[3]) > SLOT_BYTES:
                    raise ValueError("a chunk is larger than the chunker allows")
                middle = at + len(result[2])
                end = middle + len(result[3])
                self.memory[at:middle] = result[2]
                self.memory[middle:end] = result[3]
                records.append((result[0], result[1], at, end))
                at = end
                bytes_read += result[1]
                if at - start >= SLOT_IS_FULL_AT or bytes_read >= _SLOT_STANDS_FOR_AT_MOST:
                    return records, False
            else:
                records.append(list(result) if type(result) is Read else result)
        return records, True


def _results(
    reader: FileReader, batch: list[tuple[Place, bytes]], brake: Brake
) -> Iterator[Piece | Ending]:
    for place, name in batch:
        for result in reader.read(place, name):
            brake.obey()
            yield result


class ReadPool(contextlib.AbstractContextManager["ReadPool"]):
    def __init__(self, link: Link, workers: int):
        self.brake = Brake()
        self._lanes = [_Lane(link, self.brake) for _ in range(workers)]
        self._batch: list[tuple[Place, bytes]] = []
        self._batch_bytes = 0
        self._in_flight: deque[tuple[_Lane, int]] = deque()
        self.is_full = False

    def __exit__(self, *_: object) -> None:
        for lane in self._lanes:
            lane.worker.close()

    def prepare(self, key: KeyCopy, compression: str) -> None:
        for lane in self._lanes:
            lane.worker.send((key, compression, len(self._lanes)))

    def ask(self, place: Place, name: bytes, size: int) -> None:
        self._batch.append((place, name))
        self._batch_bytes += size + BATCH_BYTES // BATCH_FILES
        if self._batch_bytes >= BATCH_BYTES or len(self._batch) >= BATCH_FILES:
            self.flush()

    def flush(self) -> None:
        if self._batch:
            lane = min(self._lanes, key=lambda lane: lane.bytes_waiting)
            lane.worker.send(self._batch)
            lane.bytes_waiting += self._batch_bytes
            self._in_flight.append((lane, self._batch_bytes))
            self._batch, self._batch_bytes = [], 0
            self.is_full = len(self._in_flight) >= BATCHES_FOR_EACH_WORKER * len(self._lanes)

    def results(self, while_waiting: Callable[[], None]) -> Iterator[Chunk | Ending]:
        """For each file asked for, its chunks and then how its reading ended."""
        while True:
            if not self._in_flight:
                self.flush()
            lane, size = self._in_flight[0]
            while not lane.worker.connection.poll(_SECONDS_BETWEEN_TICKS):
                while_waiting()
            records, last = lane.worker.receive()
            if last:
                self._in_flight.popleft()
                lane.bytes_waiting -= size
                self.is_full = False
            for record in records:
                if type(record) is tuple:
                    yield record[0], record[1], lane.memory[record[2] : record[3]]
                else:
                    yield Read(*record) if type(record) is list else record
            os.eventfd_write(lane.free_slots, 1)

"""Spreads the writing of restored files over worker processes."""

import contextlib
import os
import queue
import time
from collections import deque
from collections.abc import Callable, Iterator
from multiprocessing.connection import wait

from app.engine.link import Link
from app.engine.meter import SECONDS_BETWEEN_REPORTS, Meter
from app.engine.remote.fetcher import BYTES_UNDER_WAY
from app.engine.restore.chunks import ChunkSource
from app.engine.restore.file_writer import FileWriter, Order, Written
from app.engine.restore.temporary import remove_leftovers
from app.engine.workers import Brake, Mailbox, Worker
from app.errors import HaypileError, Problem, Reason
from app.model.paths import split

BATCH_WORK = 8 << 20
WORK_FOR_A_FILE = 25_000
BATCHES_FOR_EACH_WORKER = 2
MOST_BATCHES_FROM_A_SERVER = 40

Receipt = Callable[[Order, Written], None]


def _serve(mailbox: Mailbox, brake: Brake) -> None:
    """Sends numbers of bytes while a batch takes long, and then a result for each order."""
    unreported, next_report = 0, 0.0

    def on_bytes(size: int) -> None:
        nonlocal unreported, next_report
        brake.obey()
        unreported += size
        if time.monotonic() > next_report:
            mailbox.send(unreported)
            unreported, next_report = 0, time.monotonic() + SECONDS_BETWEEN_REPORTS

    source, threads = mailbox.receive()
    os.umask(0)  # Each file is made with the very mode that is meant.
    writer = FileWriter(source, threads, on_bytes)
    batches = _expecting(mailbox, writer) if source.fetcher else _as_they_come(mailbox)
    failure = None
    for batch in batches:
        unreported, next_report = 0, time.monotonic() + SECONDS_BETWEEN_REPORTS
        results: list[Written | None] = []
        try:
            for order in batch:
                brake.obey()
                if failure:
                    break
                written = writer.restore(order)
                results.append(None if written == (order.target, True, (), False) else written)
        except HaypileError as error:  # Either way, report what was done.
            if error.reason is not Reason.STOPPED:
                mailbox.send(error.problem)
                failure = error
        mailbox.send(results)


def _as_they_come(mailbox: Mailbox) -> Iterator[list[Order]]:
    while True:
        yield [Order(*plain) for plain in mailbox.receive()]


def _expecting(mailbox: Mailbox, writer: FileWriter) -> Iterator[list[Order]]:
    """Takes in every batch that waits, so that the server is asked for them all at once."""
    ahead: deque[list[Order]] = deque()
    while True:
        with contextlib.suppress(queue.Empty):
            while True:
                batch = mailbox.receive(block=not ahead)
                ahead.append([writer.expect(Order(*plain)) for plain in batch])
        yield ahead.popleft()


class _Batch:
    def __init__(self) -> None:
        self.orders: list[tuple[Order, int, Receipt]] = []
        self.work = self.size = self.reported = 0


class WritePool(contextlib.AbstractContextManager["WritePool"]):
    def __init__(self, link: Link, workers: int, meter: Meter, tick: Callable[[], None]):
        self.brake = Brake()
        self._meter = meter
        self._tick = tick
        self._waiting: dict[Worker, deque[_Batch]] = {
            Worker(link, lambda mailbox: _serve(mailbox, self.brake)): deque()
            for _ in range(workers)
        }
        self._batch = _Batch()
        self._abandoned: list[Order] = []
        self._is_remote = False

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._waiting:
            self._waiting.popitem()[0].close()
        for folder in {split(order.target)[0] for order in self._abandoned}:
            remove_leftovers(folder)
        self._abandoned.clear()

    def prepare(self, source: ChunkSource) -> None:
        self._is_remote = source.fetcher is not None
        for worker in self._waiting:
            worker.send((source, len(self._waiting)))

    def ask(self, order: Order, size: int, receipt: Receipt) -> None:
        self._batch.orders.append((order, size, receipt))
        self._batch.size += size
        self._batch.work += size + WORK_FOR_A_FILE
        if self._batch.work >= BATCH_WORK:
            self._send()

    def finish(self) -> None:
        self._send()
        while any(self._waiting.values()):
            self._collect()
            self._tick()

    def stop(self) -> None:
        """Lets the workers remove their temporary files, and takes in what they had done."""
        self.brake.stop()
        while any(self._waiting.values()):
            with contextlib.suppress(HaypileError):
                self._collect()

    def _send(self) -> None:
        while not (free := [w for w, batches in self._waiting.items() if self._fits(batches)]):
            self._collect()
            self._tick()
        worker = min(
            free,
            key=lambda w: (len(self._waiting[w]), sum(b.work for b in self._waiting[w])),
        )
        worker.send([tuple(order) for order, _, _ in self._batch.orders])
        self._waiting[worker].append(self._batch)
        self._batch = _Batch()

    def _fits(self, batches: deque[_Batch]) -> bool:
        """From a server, what is asked for ahead is measured in bytes, however small the files."""
        return len(batches) < BATCHES_FOR_EACH_WORKER or (
            self._is_remote
            and len(batches) < MOST_BATCHES_FROM_A_SERVER
            and sum(batch.size for batch in batches) < BYTES_UNDER_WAY
        )

    def _collect(self) -> None:
        busy = {worker.connection: worker for worker, batches in self._waiting.items() if batches}
        ready = wait(list(busy), SECONDS_BETWEEN_REPORTS)
        for worker in (worker for connection, worker in busy.items() if connection in ready):
            batches = self._waiting[worker]
            try:
                message = worker.receive()
            except HaypileError:
                self._abandoned += (order for batch in batches for order, _, _ in batch.orders)
                batches.clear()
                raise
            if isinstance(message, Problem):
                raise HaypileError.of(message)
            if isinstance(message, int):
                batches[0].reported += message
                self._advance(message, 0, batches[0].orders[-1][0])
                continue
            batch = batches.popleft()
            done = batch.orders[: len(message)]
            for (order, _, receipt), written in zip(done, message, strict=True):
                receipt(order, written or Written(order.target, True))
            if done:
                self._advance(
                    sum(size for _, size, _ in done) - batch.reported, len(done), done[-1][0]
                )

    def _advance(self, size: int, files: int, order: Order) -> None:
        self._meter.bytes += size
        self._meter.files += files
        self._meter.work += size + files * WORK_FOR_A_FILE
        self._meter.path = order.target

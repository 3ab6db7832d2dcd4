"""Spreads the writing of restored files over worker processes."""

import contextlib
import time
from collections import deque
from collections.abc import Callable
from multiprocessing.connection import wait

from app.engine.link import Link
from app.engine.meter import SECONDS_BETWEEN_REPORTS, Meter
from app.engine.restore.chunks import ChunkSource
from app.engine.restore.file_writer import FileWriter, Order, Written
from app.engine.restore.temporary import remove_leftovers
from app.engine.workers import Brake, Mailbox, Worker
from app.errors import HaypileError
from app.model.paths import split

BATCH_WORK = 8 << 20
WORK_FOR_A_FILE = 25_000
BATCHES_FOR_EACH_WORKER = 2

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
    writer = FileWriter(source, threads, on_bytes)
    while True:
        batch = mailbox.receive()
        unreported, next_report = 0, time.monotonic() + SECONDS_BETWEEN_REPORTS
        results: list[Written | None] = []
        with contextlib.suppress(HaypileError):  # Stopped: report what was done.
            for plain in batch:
                brake.obey()
                written = writer.restore(Order(*plain))
                results.append(None if written == (plain[2], True, (), False) else written)
        mailbox.send(results)


class _Batch:
    def __init__(self) -> None:
        self.orders: list[tuple[Order, int, Receipt]] = []
        self.work = self.reported = 0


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

    def __exit__(self, *_: object) -> None:
        for worker in self._waiting:
            worker.close()
        for folder in {split(order.target)[0] for order in self._abandoned}:
            remove_leftovers(folder)

    def prepare(self, source: ChunkSource) -> None:
        for worker in self._waiting:
            worker.send((source, len(self._waiting)))

    def ask(self, order: Order, size: int, receipt: Receipt) -> None:
        self._batch.orders.append((order, size, receipt))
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
        while min(map(len, self._waiting.values())) >= BATCHES_FOR_EACH_WORKER:
            self._collect()
            self._tick()
        worker = min(
            self._waiting,
            key=lambda w: (len(self._waiting[w]), sum(b.work for b in self._waiting[w])),
        )
        worker.send([tuple(order) for order, _, _ in self._batch.orders])
        self._waiting[worker].append(self._batch)
        self._batch = _Batch()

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

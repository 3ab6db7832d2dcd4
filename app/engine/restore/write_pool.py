"""Spreads the writing of restored files over worker processes."""

import contextlib
import os
import queue
import time
from collections import deque
from collections.abc import Callable, Iterator
from multiprocessing.connection import wait

from app.domain.errors import HaypileError, Problem, Reason
from app.domain.paths import split
from app.engine.repository.fetcher import BYTES_UNDER_WAY
from app.engine.restore.file_writer import (
    FileWriter,
    PlainWriteRequest,
    WriteRequest,
    WriteResult,
    WriterSetup,
)
from app.engine.restore.log import RestoreLog
from app.engine.restore.new_files import FILES_AT_ONCE, NewFiles
from app.engine.restore.temporary import remove_leftovers
from app.engine.runtime.meter import SECONDS_BETWEEN_REPORTS, ProgressMeter
from app.engine.runtime.parent import ParentConnection
from app.engine.runtime.workers import Channel, PauseFlag, Worker

BATCH_WORK = 8 << 20
WORK_FOR_A_FILE = 25_000
BATCHES_FOR_EACH_WORKER = 2
MOST_BATCHES_FROM_A_SERVER = 40

Receipt = Callable[[WriteResult], None]


def _serve(channel: Channel, pause_flag: PauseFlag) -> None:
    """Sends numbers of bytes while a batch takes long, and then a result for each order:
    None for a file that was written under its name with nothing to remark."""
    unreported, next_report = 0, 0.0

    def on_bytes(size: int) -> None:
        nonlocal unreported, next_report
        pause_flag.wait_or_stop()
        unreported += size
        if time.monotonic() > next_report:
            channel.send(unreported)
            unreported, next_report = 0, time.monotonic() + SECONDS_BETWEEN_REPORTS

    means, threads = channel.receive()
    os.umask(0)  # Each file is made with the very mode that is meant.
    writer = FileWriter(means, threads, on_bytes)
    new_files = NewFiles(writer.chunks)
    batches = _expecting(channel, writer) if means.source.fetcher else iter(channel.receive, None)
    failure = None
    for batch in batches:
        unreported, next_report = 0, time.monotonic() + SECONDS_BETWEEN_REPORTS
        results: list[WriteResult | None] = []
        try:
            while not failure and (at := len(results)) < len(batch):
                pause_flag.wait_or_stop()
                if done := new_files.write(batch[at : at + FILES_AT_ONCE]):
                    results += [None] * done
                else:
                    written = writer.restore(order := WriteRequest(*batch[at]))
                    results.append(None if written == WriteResult(order.target, True) else written)
        except HaypileError as error:  # Either way, report what was done.
            if error.reason is not Reason.STOPPED:
                channel.send(error.problem)
                failure = error
        channel.send(results)


def _expecting(channel: Channel, writer: FileWriter) -> Iterator[list[WriteRequest]]:
    """Takes in every batch that waits, so that the server is asked for them all at once."""
    ahead: deque[list[WriteRequest]] = deque()
    while True:
        with contextlib.suppress(queue.Empty):
            while True:
                batch = channel.receive(block=not ahead)
                ahead.append([writer.expect(WriteRequest(*plain)) for plain in batch])
        yield ahead.popleft()


class _Batch:
    def __init__(self) -> None:
        self.orders: list[PlainWriteRequest] = []
        self.sizes: list[int] = []
        self.receipts: dict[int, Receipt] = {}
        self.work = self.size = self.reported = 0


class WritePool(contextlib.AbstractContextManager["WritePool"]):
    def __init__(
        self,
        parent: ParentConnection,
        workers: int,
        meter: ProgressMeter,
        log: RestoreLog,
        tick: Callable[[], None],
    ):
        self.pause_flag = PauseFlag()
        self._meter, self._log = meter, log
        self._tick = tick
        self._waiting: dict[Worker, deque[_Batch]] = {
            Worker(parent, lambda channel: _serve(channel, self.pause_flag)): deque()
            for _ in range(workers)
        }
        self._batch = _Batch()
        self._abandoned: list[bytes] = []
        self._is_remote = False

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._waiting:
            self._waiting.popitem()[0].close()
        for folder in {split(target)[0] for target in self._abandoned}:
            remove_leftovers(folder)
        self._abandoned.clear()

    def prepare(self, means: WriterSetup) -> None:
        self._is_remote = means.source.fetcher is not None
        for worker in self._waiting:
            worker.send((means, len(self._waiting)))

    def ask(self, order: PlainWriteRequest, size: int, receipt: Receipt | None = None) -> None:
        """The ledger hears how it went, and so does `receipt`."""
        batch = self._batch
        if receipt:
            batch.receipts[len(batch.orders)] = receipt
        batch.orders.append(order)
        batch.sizes.append(size)
        batch.work += size + WORK_FOR_A_FILE
        if batch.work >= BATCH_WORK:
            self._send()

    def finish(self) -> None:
        self._send()
        while any(self._waiting.values()):
            self._collect()
            self._tick()

    def stop(self) -> None:
        """Lets the workers remove their temporary files, and takes in what they had done."""
        self.pause_flag.stop()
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
        worker.send(self._batch.orders)
        self._batch.size = sum(self._batch.sizes)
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
                self._abandoned += (order[2] for batch in batches for order in batch.orders)
                batches.clear()
                raise
            if isinstance(message, Problem):
                raise HaypileError.of(message)
            if isinstance(message, int):
                batches[0].reported += message
                self._advance(message, 0, batches[0].orders[-1][2])
            else:
                self._take_in(batches.popleft(), message)

    def _take_in(self, batch: _Batch, results: list[WriteResult | None]) -> None:
        targets = [order[2] for order in batch.orders[: len(results)]]
        self._log.count([t for t, written in zip(targets, results, strict=True) if not written])
        for at, written in enumerate(results):
            if written:
                self._log.receive(targets[at], written)
            if at in batch.receipts:
                batch.receipts[at](written or WriteResult(targets[at], True))
        if targets:
            size = sum(batch.sizes[: len(targets)]) - batch.reported
            self._advance(size, len(targets), targets[-1])

    def _advance(self, size: int, files: int, path: bytes) -> None:
        self._meter.bytes += size
        self._meter.files += files
        self._meter.work += size + files * WORK_FOR_A_FILE
        self._meter.path = path

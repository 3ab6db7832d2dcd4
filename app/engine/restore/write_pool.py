"""Spreads the writing of restored files over worker processes."""

import contextlib
import os
import queue
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from app.domain.errors import HaypileError, Problem, Reason
from app.domain.paths import prefix_of
from app.engine.restore.file_writer import (
    FileWriter,
    PlainWriteRequest,
    Requests,
    WriterSetup,
)
from app.engine.restore.log import RestoreLog
from app.engine.restore.results import WriteResult
from app.engine.restore.temporary import remove_leftovers
from app.engine.runtime.meter import SECONDS_BETWEEN_REPORTS, ProgressMeter
from app.engine.runtime.parent import ParentConnection
from app.engine.runtime.pool import Pending, Pool, PoolWorker

BATCH_WORK = 8 << 20
WORK_FOR_A_FILE = 25_000
BATCHES_FOR_EACH_WORKER = 2
BYTES_AHEAD_FOR_A_BATCH = 400 << 10

Callback = Callable[[WriteResult], None]


class _Reply(NamedTuple):
    results: list[WriteResult | None] | None
    """None in a progress reply. A result is None for a file that was written without notes."""
    bytes_written: int = 0
    problem: Problem | None = None


_Worker = PoolWorker[WriterSetup, Requests, _Reply]


def _serve(threads: int, worker: _Worker) -> None:
    unreported, next_report = 0, 0.0

    def on_bytes(size: int) -> None:
        nonlocal unreported, next_report
        worker.pause_flag.wait_or_stop()
        unreported += size
        if time.monotonic() > next_report:
            worker.reply(_Reply(None, unreported), is_last=False)
            unreported, next_report = 0, time.monotonic() + SECONDS_BETWEEN_REPORTS

    os.umask(0)  # Or few files would be created with their final permissions.
    writer = FileWriter(worker.setup, threads, on_bytes)
    fetches_ahead = bool(writer.chunks.source.bytes_ahead)
    problem = None
    for batch in _expecting(worker, writer) if fetches_ahead else iter(worker.next_request, None):
        unreported, next_report = 0, time.monotonic() + SECONDS_BETWEEN_REPORTS
        results: list[WriteResult | None] = []
        try:
            if not problem:
                writer.restore(batch, results)
        except HaypileError as error:  # Stopped or failed, report what was done.
            if error.reason is not Reason.STOPPED:
                problem = error.problem
        worker.reply(_Reply(results, problem=problem))


def _expected(writer: FileWriter, batch: Requests) -> Requests:
    return [(folder, [writer.expect(folder, each) for each in its]) for folder, its in batch]


def _expecting(worker: _Worker, writer: FileWriter) -> Iterator[Requests]:
    """Takes all queued batches, so that their chunks are requested from the server at once."""
    ahead: deque[Requests] = deque()
    while True:
        with contextlib.suppress(queue.Empty):
            while True:
                ahead.append(_expected(writer, worker.next_request(block=not ahead)))
        yield ahead.popleft()


class _Batch:
    def __init__(self) -> None:
        self.requests: Requests = []
        self.sizes: list[int] = []
        self.callbacks: dict[int, Callback] = {}
        self.work = self.size = self.reported = 0

    def targets(self) -> list[bytes]:
        prefixed = ((prefix_of(folder), requests) for folder, requests in self.requests)
        return [prefix + request[0] for prefix, requests in prefixed for request in requests]


class WritePool(Pool[WriterSetup, Requests, _Reply]):
    def __init__(
        self,
        parent: ParentConnection,
        workers: int,
        threads: int,
        meter: ProgressMeter,
        log: RestoreLog,
        tick: Callable[[], None],
    ):
        super().__init__(parent, workers, partial(_serve, threads))
        self._meter, self._log, self._tick = meter, log, tick
        self._batch = _Batch()
        self._sent: dict[Pending[Requests], _Batch] = {}
        self._bytes_ahead = self._bytes_in_a_run = 0
        self._last_worker = self._run_length = 0
        self._instead: FileWriter | None = None

    def close(self) -> None:
        super().close()
        for folder in {folder for batch in self._sent.values() for folder, _ in batch.requests}:
            remove_leftovers(folder)
        self._sent.clear()

    def start(self, setup: WriterSetup) -> None:
        self._bytes_ahead = setup.chunks.source.bytes_ahead
        self._bytes_in_a_run = setup.chunks.source.bytes_in_a_run
        super().start(setup)

    def start_without_workers(self, writer: FileWriter) -> None:
        """Instead of `start`. The main process then writes each batch itself."""
        self._instead = writer

    def ask(
        self, folder: bytes, request: PlainWriteRequest, size: int, callback: Callback | None = None
    ) -> None:
        """Queues a file. Its result goes to the log, and to `callback`."""
        batch = self._batch
        if callback:
            batch.callbacks[len(batch.sizes)] = callback
        if not batch.requests or batch.requests[-1][0] != folder:
            batch.requests.append((folder, []))
        batch.requests[-1][1].append(request)
        batch.sizes.append(size)
        batch.work += size + WORK_FOR_A_FILE
        if batch.work >= BATCH_WORK:
            self._send()

    def finish(self) -> None:
        self._send()
        while self.pending:
            self._collect()
            self._tick()

    def stop(self) -> None:
        """Lets the workers remove their temporary files, and collects what they had finished."""
        self.pause_flag.stop()
        while self.pending:
            with contextlib.suppress(HaypileError):
                self._collect()

    def _send(self) -> None:
        if writer := self._instead:
            batch, self._batch = self._batch, _Batch()
            results: list[WriteResult | None] = []
            try:
                writer.restore(_expected(writer, batch.requests), results)
            finally:
                self._take_in(batch, results)
            return
        worker = self._next_worker()
        batch, self._batch = self._batch, _Batch()
        batch.size = sum(batch.sizes)
        self._sent[self.submit(batch.requests, batch.work, worker)] = batch

    def _next_worker(self) -> int:
        """Waits for one with room. Where neighbours are fetched together, each gets a long run."""
        is_in_run = 0 < self._run_length < self._bytes_in_a_run
        candidates = [self._last_worker] if is_in_run else range(len(self.workers))
        while not (free := list(filter(self._has_room, candidates))):
            self._collect()
            self._tick()
        self._last_worker = min(free, key=lambda it: (len(self.pending_at(it)), self.load_of(it)))
        length = max(sum(self._batch.sizes), BYTES_AHEAD_FOR_A_BATCH)
        self._run_length = length + (self._run_length if is_in_run else 0)
        return self._last_worker

    def _has_room(self, worker: int) -> bool:
        """From afar, more batches are allowed, up to a limit in bytes, to hide latency."""
        batches = [self._sent[each] for each in self.pending_at(worker)]
        return len(batches) < BATCHES_FOR_EACH_WORKER or (
            len(batches) < self._bytes_ahead // BYTES_AHEAD_FOR_A_BATCH
            and sum(batch.size for batch in batches) < self._bytes_ahead
        )

    def _collect(self) -> None:
        for pending, reply in self.ready_replies(SECONDS_BETWEEN_REPORTS):
            if reply.results is None:
                self._sent[pending].reported += reply.bytes_written
                self._advance(reply.bytes_written, 0, self._sent[pending].targets()[-1])
            else:
                self._take_in(self._sent.pop(pending), reply.results)
            if reply.problem:
                raise HaypileError.of(reply.problem)

    def _take_in(self, batch: _Batch, results: list[WriteResult | None]) -> None:
        targets = batch.targets()[: len(results)]
        self._log.count([t for t, written in zip(targets, results, strict=True) if not written])
        for at, written in enumerate(results):
            if written:
                self._log.receive(targets[at], written)
            if at in batch.callbacks:
                batch.callbacks[at](written or WriteResult(targets[at], True))
        if targets:
            size = sum(batch.sizes[: len(targets)]) - batch.reported
            self._advance(size, len(targets), targets[-1])

    def _advance(self, size: int, files: int, path: bytes) -> None:
        self._meter.bytes += size
        self._meter.files += files
        self._meter.work += size + files * WORK_FOR_A_FILE
        self._meter.path = path

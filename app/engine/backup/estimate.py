"""Counts what a backup has to read, in a process of its own, to give its progress a total."""

import contextlib
import time

from app.borg.tasks import BackUp
from app.engine.backup import planner
from app.engine.link import Link
from app.engine.meter import Meter
from app.engine.source.walk import Walk
from app.engine.workers import Mailbox, Worker
from app.errors import HaypileError

WORK_TO_READ_A_FILE = 20_000
WORK_TO_KEEP_A_FILE = 2_000
# A backup with little to read is over soon, needs no total, and is spared a second walk.
_COUNT_AFTER_BYTES, _COUNT_AFTER_SECONDS = 8 << 20, 5


class Estimate(contextlib.AbstractContextManager["Estimate"]):
    def __init__(self, task: BackUp, link: Link):
        is_wanted = task.options.shows_progress
        self._worker = Worker(link, lambda mailbox: _count(task, mailbox)) if is_wanted else None
        self._begun = time.monotonic()
        self._counting = self._counted = False

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None

    def pass_on(self, meter: Meter) -> None:
        if not self._worker:
            return
        with contextlib.suppress(HaypileError):  # A backup does without its total.
            if not self._counting:
                is_slow = time.monotonic() - self._begun > _COUNT_AFTER_SECONDS
                if is_slow or meter.bytes > _COUNT_AFTER_BYTES:
                    self._counting = True
                    self._worker.send(None)
            elif not self._counted and self._worker.connection.poll():
                self._counted = True
                meter.total_bytes, meter.total_work = self._worker.receive()


class _CountingPlanner(planner.Planner):
    def _item(self, *_: object, **__: object) -> bytes:
        return b"not needed"


def _count(task: BackUp, mailbox: Mailbox) -> None:
    mailbox.receive()
    size = work = 0
    for step in _CountingPlanner(task, Walk(task.scope)).steps():
        if step[0] == planner.READ:
            size += sum(step[2])
            work += len(step[2]) * WORK_TO_READ_A_FILE
        else:
            work += planner.files_in(step) * WORK_TO_KEEP_A_FILE
    mailbox.send((size, size + work))

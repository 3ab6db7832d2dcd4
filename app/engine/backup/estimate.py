"""Counts what a backup has to read, in a worker, to give the progress bar its total."""

import contextlib
import time

from app.domain.errors import HaypileError
from app.engine.backup import planner
from app.engine.backup.steps import Read, files_kept_by
from app.engine.runtime.meter import ProgressMeter
from app.engine.runtime.parent import ParentConnection
from app.engine.runtime.workers import Channel, Worker
from app.engine.source.walk import Walk
from app.jobs.tasks import BackUp

WORK_TO_READ_A_FILE = 20_000
WORK_TO_KEEP_A_FILE = 2_000
# The count starts late: a small backup is over soon, and needs neither a total nor a second walk.
_COUNT_AFTER_BYTES, _COUNT_AFTER_SECONDS = 8 << 20, 5


class Estimate(contextlib.AbstractContextManager["Estimate"]):
    def __init__(self, task: BackUp, parent: ParentConnection):
        is_wanted = task.options.shows_progress
        self._worker = Worker(parent, lambda channel: _count(task, channel)) if is_wanted else None
        self._begun = time.monotonic()
        self._counting = self._counted = False
        self.last_backup: str | None = None
        """The one whose unchanged folders are repeated. They count as no work."""

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None

    def update(self, meter: ProgressMeter) -> None:
        if not self._worker:
            return
        with contextlib.suppress(HaypileError):  # The backup can do without a total.
            if not self._counting:
                is_slow = time.monotonic() - self._begun > _COUNT_AFTER_SECONDS
                if is_slow or meter.bytes > _COUNT_AFTER_BYTES:
                    self._counting = True
                    self._worker.send(self.last_backup)
            elif not self._counted and self._worker.connection.poll():
                self._counted = True
                meter.total_bytes, meter.total_work = self._worker.receive()


def _count(task: BackUp, channel: Channel) -> None:
    last_backup, size, work = channel.receive(), 0, 0
    counting = planner.Planner(task, Walk(task.scope), only_counts=True)
    counting.unchanged.rely_on(last_backup)
    for step in counting.steps():
        if isinstance(step, Read):
            size += sum(step.sizes)
            work += len(step.sizes) * WORK_TO_READ_A_FILE
        else:
            work += files_kept_by(step) * WORK_TO_KEEP_A_FILE
    channel.send((size, size + work))

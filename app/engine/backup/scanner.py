"""Runs the walk and the planner in a worker, a little ahead of the main process."""

import contextlib
import mmap
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from app.engine.backup.planner import Planner
from app.engine.backup.steps import EnterFolder, Read, Ready, Step, Unchanged
from app.engine.backup.unchanged_folders import Findings
from app.engine.runtime.parent import ParentConnection
from app.engine.runtime.workers import Channel, Worker
from app.engine.source.walk import Walk
from app.jobs.tasks import BackUp

# Not too far ahead: the older a listing is, the more of its files are gone when they are read.
_MESSAGES_AHEAD = 12
_WEIGHT_OF_A_MESSAGE, _WEIGHT_OF_A_FILE, _WEIGHT_OF_A_FOLDER = 8 << 20, 4096, 16384
_BYTES_FOR_A_FILE = 300
_SECONDS_BETWEEN_MESSAGES = 0.2
_LOOK_AGAIN = "look again"


class _Steps(NamedTuple):
    """Steps as plain tuples, which are pickled several times as fast."""

    kinds: list[Any]
    fields: list[tuple[Any, ...]]

    @classmethod
    def of(cls, steps: list[Step]) -> "_Steps":
        return cls(list(map(type, steps)), list(map(tuple, steps)))

    def unpack(self) -> Iterator[Step]:
        return map(tuple.__new__, self.kinds, self.fields)


class Scanner(contextlib.AbstractContextManager["Scanner"]):
    findings: Findings
    """Set after the last step."""

    def __init__(self, task: BackUp, parent: ParentConnection):
        self.walk = Walk(task.scope)
        """The main process's copy. It gets the worker's notes after the last step."""
        self._compared = memoryview(mmap.mmap(-1, 8)).cast("Q")
        self.worker = Worker(parent, partial(_scan, task, self.walk, self._add_compared))

    def __exit__(self, *_: object) -> None:
        self.worker.close()

    @property
    def files_compared(self) -> int:
        """Unchanged ones so far. Their steps come only once a whole tree is known to be so."""
        return self._compared[0]

    def _add_compared(self, files: int) -> None:
        self._compared[0] += files

    def rely_on(self, backup_id: str | None) -> None:
        """Names the backup whose unchanged folders may be repeated. Call before `steps`."""
        self.worker.send(backup_id)

    def steps(self, while_waiting: Callable[[], None]) -> Iterator[Step]:
        while isinstance(message := self.worker.wait(while_waiting), _Steps):
            self.worker.send(None)
            yield from message.unpack()
        result, self.findings = message
        self.walk.adopt(result)

    def moved(self, while_waiting: Callable[[], None]) -> list[bytes]:
        """Call after the last read. Returns the paths that were missed because they moved."""
        moved: list[bytes] = self.worker.wait(while_waiting)
        if self.walk.has_lost_something and not moved:  # Perhaps after the scanner's last look.
            self.worker.send(_LOOK_AGAIN)
            moved = self.worker.wait(while_waiting)
        return moved


def _scan(task: BackUp, walk: Walk, on_compared: Callable[[int], None], channel: Channel) -> None:
    steps: list[Step] = []
    weight, unanswered, due = 0, 0, time.monotonic() + _SECONDS_BETWEEN_MESSAGES
    planned = Planner(task, walk, on_compared)
    planned.unchanged.rely_on(channel.receive())
    for step in planned.steps():
        steps.append(step)
        weight += _weight(step)
        if weight >= _WEIGHT_OF_A_MESSAGE or time.monotonic() > due:
            channel.send(_Steps.of(steps))
            if (unanswered := unanswered + 1) >= _MESSAGES_AHEAD:
                channel.receive()
                unanswered -= 1
            steps, weight, due = [], 0, time.monotonic() + _SECONDS_BETWEEN_MESSAGES
    channel.send(_Steps.of(steps))
    result = tuple(each.copy() for each in walk.result)  # Another thread pickles them later.
    channel.send((result, planned.unchanged.findings()))
    while True:
        channel.send(planned.moved())
        while channel.receive() != _LOOK_AGAIN:
            pass


def _weight(step: Step) -> int:
    if isinstance(step, Unchanged):
        return len(step.stored) * _WEIGHT_OF_A_FILE // _BYTES_FOR_A_FILE
    if isinstance(step, Read):
        return sum(step.sizes) + len(step.sizes) * _WEIGHT_OF_A_FILE
    if isinstance(step, Ready):
        return (len(step.block.names) + len(step.block.chunk_ids) // 8) * _WEIGHT_OF_A_FILE
    return _WEIGHT_OF_A_FOLDER if isinstance(step, EnterFolder) else _WEIGHT_OF_A_FILE

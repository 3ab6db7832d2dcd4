"""Workers that all do the same job: reading files, writing them, or checking segments.

Each gets one setup message, and then requests, which it answers in order. A request that takes
long, or gives much, may have several replies.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import wait
from typing import Generic, Self, TypeVar

from app.domain.errors import HaypileError
from app.engine.runtime.parent import ParentConnection
from app.engine.runtime.workers import Channel, PauseFlag, Worker

Setup = TypeVar("Setup")
Request = TypeVar("Request")
Reply = TypeVar("Reply")


class PoolWorker(Generic[Setup, Request, Reply]):
    """The pool as one worker sees it."""

    def __init__(self, number: int, pause_flag: PauseFlag, channel: Channel):
        self.number, self.pause_flag, self._channel = number, pause_flag, channel
        self.setup: Setup = channel.receive()

    def next_request(self, block: bool = True) -> Request:
        """Without `block`, it raises queue.Empty if there is none."""
        request: Request = self._channel.receive(block)
        return request

    def reply(self, reply: Reply, is_last: bool = True) -> None:
        self._channel.send((reply, is_last))


@dataclass(eq=False)
class Pending(Generic[Request]):
    """A request whose last reply has not come."""

    request: Request
    worker: int
    weight: int


class Pool(Generic[Setup, Request, Reply]):
    def __init__(
        self,
        parent: ParentConnection,
        size: int,
        serve: Callable[[PoolWorker[Setup, Request, Reply]], None],
    ):
        def main(number: int, channel: Channel) -> None:
            serve(PoolWorker(number, self.pause_flag, channel))

        self.pause_flag = PauseFlag()
        self.workers = [Worker(parent, partial(main, number)) for number in range(size)]
        self.pending: deque[Pending[Request]] = deque()
        """The requests that are not fully answered, oldest first."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self.workers:
            self.workers.pop().close()

    def start(self, setup: Setup) -> None:
        for worker in self.workers:
            worker.send(setup)

    def pending_at(self, worker: int) -> list[Pending[Request]]:
        return [each for each in self.pending if each.worker == worker]

    def load_of(self, worker: int) -> int:
        return sum(each.weight for each in self.pending_at(worker))

    def submit(self, request: Request, weight: int = 1, to: int | None = None) -> Pending[Request]:
        """Sends the request to the least loaded worker, unless `to` names one."""
        number = min(range(len(self.workers)), key=self.load_of) if to is None else to
        self.workers[number].send(request)
        self.pending.append(Pending(request, number, weight))
        return self.pending[-1]

    def next_reply(self, while_waiting: Callable[[], None]) -> tuple[Pending[Request], Reply]:
        """Waits for the next reply to the oldest request."""
        oldest = self.pending[0]
        reply, is_last = self.workers[oldest.worker].wait(while_waiting)
        if is_last:
            self.pending.popleft()
        return oldest, reply

    def ready_replies(self, seconds: float) -> Iterator[tuple[Pending[Request], Reply]]:
        """Yields the replies that any workers have ready within that time."""
        oldest = {self.workers[each.worker].connection: each for each in reversed(self.pending)}
        ready = wait(list(oldest), seconds)
        for pending in (each for connection, each in oldest.items() if connection in ready):
            try:
                reply, is_last = self.workers[pending.worker].receive()
            except HaypileError:  # That worker will answer nothing more.
                self.pending = deque(p for p in self.pending if p.worker != pending.worker)
                raise
            if is_last:
                self.pending.remove(pending)
            yield pending, reply

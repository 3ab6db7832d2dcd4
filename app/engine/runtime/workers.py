"""Worker processes. They are forked before the repository is opened, so they never inherit it."""

import contextlib
import ctypes
import gc
import mmap
import os
import queue
import signal
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from app.domain.errors import HaypileError, Problem, Reason
from app.engine.runtime.parent import ParentConnection
from app.shortages import problem_of_exception

T = TypeVar("T")
R = TypeVar("R")

_SECONDS_BETWEEN_TICKS = 0.2
_PR_SET_PDEATHSIG = 1
_RUNNING, _PAUSED, _STOPPED = 0, 1, 2


class PauseFlag:
    """Pauses or stops all workers at once, through a shared byte."""

    def __init__(self) -> None:
        self._state = mmap.mmap(-1, 1)

    def pause(self, paused: bool) -> None:
        self._state[0] = _PAUSED if paused else _RUNNING

    def stop(self) -> None:
        self._state[0] = _STOPPED

    def wait_or_stop(self) -> None:
        while self._state[0] == _PAUSED:
            time.sleep(0.05)
        if self._state[0] == _STOPPED:
            raise HaypileError(Reason.STOPPED)


@dataclass(frozen=True)
class _Crash:
    problem: Problem


class Channel:
    """A worker's end. Threads keep both directions moving, so a full pipe never deadlocks."""

    def __init__(self, connection: Connection):
        self._connection = connection
        self._incoming: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._outgoing: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.receive = self._incoming.get
        self.send = self._outgoing.put
        for pump in (self._pump_in, self._pump_out):
            threading.Thread(target=self._until_closed, args=[pump], daemon=True).start()

    def _pump_in(self) -> None:
        self._incoming.put(self._connection.recv())

    def _pump_out(self) -> None:
        self._connection.send(self._outgoing.get())

    def _until_closed(self, pump: Callable[[], None]) -> None:
        try:
            while True:
                pump()
        finally:
            os._exit(1)


class Worker:
    def __init__(self, parent: ParentConnection, main: Callable[[Channel], None]):
        ours, theirs = (Connection(end.detach()) for end in socket.socketpair())
        parent_id = os.getpid()
        gc.freeze()  # Or the worker's first garbage collection would copy every shared page.
        self._process_id = os.fork()
        if not self._process_id:
            try:
                ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
                if os.getppid() == parent_id:
                    ours.close()
                    parent.close()
                    _use_batch_scheduling()
                    _serve(theirs, main)
            finally:
                os._exit(1)
        theirs.close()
        self.connection = ours
        self.seconds_waited = 0.0

    def send(self, message: object) -> None:
        try:
            self.connection.send(message)
        except OSError:
            while True:  # Raises with its last words, if it had any.
                self.receive()

    def receive(self) -> Any:
        try:
            message = self.connection.recv()
        except (EOFError, OSError):
            raise HaypileError(Reason.ENGINE_DIED, detail="a worker process ended") from None
        if isinstance(message, _Crash):
            raise HaypileError.of(message.problem)
        return message

    def wait(self, meanwhile: Callable[[], None]) -> Any:
        """Like `receive`, but calls `meanwhile` a few times a second."""
        while True:
            began = time.monotonic()
            has_come = self.connection.poll(_SECONDS_BETWEEN_TICKS)
            self.seconds_waited += time.monotonic() - began
            if has_come:
                return self.receive()
            meanwhile()

    def cpu_seconds(self) -> float:
        clock = ctypes.c_int()
        failed = ctypes.CDLL(None).clock_getcpuclockid(self._process_id, ctypes.byref(clock))
        return 0.0 if failed else time.clock_gettime(clock.value)

    def kill(self) -> None:
        """Ahead of `close`, which then need not wait while its memory is freed."""
        with contextlib.suppress(ProcessLookupError):
            os.kill(self._process_id, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        os.waitpid(self._process_id, 0)
        self.connection.close()


def _use_batch_scheduling() -> None:
    """SCHED_BATCH: a worker that gets a request should not preempt the main process."""
    with contextlib.suppress(OSError):
        if os.sched_getscheduler(0) == os.SCHED_OTHER:
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _serve(connection: Connection, main: Callable[[Channel], None]) -> None:
    try:
        channel = Channel(connection)
    except RuntimeError as error:  # No room for its threads.
        connection.send(_Crash(problem_of_exception(error)))
        return
    try:
        main(channel)
    except Exception as error:
        channel.send(_Crash(problem_of_exception(error)))
    while True:
        channel.receive()


def map_in_order(
    executor: Executor, function: Callable[[T], R], inputs: Iterable[T], ahead: int
) -> Generator[R, None, None]:
    """Like `Executor.map`, which would take in all its input at once."""
    pending: deque[Future[R]] = deque()
    try:
        for value in inputs:
            pending.append(executor.submit(function, value))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            if not future.cancel():
                future.exception()  # Wait, so that nothing still runs on the caller's resources.

"""One engine process, running one task, or a backup and its pruning."""

import contextlib
import os
import signal
import socket
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Generic, TypeVar, cast

from app import launch
from app.domain.errors import HaypileError, Reason
from app.jobs.tasks import Task, TaskResult
from app.shortages import shortage_in

T = TypeVar("T")

_CRASH_REPORT_BYTES = 8000


class EngineProcess(Generic[T]):
    def __init__(self, task: Task[T], lock: int | None = None, in_foreground: bool = False):
        """The engine inherits `lock`, so that it stays held even if this process dies."""
        launched = launch.take(in_foreground)
        self._process, self._stderr = launched.process, launched.output
        self._guard = threading.Lock()
        self.in_foreground = in_foreground
        self.is_waiting = False
        """After its result, it wants another task, or None."""
        with contextlib.suppress(OSError):  # An engine that died is reported by `result`.
            socket.send_fds(launched.socket, [b"!"], [] if lock is None else [lock])
        self._connection = Connection(launched.socket.detach())
        self.send(task)

    def send(self, message: object) -> None:
        with self._guard, contextlib.suppress(OSError):
            self._connection.send(message)

    def kill(self) -> None:
        with self._guard, contextlib.suppress(ProcessLookupError):
            if self._process.returncode is None:
                (os.kill if self.in_foreground else os.killpg)(self._process.pid, signal.SIGKILL)

    def run(self, on_message: Callable[[object], None] = lambda _: None) -> T:
        """Waits for the result, and leaves no process behind unless it `is_waiting`."""
        self.is_waiting = False
        try:
            return self.result(on_message)
        finally:
            if not self.is_waiting:
                self.reap()

    def result(self, on_message: Callable[[object], None] = lambda _: None) -> T:
        while not isinstance(message := self._receive(), TaskResult):
            on_message(message)
        if message.problem:
            raise HaypileError.of(message.problem)
        self.is_waiting = message.waits
        return cast(T, message.result)

    def wait(self) -> None:
        """Waits for the engine to exit without reaping it, so its process id stays reserved."""
        os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOWAIT)

    def reap(self) -> None:
        """Ends the engine, which may hang. As a zombie it would keep Borg's lock alive."""
        with self._guard:
            self._connection.close()
        self.kill()
        self.wait()
        with self._guard:
            self._process.wait()
        self._stderr.close()

    def _receive(self) -> object:
        try:
            return self._connection.recv()
        except (EOFError, OSError):  # OSError: it ended in the middle of a message.
            raise self._crash_error() from None

    def _crash_error(self) -> HaypileError:
        self.kill()
        ending = os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOWAIT)
        size = self._stderr.seek(0, os.SEEK_END)
        self._stderr.seek(max(0, size - _CRASH_REPORT_BYTES))
        output = self._stderr.read().decode(errors="replace")
        if problem := shortage_in(output.strip().rpartition("\n")[2]):
            return HaypileError.of(problem)
        detail = f"status {ending and ending.si_status}\n{output}"
        return HaypileError(Reason.ENGINE_DIED, detail=detail)

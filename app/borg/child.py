"""One child process, running one task."""

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, Generic, TypeVar, cast

from app.borg.tasks import Command, Finished, Task
from app.errors import HaypileError, Reason
from app.program import own_command

T = TypeVar("T")

ENGINE_ARGUMENT = "--engine"
_CRASH_REPORT_BYTES = 8000
_FOR_SSH = ("BORG_RSH", "BORG_REMOTE_PATH")
_ALWAYS_OURS = ("BORG_PASS", "BORG_REPO", "BORG_BASE_DIR", "BORG_CACHE_DIR", "BORG_SECURITY_DIR")


class Child(Generic[T]):
    def __init__(self, task: Task[T], lock: int | None = None, in_foreground: bool = False):
        """The child inherits `lock`, so that it is held even if this process dies.

        In the foreground it shares our terminal, and the user's answers to Borg's questions.
        """
        ours, theirs = socket.socketpair()
        self._connection = Connection(ours.detach())
        self._guard = threading.Lock()
        self._in_foreground = in_foreground
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 (closed by reap)
        dropped = _ALWAYS_OURS if in_foreground else "BORG_"
        background: dict[str, Any] = {
            "stdin": subprocess.DEVNULL,
            "stdout": self._stderr,
            "stderr": self._stderr,
            "cwd": "/",
            "start_new_session": True,
        }
        with theirs:
            self._process = subprocess.Popen(
                [*own_command(), ENGINE_ARGUMENT, str(theirs.fileno())],
                pass_fds=[theirs.fileno(), *([] if lock is None else [lock])],
                env={
                    k: v
                    for k, v in os.environ.items()
                    if k in _FOR_SSH or not k.startswith(dropped)
                },
                **({} if in_foreground else background),
            )
        self.send(task)

    def send(self, message: Task[T] | Command) -> None:
        with self._guard, contextlib.suppress(OSError):
            self._connection.send(message)

    def kill(self) -> None:
        with self._guard, contextlib.suppress(ProcessLookupError):
            if self._process.returncode is None:
                (os.kill if self._in_foreground else os.killpg)(self._process.pid, signal.SIGKILL)

    def run(self, on_message: Callable[[object], None] = lambda _: None) -> T:
        """Wait for the result, and leave no process behind."""
        try:
            return self.result(on_message)
        finally:
            self.reap()

    def result(self, on_message: Callable[[object], None] = lambda _: None) -> T:
        while not isinstance(message := self._receive(), Finished):
            on_message(message)
        if message.problem:
            raise HaypileError.of(message.problem)
        return cast(T, message.result)

    def wait(self) -> None:
        """Until it has ended, without releasing its process id."""
        os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOWAIT)

    def reap(self) -> None:
        """A closed connection asks the child to stop. An unreaped one would keep Borg's lock."""
        with self._guard:
            self._connection.close()
        self.wait()
        self.kill()
        with self._guard:
            self._process.wait()
        self._stderr.close()

    def _receive(self) -> object:
        try:
            return self._connection.recv()
        except (EOFError, OSError):  # The second is an end in the middle of a message.
            raise self._death() from None

    def _death(self) -> HaypileError:
        self.kill()
        ending = os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOWAIT)
        size = self._stderr.seek(0, os.SEEK_END)
        self._stderr.seek(max(0, size - _CRASH_REPORT_BYTES))
        output = self._stderr.read().decode(errors="replace")
        return HaypileError(
            Reason.ENGINE_DIED, detail=f"status {ending and ending.si_status}\n{output}"
        )

"""The engine's end of the connection to its parent: progress goes out, pause and stop come in."""

import contextlib
import logging
import os
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection

from app.domain.errors import HaypileError, Reason
from app.domain.events import Phase, Progress
from app.jobs.tasks import Control, LogLine, TaskResult

_POLL_SECONDS = 0.1
_LOCK_SECONDS = 60
BACKUP_LOCK_SECONDS = 3600
"""A backup waits longer for a lock: it may be next after another computer's."""


class ParentConnection:
    def __init__(self, connection: Connection):
        self._connection = connection
        self._process_id = os.getpid()
        self._sending = threading.Lock()
        self._finished = False
        self.stopping = False
        self.paused = False
        self.seconds_paused = 0.0

    def send(self, message: object) -> None:
        if os.getpid() == self._process_id:
            with self._sending, contextlib.suppress(OSError):
                self._connection.send(message)

    def ask(self, question: object) -> object:
        """Waits for the parent's answer. Raises if it is told to stop instead."""
        self.send(question)
        with contextlib.suppress(EOFError, OSError):
            while (answer := self._connection.recv()) is not Control.STOP:
                if not isinstance(answer, Control):
                    return answer
        raise HaypileError(Reason.STOPPED)

    def finish(self, finished: TaskResult) -> None:
        if not self._finished:
            self._finished = True
            self.send(finished)

    def close(self) -> None:
        self._connection.close()

    def request_stop(self) -> None:
        self.stopping = True

    def listen(self, on_pause: Callable[[bool], None] = lambda _: None) -> None:
        """Take in the parent's commands, and wait here while paused. A lost parent means stop."""
        self._receive(0)
        if self.paused and not self.stopping:
            since = time.monotonic()
            on_pause(True)
            while self.paused and not self.stopping:
                self._receive(_POLL_SECONDS)
            on_pause(False)
            self.seconds_paused += time.monotonic() - since

    def raise_if_stopped(self) -> None:
        """Listen, and raise if asked to stop."""
        self.listen()
        if self.stopping:
            raise HaypileError(Reason.STOPPED)

    def lock_waiter(self, seconds: float = _LOCK_SECONDS) -> Callable[[], None]:
        """Returns what to call while another Borg holds the lock. It gives up after `seconds`."""
        deadline = time.monotonic() + seconds

        def wait() -> None:
            self.send(Progress(Phase.WAITING_FOR_LOCK))
            self.raise_if_stopped()
            if time.monotonic() > deadline:
                raise HaypileError(Reason.DESTINATION_BUSY)

        return wait

    def _receive(self, timeout: float) -> None:
        try:
            while self._connection.poll(timeout):
                command = self._connection.recv()
                self.paused = command is Control.PAUSE
                self.stopping |= command is Control.STOP
                timeout = 0
        except (EOFError, OSError):
            self.stopping = True


class LogForwarder(logging.Handler):
    def __init__(self, parent: ParentConnection):
        super().__init__()
        self._parent = parent

    def emit(self, record: logging.LogRecord) -> None:
        # Borg says this at every change of the configuration on FAT and exFAT.
        if "securely erase" not in (text := record.getMessage()):
            self._parent.send(LogLine(text))

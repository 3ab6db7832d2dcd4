"""Runs one of the user's commands, within its time limit, and leaves no process behind."""

import contextlib
import fcntl
import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import IO, Self, cast

from app.domain.commands import Purpose, Script
from app.domain.errors import HaypileError, Reason
from app.launch import LOGIN_VARIABLE
from app.shortages import raise_if_shortage

_NOT_PASSED_ON = ("BORG_", LOGIN_VARIABLE)
# Without pipefail, `pg_dump | gzip` would pass a truncated dump off as a good one.
_SHELL = ("bash", "-e", "-o", "pipefail", "-c")
# Kills the command's process group when its input closes, which happens even if we crash.
_WATCHDOG = ("bash", "-c", 'read; kill -KILL -- "-$0"')
_KEPT_BYTES = 8000
_PIPE_BYTES = 1 << 20
_SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_TO_TIDY_UP = 3
_LINES_IN_A_PROBLEM = 2
_SHOWN_CHARACTERS = 60


def _readable_at_exit(pid: int) -> int:
    """A descriptor to wait on. The process is not reaped."""
    with contextlib.suppress(AttributeError, OSError):  # conda's Python and old kernels lack it.
        return os.pidfd_open(pid)
    reading, writing = os.pipe()

    def watch() -> None:
        with contextlib.suppress(ChildProcessError):
            os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        with contextlib.suppress(BrokenPipeError):
            os.write(writing, b"!")  # Closing would not do: a fork may hold this end too.
        os.close(writing)

    threading.Thread(target=watch, daemon=True).start()
    return reading


@dataclass
class Shell:
    """Entering starts the command. Time spent in `while_waiting`, as in a pause, is not counted."""

    _script: Script
    _seconds: int
    _variables: Mapping[str, str]
    _while_waiting: Callable[[], None]
    """Called often, and may raise to stop the command."""
    _log: Callable[[str], None]

    def __post_init__(self) -> None:
        self._deadline = time.monotonic() + self._seconds
        self._printed = b""
        self._left_out = 0
        self._ending = "stopped"

    def __enter__(self) -> Self:
        self._log(f"[{self._script.name or self._script.purpose}] $ {self._script.text}")
        is_source = self._script.purpose is Purpose.OUTPUT
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_PASSED_ON)}
        home = os.path.expanduser("~")
        with contextlib.ExitStack() as stack:
            try:
                self._process = subprocess.Popen(
                    [*_SHELL, self._script.text.encode()],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE if is_source else subprocess.STDOUT,
                    cwd=home if os.path.isdir(home) else "/",
                    env={**inherited, **self._variables},
                    start_new_session=True,
                )
                self._guard(stack)
            except OSError as error:
                raise_if_shortage(error)
                raise self._failure(Reason.COMMAND_FAILED, str(error)) from None
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        if self._left_out:
            self._log(f"({self._left_out} earlier bytes are left out)")
        for line in (*self._lines(), f"[{self._ending}]"):
            self._log(line)

    def read(self, size: int) -> bytes:
        """Reads `size` bytes of output. Fewer mean the end; if the command failed, it raises."""
        data = bytearray()
        while len(data) < size and self._output in self._selector.get_map():
            if self._output in self._wait():
                data += self._take(self._output, size - len(data))
        if len(data) < size:
            self.finish()
        return bytes(data)

    def finish(self) -> None:
        """Waits for the shell, not for its pipes: a service that it started may hold those."""
        while self._exit in self._selector.get_map():
            self._wait()
        status = os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOWAIT)
        assert status
        kind = "exit status" if status.si_code == os.CLD_EXITED else "signal"
        self._ending = f"{kind} {status.si_status}"
        if status.si_status:
            raise self._failure(Reason.COMMAND_FAILED, self._ending)

    def _guard(self, stack: contextlib.ExitStack) -> None:
        process = self._process
        # The shell is reaped last, so that its id cannot pass to another process meanwhile.
        for pipe in filter(None, (process.stdout, process.stderr)):
            stack.enter_context(pipe)
        stack.callback(self._reap)
        watchdog = subprocess.Popen(
            [*_WATCHDOG, str(process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.environ.get("PATH", os.defpath)},
            start_new_session=True,
        )
        stack.enter_context(watchdog)
        stack.callback(watchdog.kill)
        self._exit = _readable_at_exit(process.pid)
        stack.callback(os.close, self._exit)
        self._output = cast(IO[bytes], process.stdout).fileno()
        self._messages = process.stderr.fileno() if process.stderr else self._output
        if process.stderr:
            with contextlib.suppress(OSError):
                fcntl.fcntl(self._output, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._selector = stack.enter_context(selectors.PollSelector())
        for descriptor in {self._exit, self._output, self._messages}:
            self._selector.register(descriptor, selectors.EVENT_READ)
        stack.callback(self._end)

    def _wait(self) -> set[int]:
        since = time.monotonic()
        self._while_waiting()
        self._deadline += time.monotonic() - since
        if time.monotonic() >= self._deadline:
            self._ending = f"not finished after {self._seconds} s"
            raise self._failure(Reason.COMMAND_TIMED_OUT, self._ending)
        ready = {key.fd for key, _ in self._selector.select(_SECONDS_BETWEEN_LOOKS)}
        if self._exit in ready:
            self._selector.unregister(self._exit)
            ready = {key.fd for key, _ in self._selector.select(0)}  # Its final output.
        if self._messages in ready:
            printed = self._printed + self._take(self._messages, _PIPE_BYTES)
            self._printed = printed[-_KEPT_BYTES:]
            self._left_out += len(printed) - len(self._printed)
        return ready

    def _take(self, descriptor: int, size: int) -> bytes:
        data = os.read(descriptor, min(size, _PIPE_BYTES))
        if not data:
            self._selector.unregister(descriptor)
        return data

    def _end(self) -> None:
        """Kills an unfinished command and all its descendants, after a moment to clean up."""
        if self._exit not in self._selector.get_map():
            return
        import psutil

        descendants = psutil.Process(self._process.pid).children(recursive=True)
        self._signal(signal.SIGTERM)
        with selectors.PollSelector() as selector:
            selector.register(self._exit, selectors.EVENT_READ)
            selector.select(_SECONDS_TO_TIDY_UP)
        for descendant in descendants:
            with contextlib.suppress(psutil.Error):
                descendant.kill()

    def _reap(self) -> None:
        self._signal(signal.SIGKILL)
        # A process that hangs in a dead share, or that now runs as another user, cannot be killed.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_TIDY_UP)

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, number)

    def _lines(self) -> list[str]:
        return self._printed.decode(errors="backslashreplace").splitlines()

    def _failure(self, reason: Reason, ending: str) -> HaypileError:
        text = self._script.text
        shown = text.splitlines()[0][:_SHOWN_CHARACTERS]
        detail = "\n".join([*self._lines()[-_LINES_IN_A_PROBLEM:], ending])
        return HaypileError(reason, subject=shown + "…" * (shown != text), detail=detail)

"""Starts an engine process that waits for its task. This module imports little, to run early."""

import atexit
import contextlib
import os
import socket
import subprocess
import tempfile
from typing import Any

from app.program import own_command

LOGIN_VARIABLE = "HAYPILE_LOGIN_SECRET"
_FOR_SSH = ("BORG_RSH", "BORG_REMOTE_PATH")
_ALWAYS_OURS = ("BORG_PASS", "BORG_REPO", "BORG_BASE_DIR", "BORG_CACHE_DIR", "BORG_SECURITY_DIR")


class Launch:
    def __init__(self, in_foreground: bool = False, expecting: str = "any"):
        """In the foreground the engine shares our terminal, so the user can answer Borg."""
        _ensure_temporary_folder()
        self.socket, theirs = socket.socketpair()
        self.output = tempfile.TemporaryFile()  # noqa: SIM115 (closed by EngineProcess.reap)
        dropped = (*(_ALWAYS_OURS if in_foreground else ["BORG_"]), LOGIN_VARIABLE)
        background: dict[str, Any] = {
            "stdin": subprocess.DEVNULL,
            "stdout": self.output,
            "stderr": self.output,
            "cwd": "/",
            "start_new_session": True,
        }
        with theirs:
            self.process = subprocess.Popen(
                [*own_command(), "--engine", str(theirs.fileno()), expecting],
                pass_fds=[theirs.fileno()],
                env={
                    k: v
                    for k, v in os.environ.items()
                    if k in _FOR_SSH or not k.startswith(dropped)
                },
                **({} if in_foreground else background),
            )


def _ensure_temporary_folder() -> None:
    """On a full or read-only system disk, none of the usual ones can be written."""
    try:
        tempfile.gettempdir()
    except FileNotFoundError:
        os.environ["TMPDIR"] = "/dev/shm"


_early: list[Launch] = []


def launch_early(expecting: str) -> None:
    """Starts the engine now, so that it and the command import their code in parallel."""
    with contextlib.suppress(OSError):  # `take` tries again, where it can be reported.
        _early.append(Launch(expecting=expecting))
    atexit.register(_dismiss)


def take(in_foreground: bool) -> Launch:
    try:
        return Launch(in_foreground) if in_foreground else _early.pop()
    except IndexError:
        return Launch()


def _dismiss() -> None:
    for unused in _early:
        unused.process.kill()
        unused.process.wait()

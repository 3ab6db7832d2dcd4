"""Starts the engine and stock Borg as forks of a process that has already imported them.

The same code runs in a child process, with three savings: Borg skips its self-test, the engine's
new keys take fewer rounds to open, and syncing to the disk does nothing. Outside `enabled`, as in
the benchmarks and the fault suite, there are none of these.
"""

import contextlib
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import threading
from types import SimpleNamespace
from unittest import mock

from app import launch
from app.program import own_command
from tests.support import fork_server

_ENGINE_COMMAND = own_command()
_LOCALE = "C.UTF-8"
_READ_AT_START = ("TZ", "BORG_HOST_ID")
_active = None


class ForkServers(contextlib.ExitStack):
    """One for each program, which is "engine" or the path of a `borg`."""

    def __init__(self, *programs):
        super().__init__()
        self._folder = self.enter_context(tempfile.TemporaryDirectory(prefix="forks-"))
        self._lock = threading.Lock()
        self.addresses = {each: f"{self._folder}/{n}" for n, each in enumerate(programs)}
        for program, address in self.addresses.items():
            self._start(program, address)

    def spawn_engine(self, *request):
        with self._lock:
            return _Child(fork_server.spawn(self.addresses["engine"], *request))

    def _start(self, program, address):
        if program == "engine":
            command = [_ENGINE_COMMAND[0], "-I", "-Xutf8", fork_server.__file__, "serve", "engine"]
        else:
            python = "/usr/bin/python3" if program.startswith("/usr/bin/") else _ENGINE_COMMAND[0]
            command = [python, "-I", fork_server.__file__, "serve", "borg"]
        environment = {
            "LANG": _LOCALE,
            "HOME": self._folder,
            "BORG_FUSE_IMPL": "none",
            "LD_PRELOAD": "libeatmydata.so",
        }
        ours, theirs = socket.socketpair()
        with theirs, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            listener.bind(address)
            listener.listen()
            streams = {"stdin": listener, "stdout": theirs}
            self.enter_context(
                subprocess.Popen(
                    command, env=environment, cwd="/", start_new_session=True, **streams
                )
            )
        self.enter_context(ours)


class _Child:
    """As much of `Popen` as its users need."""

    def __init__(self, pid):
        self.pid, self.returncode = pid, None

    def wait(self):
        if self.returncode is None:
            self.returncode = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return self.returncode


@contextlib.contextmanager
def enabled(servers):
    stand_in = SimpleNamespace(**vars(subprocess) | {"Popen": _start_engine})
    with (
        mock.patch.object(sys.modules[__name__], "_active", servers),
        mock.patch.object(launch, "subprocess", stand_in),
    ):
        yield


def real_engine():
    """A context in which the engine is started from scratch again."""
    return mock.patch.object(launch, "subprocess", subprocess)


def _can_fork(environment):
    """A fork cannot take on what Python and Borg read only when they start."""
    locale = environment.get("LC_ALL") or environment.get("LANG")
    return _active and locale == _LOCALE and not any(map(environment.get, _READ_AT_START))


def _start_engine(command, **options):
    is_usual = command[: len(_ENGINE_COMMAND)] == _ENGINE_COMMAND
    if not (is_usual and options.get("start_new_session") and _can_fork(options["env"])):
        return subprocess.Popen(command, **options)
    with open(os.devnull) as nothing:
        streams = (nothing, options["stdout"], options["stderr"])
        files = {number: stream.fileno() for number, stream in enumerate(streams)}
        files |= {number: number for number in options["pass_fds"]}
        arguments = command[len(_ENGINE_COMMAND) - 1 :]
        return _active.spawn_engine(arguments, options["env"], options["cwd"], files)


def run_borg(command, env, cwd=None):
    """Like `subprocess.run`, with no input and with the output captured."""
    if not _can_fork(env):
        return subprocess.run(
            command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True
        )
    with (
        open(os.devnull) as nothing,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        files = {number: stream.fileno() for number, stream in enumerate((nothing, out, err))}
        code = fork_server.run(
            _active.addresses[command[0]], command, env, cwd or os.getcwd(), files
        )
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(command, code, out.read(), err.read())


def borg_in_shell(program):
    """The words with which a shell script runs that `borg`."""
    if not _active:
        return shlex.quote(program)
    client = [_ENGINE_COMMAND[0], "-IS", fork_server.__file__, "run"]
    return shlex.join([*client, _active.addresses[program], program])

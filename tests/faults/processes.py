"""Runs Haypile in forks of this process, since importing it would be most of a trial's cost."""

import contextlib
import functools
import gc
import importlib
import os
import pickle
import pkgutil
import signal
import socket
import subprocess
import sys
import traceback
from types import SimpleNamespace

import borg.crypto.key
import psutil

import app
import ui
from app import launch
from app.engine.main import main as run_engine
from tests.support.fork_server import adopt_orphans
from tests.support.waiting import wait_for

DAEMONS = set()
"""The ids of the processes that serve every trial."""


def prepare():
    """Imports all of Haypile, and makes this process the parent of any orphan."""
    for package in (app, ui):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith(".env"):
                importlib.import_module(module.name)
    importlib.import_module("alembic.command")
    borg.crypto.key.pbkdf2_hmac = functools.cache(borg.crypto.key.pbkdf2_hmac)
    adopt_orphans(True)
    gc.freeze()


def fork(main):
    sys.stdout.flush()
    if process_id := os.fork():
        return process_id
    code = 99
    try:
        code = int(main() or 0)
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(OSError):
            sys.stdout.flush()
        os._exit(code)


def in_a_fork(function):
    """Returns the function's result. Nothing that it opens or patches stays in this process."""
    reader, writer = os.pipe()

    def main():
        with open(writer, "wb") as pipe:
            pickle.dump(function(), pipe)

    process_id = fork(main)
    os.close(writer)
    with open(reader, "rb") as pipe:
        answer = pipe.read()
    os.waitpid(process_id, 0)
    return pickle.loads(answer)


class ForkedEngines:
    """Stands in for `Popen` of the engine. They are forked from a process that has no threads."""

    def __init__(self, record, begin):
        """`record` gets the arguments and environment that a real process would have shown."""
        self._record = record
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        fork(lambda: self._serve(theirs, begin))
        theirs.close()
        launch.subprocess = SimpleNamespace(Popen=self._start, DEVNULL=subprocess.DEVNULL)

    def _start(self, arguments, pass_fds, env, stderr, **_):
        with self._record.open("a") as record:
            print(arguments, env, file=record)
        adopt_orphans(True)
        socket.send_fds(self._socket, [pickle.dumps(env)], [stderr.fileno(), *pass_fds])
        process = SimpleNamespace(pid=int(self._socket.recv(20)), returncode=None)
        adopt_orphans(False)
        process.wait = lambda: setattr(process, "returncode", os.waitpid(process.pid, 0)[1])
        return process

    def _serve(self, requests, begin):
        self._socket.close()
        while (request := socket.recv_fds(requests, 1 << 16, 3))[0]:
            environment, descriptors = pickle.loads(request[0]), request[1]

            def engine(environment=environment, descriptors=descriptors):
                requests.close()
                os.setsid()
                os.chdir("/")
                os.environ.clear()
                os.environ.update(environment)
                for stream in (1, 2):
                    os.dup2(descriptors[0], stream)
                begin()
                run_engine(descriptors[1])

            answer = in_a_fork(lambda: fork(lambda: _without_pipes(engine)))
            for descriptor in descriptors:
                os.close(descriptor)
            requests.send(b"%d" % answer)


def _without_pipes(main):
    for name in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            if int(name) > 2 and os.readlink(f"/proc/self/fd/{name}").startswith("pipe:"):
                os.close(int(name))
    return main()


def descendants():
    """Without the daemons, and without the forks that a daemon has yet to collect."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            is_over = process.status() == psutil.STATUS_ZOMBIE and process.ppid() in DAEMONS
            if not (is_over or process.pid in DAEMONS):
                found.append(process)
    return found


def kill(*process_ids):
    for process_id in process_ids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process_id, signal.SIGKILL)


class Reaper:
    """Collects the exit codes of children, and of the orphans that this process has adopted."""

    def __init__(self):
        self.codes = {}

    def reap(self):
        """Returns whether any process is left."""
        return self._collect() and (not DAEMONS or bool(descendants()))

    def _collect(self):
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                self.codes[ended[0]] = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def wait_for(self, condition, failure):
        def reap_and_ask():
            self._collect()
            return condition()

        wait_for(reap_and_ask, failure, interval=0.004)

    def code_of(self, process_id):
        self.wait_for(lambda: process_id in self.codes, "it hangs")
        return self.codes.pop(process_id)

    def wait_for_all(self):
        self.wait_for(lambda: not self.reap(), "a process is left behind")

    def end_all(self):
        self.kill_all()
        self.codes.clear()

    def kill_all(self):
        def kill_the_rest():
            kill(*(process.pid for process in descendants()))
            return not self.reap()

        self.wait_for(kill_the_rest, "a process cannot be killed")

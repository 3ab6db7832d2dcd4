"""A real sshd, whose `borg serve` is a fork of a process that has imported stock Borg."""

import contextlib
import shlex
import socket
import subprocess
import sys

import psutil

from tests.faults import processes
from tests.support import fork_server
from tests.support.sshd import Sshd


class Server(Sshd):
    """It ends with the suite's namespace."""

    def start(self):
        address = str(self.folder / "forks")
        self._lifeline, theirs = socket.socketpair()
        with theirs, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            listener.bind(address)
            listener.listen()
            self._forks = subprocess.Popen(
                [sys.executable, "-I", fork_server.__file__, "serve", "borg"],
                env={"LANG": "C.UTF-8", "BORG_FUSE_IMPL": "none"},
                stdin=listener,
                stdout=theirs,
            )
        client = shlex.join([sys.executable, "-IS", fork_server.__file__, "run", address, "borg"])
        self.add_program("borg", f'exec {client} "$@"')
        super().start()
        processes.DAEMONS |= {self._forks.pid, self._process.pid}

    def borgs(self):
        return self._alive(psutil.Process(self._forks.pid).children())

    def sessions(self):
        return self._alive(psutil.Process(self._process.pid).children())

    @staticmethod
    def _alive(candidates):
        found = []
        for process in candidates:
            with contextlib.suppress(psutil.Error):
                found += [process.pid] if process.status() != psutil.STATUS_ZOMBIE else []
        return found

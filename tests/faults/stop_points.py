"""Counts the steps that Haypile's processes take, and holds one of them at a chosen step.

A step is a change to a file, an entry of a segment, a sync, or a statement of the settings'
database. In a worker, opening a file is one too. A fault at a random time would mostly strike
while nothing is being written.
"""

import contextlib
import os
import socket
import sys

import apsw
from borg.repository import LoggedIO

from app.engine.repository.server.fetcher import Fetcher
from app.store import connections

FRONT_END, CHILD, WORKER = "f", "c", "w"
_CHANGES = {"os.rename", "os.remove", "os.rmdir", "os.truncate", "os.link", "os.utime"}
_STARTS = {"sqlite3.connect", "subprocess.Popen"}


class StopPoint:
    def __init__(self, folder, roles, within=None, at=None):
        """Only steps of these roles count, and with `within` only those inside that function."""
        self._roles, self._within, self._at = roles, within, at
        self._steps, self._address = folder / "steps", folder / "stop-point"
        self._steps.write_bytes(b"")
        self._address.unlink(missing_ok=True)
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(self._address))
        self._listener.listen()
        self._listener.setblocking(False)
        self._held = None
        self.process_id = None

    def steps(self):
        """One letter for each step so far: the role of the process that took it."""
        return self._steps.read_text()

    def is_reached(self):
        try:
            self._held = self._held or self._listener.accept()[0]
        except BlockingIOError:
            return False
        self.process_id = self.process_id or int(self._held.recv(20))
        return True

    def release(self):
        if self._held:
            self._held.shutdown(socket.SHUT_RDWR)
            self._held.close()
            self._held = None
        self._listener.close()

    def count_steps_as(self, role):
        """Call this in the process to be counted. Its forks count as workers."""
        self._listener.close()
        self._role, self._owner = role, os.getpid()
        self._counter = os.open(self._steps, os.O_WRONLY | os.O_APPEND)
        Fetcher.bytes_worth_a_worker = 0  # So that workers take steps, as in a large restore.
        sys.addaudithook(self._on_audit_event)
        apsw.connection_hooks.append(lambda _: self._step())
        connections.connect = self._traced(connections.connect)
        for owner, name in (
            (LoggedIO, "write_put"),
            (LoggedIO, "write_delete"),
            (LoggedIO, "write_commit"),
            (os, "fsync"),
        ):
            setattr(owner, name, self._counted(getattr(owner, name)))

    def _counted(self, function):
        def counted(*arguments, **options):
            self._step()
            return function(*arguments, **options)

        return counted

    def _traced(self, connect):
        def traced(path):
            connection = connect(path)
            connection.set_trace_callback(self._statement)
            return connection

        return traced

    def _statement(self, statement):
        if statement.lstrip().startswith(("INSERT", "UPDATE", "DELETE", "CREATE", "ALTER", "DROP")):
            self._step()

    def _on_audit_event(self, event, arguments):
        if event == "open":
            is_step = arguments[2] & os.O_CREAT or os.getpid() != self._owner
        else:
            is_step = event in _CHANGES or event in _STARTS
        # Borg's locks take many steps, and would get most of the faults.
        if is_step and (event == "os.rename" or "lock" not in str(arguments[0])):
            self._step()

    def _step(self):
        role = self._role if os.getpid() == self._owner else WORKER
        if role not in self._roles or (self._within and not _is_inside(self._within)):
            return
        os.write(self._counter, role.encode())
        # Read once: another thread may reach the stop point meanwhile.
        if (at := self._at) is not None and os.fstat(self._counter).st_size > at:
            self._at = None
            # Of several processes, only one can rename it.
            with contextlib.suppress(FileNotFoundError), socket.socket(socket.AF_UNIX) as call:
                call.connect(str(self._address.rename(self._address.with_name("taken"))))
                call.send(b"%d" % os.getpid())
                call.recv(1)


def _is_inside(function):
    frame = sys._getframe()
    while frame and frame.f_code.co_name != function:
        frame = frame.f_back
    return frame is not None

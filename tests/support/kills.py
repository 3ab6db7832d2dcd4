"""Kills a restore or an undo, with its workers, just before its nth change to the disk."""

import contextlib
import ctypes
import multiprocessing
import os
import signal
import sys
import warnings

from app.catalog.undo_record import Appender
from app.domain.errors import HaypileError, Reason
from app.engine.main import handler_for
from app.engine.runtime.parent import ParentConnection
from app.jobs.running_job import RunningJob
from app.jobs.tasks import TaskResult

_PR_SET_CHILD_SUBREAPER = 36
_CHANGES = {"os.rename", "os.link", "os.mkdir", "os.rmdir", "os.remove", "os.chmod", "os.utime"}


@contextlib.contextmanager
def killed_at(monkeypatch, kind, step):
    """Yields a list, which is not empty once a task of that kind was killed."""
    kills, usual = [], RunningJob.run

    def run(job, task, *rest):
        if not isinstance(task, kind):
            return usual(job, task, *rest)
        ours, theirs = multiprocessing.Pipe()
        with warnings.catch_warnings(action="ignore"):  # Of forking while there are threads.
            engine = os.fork()
        if not engine:
            _serve(task, theirs, step)
        theirs.close()
        try:
            while not isinstance(message := ours.recv(), TaskResult):
                pass
            return message.result
        except (EOFError, ConnectionError):
            kills.append(step)
            raise HaypileError(Reason.ENGINE_DIED) from None
        finally:
            os.waitpid(engine, 0)
            with contextlib.suppress(ChildProcessError):
                while True:
                    os.waitpid(-engine, 0)

    with monkeypatch.context() as patch, contextlib.ExitStack() as closing:
        # The workers' temporary files count as leftovers only once somebody has waited for them.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
        closing.callback(ctypes.CDLL(None).prctl, _PR_SET_CHILD_SUBREAPER, 0)
        patch.setattr(RunningJob, "run", run)
        yield kills


def _serve(task, connection, step):
    try:
        os.setsid()
        remaining = multiprocessing.RawValue(ctypes.c_int, step)

        def count():
            remaining.value -= 1
            if remaining.value < 0:
                os.killpg(0, signal.SIGKILL)

        def counted(function):
            return lambda *arguments, **options: count() or function(*arguments, **options)

        sys.addaudithook(lambda event, _: event in _CHANGES and count())
        Appender.append = counted(Appender.append)
        parent = ParentConnection(connection)
        parent.finish(TaskResult(handler_for(type(task))(task, parent)))
    finally:
        os._exit(0)

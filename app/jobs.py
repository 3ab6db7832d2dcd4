"""A queue and a worker thread for each repository."""

import contextlib
import itertools
import logging
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from concurrent import futures
from dataclasses import replace
from typing import Any, Generic, TypeVar, cast

from app.borg.child import Child
from app.borg.locks import RepositoryLock
from app.borg.tasks import Command, LogLine, Task
from app.desktop.folders import Folders
from app.errors import HaypileError, Problem, Reason
from app.events import Activity, Event, Job, JobChanged, JobEnded, JobKind, Phase, Progress

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")

MAX_LOG_LINES = 2000
_SECONDS_TO_STOP = 30
_SECONDS_BETWEEN_CHECKS = 0.1


def problem_of(error: Exception) -> Problem:
    """Anything but a HaypileError is our bug, and is logged here at the job's boundary."""
    if isinstance(error, HaypileError):
        return error.problem
    log.error("A job failed unexpectedly", exc_info=error)
    return Problem(Reason.UNEXPECTED, detail="".join(traceback.format_exception(error)))


class RunningJob:
    """A job as its own work sees it."""

    def __init__(self, jobs: "Jobs", activity: Activity, announce: Callable[[Event], None]):
        self.activity = activity
        self.scheduled = False
        """Nobody is there to answer a dialog."""
        self.log: deque[str] = deque(maxlen=MAX_LOG_LINES)
        self.interrupted = False
        """Stopped to make way for something else, such as quitting, and not given up."""
        self.forced = False
        """Stopped a second time, which also ends the command after a backup."""
        self._jobs = jobs
        self._announce = announce
        self._guard = threading.RLock()
        self._child: Child[Any] | None = None
        self._lock: int | None = None

    def report(self, progress: Progress) -> None:
        self._change(progress=progress)

    def learn_repository(self, repository_id: str) -> None:
        """For a job that was queued under a stand-in, before it takes the repository's lock."""
        self._change(repository_id=repository_id)

    def check(self) -> None:
        if self.activity.stopping:
            raise HaypileError(Reason.STOPPED)

    def unless_stopped(self, call: Callable[[], R]) -> R:
        """For a call that cannot be interrupted. If the job is stopped, it is left to itself."""
        answer: futures.Future[R] = futures.Future()

        def make_call() -> None:
            try:
                answer.set_result(call())
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=make_call, daemon=True).start()
        while not futures.wait([answer], _SECONDS_BETWEEN_CHECKS).done:
            self.check()
        return answer.result()

    @contextlib.contextmanager
    def locked(self, exclusive: bool) -> Iterator[None]:
        """Within a job that already holds the lock, this does nothing."""

        def wait() -> None:
            if self.activity.progress.phase is not Phase.WAITING_FOR_LOCK:
                self.report(Progress(Phase.WAITING_FOR_LOCK))
            self.check()

        if self._lock is not None:
            yield
            return
        lock = RepositoryLock(self._jobs.folders.lock(self.activity.repository_id))
        try:
            with lock.held(exclusive, wait) as self._lock:
                self.report(Progress(Phase.PREPARING))
                yield
        finally:
            self._lock = None

    def run(
        self,
        task: Task[R],
        gives_way: Callable[[object], bool] = lambda _: False,
        in_foreground: bool = False,
    ) -> R:
        """Run a task in a child process. After a message for which it `gives_way`, it stops."""

        has_given_way = False

        def hear(message: object) -> None:
            nonlocal has_given_way
            if isinstance(message, Progress):
                self.report(message)
            elif isinstance(message, LogLine):
                self.log.append(message.text.encode(errors="backslashreplace").decode())
            elif isinstance(message, Event):
                self._announce(message)
            # Once: a child that only talks would let its socket fill up, and both would wait.
            if not has_given_way and (has_given_way := gives_way(message)):
                child.send(Command.STOP)

        self.check()
        child = Child(task, self._lock, in_foreground)
        with self._guard:
            self._child = child
            if self.activity.stopping or self.activity.paused:
                child.send(Command.STOP if self.activity.stopping else Command.PAUSE)
        try:
            return child.run(hear)
        except HaypileError as error:
            if error.reason is Reason.ENGINE_DIED:
                self.check()
            raise
        finally:
            self._child = None

    def _command(self, command: Command, **changes: bool) -> None:
        with self._guard:
            self.forced |= command is Command.STOP and self.activity.stopping
            if self._child and self.forced:
                self._child.kill()
            elif self._child:
                self._child.send(command)
            self._change(**changes)

    def _change(self, **changes: Any) -> None:
        with self._guard:
            self.activity = replace(self.activity, **changes)
            self._announce(JobChanged(self.activity))


class _Job(RunningJob, Generic[T]):
    def __init__(
        self,
        jobs: "Jobs",
        activity: Activity,
        announce: Callable[[Event], None],
        work: Callable[[RunningJob], T],
        give_up: Callable[[], None],
    ):
        super().__init__(jobs, activity, announce)
        self._work, self._give_up = work, give_up
        self._ending: JobEnded | None = None
        self.ended = threading.Event()

    def pause(self) -> None:
        if not self.activity.stopping:
            self._command(Command.PAUSE, paused=True)

    def resume(self) -> None:
        self._command(Command.RESUME, paused=False)

    def stop(self) -> None:
        self._command(Command.STOP, stopping=True, paused=False)
        if self._jobs.withdraw(self):
            self.execute()

    def interrupt(self) -> None:
        if not self.activity.stopping:
            self.interrupted = True
            self.stop()

    def wait(self, timeout: float | None = None) -> T:
        if not self.ended.wait(timeout) or not self._ending:
            raise TimeoutError
        if self._ending.problem:
            raise HaypileError.of(self._ending.problem)
        return cast(T, self._ending.result)

    def execute(self) -> None:
        result = problem = None
        try:
            try:
                self.check()
                result = self._work(self)
            finally:
                if self.activity.stopping and not self.interrupted:
                    self._give_up()
        except Exception as error:
            problem = problem_of(error)
        with self._guard:
            announce, self._announce = self._announce, lambda _: None
        self._jobs.forget(self)
        self._ending = JobEnded(self.activity, result, problem)
        announce(self._ending)
        self.ended.set()


class Jobs:
    def __init__(self, folders: Folders, publish: Callable[[Event], None]):
        self.folders = folders
        self._publish = publish
        self._guard = threading.Lock()
        self._ids = itertools.count(1)
        self._queues: dict[str, deque[_Job[Any]]] = {}
        self._unfinished: list[_Job[Any]] = []
        self._closing = False

    def submit(
        self,
        kind: JobKind,
        plan_id: str,
        repository_id: str,
        work: Callable[[RunningJob], T],
        scheduled: bool = False,
        give_up: Callable[[], None] = lambda: None,
    ) -> Job[T]:
        """Without a repository, a job starts at once and is announced to nobody.

        `give_up` is called if the user stops it, even before its turn.
        """
        activity = Activity(next(self._ids), kind, plan_id, repository_id, stopping=self._closing)
        job = _Job(
            self, activity, self._publish if repository_id else lambda _: None, work, give_up
        )
        job.scheduled, job.interrupted = scheduled, self._closing
        key = repository_id or str(activity.job_id)
        with job._guard:
            with self._guard:
                self._unfinished.append(job)
                if key not in self._queues:
                    self._queues[key] = deque()
                    threading.Thread(target=self._work_off, args=[key], daemon=True).start()
                self._queues[key].append(job)
            job.report(activity.progress)
        return job

    def active(self, plan_id: str | None = None) -> list[Job[Any]]:
        """Those that run come before those that wait their turn, and checks last of them."""
        with self._guard:
            jobs = [job for job in self._unfinished if job.activity.repository_id]
            jobs.sort(key=lambda job: (self._is_queued(job), job.activity.kind is JobKind.CHECK))
        return [job for job in jobs if plan_id in (None, job.activity.plan_id)]

    def others_wait(self, repository_id: str) -> bool:
        return bool(self._queues.get(repository_id))

    def let_others_run(self, repository_id: str) -> None:
        """For a long job on its own thread, while it holds no lock."""
        for _ in range(len(self._queues[repository_id])):
            with self._guard:
                queue = self._queues[repository_id]
                job = queue.popleft() if queue else None
            if job:
                job.execute()

    def withdraw(self, job: _Job[Any]) -> bool:
        with self._guard:
            if queued := self._is_queued(job):
                self._queues[job.activity.repository_id].remove(job)
            return queued

    def forget(self, job: _Job[Any]) -> None:
        with self._guard:
            self._unfinished.remove(job)

    def close(self) -> None:
        """Stop everything in order, and by force what takes too long."""
        with self._guard:
            self._closing = True
            jobs = self._unfinished[::-1]
        for job in jobs:
            job.interrupt()
        for job in jobs:
            if not job.ended.wait(_SECONDS_TO_STOP):
                job.stop()
                job.ended.wait(_SECONDS_TO_STOP)

    def _is_queued(self, job: _Job[Any]) -> bool:
        return job in self._queues.get(job.activity.repository_id, ())

    def _work_off(self, key: str) -> None:
        while True:
            with self._guard:
                if not self._queues[key]:
                    del self._queues[key]
                    return
                job = self._queues[key].popleft()
            job.execute()

"""A queue and a worker thread for each repository."""

import contextlib
import itertools
import threading
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, TypeVar, cast

from app.desktop.folders import Folders
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.events import Activity, Event, Job, JobEnded, JobKind
from app.jobs.running_job import RunningJob
from app.jobs.tasks import Control
from app.shortages import problem_of

T = TypeVar("T")

SECONDS_TO_STOP = 6.0
"""After that long, a stopped job's engine is killed. That costs no more than a checkpoint."""
SECONDS_TO_DIE = 4.0
_SECONDS_TO_QUIT = 30


class _Job(RunningJob, Generic[T]):
    def __init__(
        self,
        jobs: "Jobs",
        activity: Activity,
        announce: Callable[[Event], None],
        work: Callable[[RunningJob], T],
        on_cancel: Callable[[], None],
    ):
        super().__init__(jobs.folders, activity, announce)
        self._jobs = jobs
        self.dedup_key: Hashable = None
        self._work, self._on_cancel = work, on_cancel
        self._ending: JobEnded | None = None
        self.ended = threading.Event()

    def duplicates(self, other: "_Job[Any]") -> bool:
        ours, theirs = (
            (j.dedup_key, j.activity.kind, j.activity.repository_id) for j in (self, other)
        )
        return self.dedup_key is not None and ours == theirs and not other.activity.stopping

    def pause(self) -> None:
        if not self.activity.stopping:
            self._command(Control.PAUSE, paused=True)

    def resume(self) -> None:
        self._command(Control.RESUME, paused=False)

    def stop(self) -> None:
        is_first = not self.activity.stopping
        self._command(Control.STOP, stopping=True, paused=False)
        if self._jobs.withdraw(self):
            self.execute()
        elif is_first:
            with contextlib.suppress(RuntimeError):  # With no room for a thread, Stop twice.
                threading.Thread(target=self._enforce_stop, daemon=True).start()

    def _enforce_stop(self) -> None:
        """Only the user's own command may go on: it may be undoing what the one before did."""
        while not self.ended.wait(SECONDS_TO_STOP):
            if self.is_running_user_code:
                continue
            self.kill_engine()
            if not (self.ended.wait(SECONDS_TO_DIE) or self.is_running_user_code):
                # It hangs in the kernel. Its thread keeps the lock, and the queue, until it wakes.
                self._end(None, Problem(Reason.STOPPED))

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
                self.raise_if_stopped()
                result = self._work(self)
            finally:
                if self.activity.stopping and not self.interrupted:
                    self._on_cancel()
        except Exception as error:
            problem = problem_of(error)
        self._end(result, problem)

    def _end(self, result: T | None, problem: Problem | None) -> None:
        with self._guard:
            if self._ending:
                return
            self._ending = JobEnded(self.activity, result, problem)
            announce, self._announce = self._announce, lambda _: None
        self._jobs.forget(self)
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
        on_cancel: Callable[[], None] = lambda: None,
        dedup_key: Hashable = None,
    ) -> Job[T]:
        """Queues `work`. Without a repository, the job starts at once and publishes no events.

        `on_cancel` is called if the user stops the job, even while it is queued. If a job of this
        kind and repository is under way with the same `dedup_key`, that job is returned instead.
        """
        activity = Activity(next(self._ids), kind, plan_id, repository_id, stopping=self._closing)
        job = _Job(
            self, activity, self._publish if repository_id else lambda _: None, work, on_cancel
        )
        job.scheduled, job.interrupted, job.dedup_key = scheduled, self._closing, dedup_key
        key = repository_id or str(activity.job_id)
        with job._guard:
            with self._guard:
                if same := next(filter(job.duplicates, self._unfinished), None):
                    return same
                if key not in self._queues:
                    self._start_queue(key)
                self._unfinished.append(job)
                self._queues[key].append(job)
            job.report(activity.progress)
        return job

    def active(self, plan_id: str | None = None) -> list[Job[Any]]:
        """Running jobs first, then queued ones. Within each group, checks come last."""
        with self._guard:
            jobs = [job for job in self._unfinished if job.activity.repository_id]
            jobs.sort(key=lambda job: (self._is_queued(job), job.activity.kind is JobKind.CHECK))
        return [job for job in jobs if plan_id in (None, job.activity.plan_id)]

    def at(self, repository_id: str, plan_id: str | None = None) -> list[Job[Any]]:
        return [job for job in self.active(plan_id) if job.activity.repository_id == repository_id]

    def others_wait(self, repository_id: str) -> bool:
        return bool(self._queues.get(repository_id))

    def let_others_run(self, repository_id: str) -> None:
        """Runs the queued jobs on this thread. A long job calls this while it holds no lock."""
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
        with self._guard:
            self._closing = True
            jobs: list[Job[Any]] = list(self._unfinished)
        end_jobs(jobs)

    def _is_queued(self, job: _Job[Any]) -> bool:
        return job in self._queues.get(job.activity.repository_id, ())

    def _start_queue(self, key: str) -> None:
        try:
            threading.Thread(target=self._run_queue, args=[key], daemon=True).start()
        except RuntimeError as error:
            raise HaypileError.of(problem_of(error)) from None
        self._queues[key] = deque()

    def _run_queue(self, key: str) -> None:
        while True:
            with self._guard:
                if not self._queues[key]:
                    del self._queues[key]
                    return
                job = self._queues[key].popleft()
            job.execute()


def end_jobs(jobs: Sequence[Job[Any]]) -> None:
    """Stops the jobs cleanly, and a command of the user's too if it takes long."""
    for job in reversed(jobs):
        job.interrupt()
    for job in [*jobs, *jobs]:
        try:
            with contextlib.suppress(HaypileError):
                job.wait(_SECONDS_TO_QUIT)
        except TimeoutError:
            job.stop()

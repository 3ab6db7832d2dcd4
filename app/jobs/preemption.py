"""A long job releases its repository whenever other work wants it, and resumes afterwards."""

import contextlib
from collections.abc import Callable
from typing import TypeVar

from app.domain.errors import HaypileError, Reason, ignoring
from app.domain.events import Phase, Progress
from app.jobs.locks import RepositoryLock
from app.jobs.queue import Jobs
from app.jobs.running_job import RunningJob

T = TypeVar("T")


class Preemption:
    def __init__(self, jobs: Jobs, job: RunningJob, preemptible: bool = True):
        self._jobs, self._job = jobs, job
        self._preemptible = preemptible
        self._id = job.activity.repository_id
        self._repository = RepositoryLock(jobs.folders.lock(self._id))
        # Checks and parity share the repository's lock, so this one keeps them apart.
        self._long_job_lock = RepositoryLock(jobs.folders.lock(f"check-{self._id}"))

    def is_wanted(self, _message: object = None) -> bool:
        return self._preemptible and (
            self._jobs.others_wait(self._id)
            or self._repository.is_wanted()
            or (self._job.scheduled and self._long_job_lock.is_wanted())
        )

    def run(self, step: Callable[["Preemption"], T], locked: bool = True) -> T:
        """Runs the step, and runs it again each time that it stopped to give way.

        A `locked` step holds the repository's shared lock, and the one for long jobs.
        """
        while True:
            if self._preemptible:
                self._jobs.let_others_run(self._id)
            with ignoring(Reason.STOPPED), contextlib.ExitStack() as locks:
                if locked and self._preemptible:
                    locks.enter_context(self._long_job_lock.held(True, self._wait_for_long_job))
                    locks.enter_context(self._job.locked(exclusive=False))
                return step(self)
            self._wait_for_others()

    def _wait_for_long_job(self) -> None:
        if self._job.scheduled:
            raise HaypileError(Reason.DESTINATION_BUSY)
        self._job.report(Progress(Phase.WAITING_FOR_LOCK))
        if self._job.activity.stopping or self._jobs.others_wait(self._id):
            raise HaypileError(Reason.STOPPED)

    def _wait_for_others(self) -> None:
        job = self._job
        job.raise_if_stopped()
        if not job.activity.paused:
            job.report(Progress(Phase.QUEUED))
        while True:
            if self._preemptible:
                self._jobs.let_others_run(self._id)
            job.sleep()
            job.raise_if_stopped()
            if not job.activity.paused:
                return

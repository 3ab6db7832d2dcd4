"""A check lets go of its repository whenever other work wants it, and goes on afterwards."""

import contextlib
import time
from collections.abc import Callable
from typing import TypeVar

from app.borg.locks import RepositoryLock
from app.errors import HaypileError, Reason
from app.events import Phase, Progress
from app.jobs import RunningJob
from app.operations.context import Context

T = TypeVar("T")

_SECONDS_BETWEEN_LOOKS = 0.1


class Turns:
    def __init__(self, context: Context, job: RunningJob, gives_way: bool = True):
        self._jobs, self._job = context.jobs, job
        self._gives_way = gives_way
        self._id = job.activity.repository_id
        self._repository = RepositoryLock(context.folders.lock(self._id))
        # The repository's lock is shared, and two checks would overwrite each other's findings.
        self._checking = RepositoryLock(context.folders.lock(f"check-{self._id}"))

    def is_wanted(self, _message: object = None) -> bool:
        return self._gives_way and (
            self._jobs.others_wait(self._id)
            or self._repository.is_wanted()
            or (self._job.scheduled and self._checking.is_wanted())
        )

    def take(self, step: Callable[["Turns"], T], locked: bool = True) -> T:
        """Runs the step again each time it ends as stopped, unless the job itself was stopped."""
        while True:
            if self._gives_way:
                self._jobs.let_others_run(self._id)
            try:
                with contextlib.ExitStack() as locks:
                    if locked and self._gives_way:
                        locks.enter_context(self._checking.held(True, self._wait_for_a_check))
                        locks.enter_context(self._job.locked(exclusive=False))
                    return step(self)
            except HaypileError as error:
                if error.reason is not Reason.STOPPED:
                    raise
            self._stand_back()

    def _wait_for_a_check(self) -> None:
        if self._job.scheduled:
            raise HaypileError(Reason.DESTINATION_BUSY)
        self._job.report(Progress(Phase.WAITING_FOR_LOCK))
        if self._job.activity.stopping or self._jobs.others_wait(self._id):
            raise HaypileError(Reason.STOPPED)

    def _stand_back(self) -> None:
        job = self._job
        job.check()
        if not job.activity.paused:
            job.report(Progress(Phase.QUEUED))
        while True:
            if self._gives_way:
                self._jobs.let_others_run(self._id)
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            job.check()
            if not job.activity.paused:
                return

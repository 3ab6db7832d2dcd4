"""Thumbnails of stored pictures: those in the cache, and a job that makes the others."""

import time
from collections.abc import Callable, Sequence
from itertools import islice

from app.catalog.thumbnails import ThumbnailCache
from app.domain.backup import Entry
from app.domain.errors import HaypileError, Reason, ignoring
from app.domain.events import Job, JobKind
from app.domain.plan import Plan
from app.jobs.preemption import Preemption
from app.jobs.running_job import RunningJob
from app.jobs.tasks import MakeThumbnails, StoredFile, ThumbnailsMade
from app.operations.shared.catalogs import series_for
from app.operations.shared.operation import Operation

Wanted = Callable[[], Sequence[Entry]]
Made = Callable[[Entry, bytes | None], None]

_SECONDS_TO_LINGER = 3
"""The user often scrolls on, and opening a repository takes as long as a dozen thumbnails."""
_SECONDS_BETWEEN_LOOKS = 0.02


class Thumbnails(Operation):
    def cached(
        self, plan: Plan, repository_id: str, entries: Sequence[Entry]
    ) -> list[bytes | None]:
        """JPEGs, or None where there is none yet. It works while the destination is away."""
        with self._catalogs.view(plan, repository_id).reading() as reader:
            contents = [reader.content(entry.backup.id, entry.path) for entry in entries]
        with ignoring(Reason.CATALOG_DAMAGED):  # Or under a throwaway key. It is deleted now.
            return ThumbnailCache(self._catalogs.local_files(plan.at(repository_id))).get(contents)
        return [None] * len(entries)

    def make(self, plan: Plan, repository_id: str, wanted: Wanted, made: Made) -> Job[None]:
        """Makes those that `wanted` names at each moment, in its order. `made` gets each one, or
        None for a file that is no readable picture. Both are called on the job's thread.

        The job ends when nothing has been wanted for a while, or other work wants the destination.
        """
        jobs = self._context.jobs

        def work(job: RunningJob) -> None:
            destination = plan.at(repository_id)
            # Scrolling must not mount a drive again that was just called safe to unplug.
            if destination.drive and not job.unless_stopped(lambda: self._access.find(destination)):
                raise HaypileError(Reason.DESTINATION_ABSENT, destination.address)
            repo = self._access.spec_for_job(job, destination, may_prompt=False)
            task = MakeThumbnails(repo, series_for(plan), ThumbnailCache(repo.local))
            with job.locked(exclusive=False):
                job.run(task, listen=_Feed(job, Preemption(jobs, job), wanted, made).listen)

        return jobs.submit(JobKind.READ, plan.id, repository_id, work)


class _Feed:
    """Hands the engine a few files at a time, so that it never works on what was scrolled past."""

    def __init__(self, job: RunningJob, preemption: Preemption, wanted: Wanted, made: Made):
        self._job, self._preemption, self._wanted, self._made = job, preemption, wanted, made
        self._under_way: dict[StoredFile, Entry] = {}
        self._asked: set[StoredFile] = set()

    def listen(self, message: object) -> None:
        if isinstance(message, ThumbnailsMade):
            for file, jpeg in message.jpegs.items():
                self._made(self._under_way.pop(file), jpeg)
            self._job.answer(self._next(message))

    def _next(self, message: ThumbnailsMade) -> list[StoredFile] | None:
        deadline = time.monotonic() + _SECONDS_TO_LINGER
        while not (self._job.activity.stopping or self._preemption.is_wanted()):
            files = (((entry.backup.id, entry.path), entry) for entry in self._wanted())
            more = dict(islice((one for one in files if one[0] not in self._asked), message.room))
            if more or not message.is_idle:
                self._under_way |= more
                self._asked.update(more)
                return list(more)
            if time.monotonic() > deadline:
                break
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        return None

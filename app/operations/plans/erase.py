"""Erasing files from every backup of a plan.

An erasure is recorded for each destination before it starts, and can be repeated at any point.
So one that was interrupted, and one whose destination was absent, are the same thing: pending.
"""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from app.catalog import database
from app.catalog.local_files import LocalFiles
from app.desktop.sleep import holding_off_sleep
from app.domain.backup import Root
from app.domain.destination import Destination
from app.domain.erase import MAX_PATHS, EraseReport, Occurrences, PendingErase, is_erased, without
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.events import Job, JobKind, PlansChanged
from app.domain.paths import outermost
from app.domain.plan import Plan, Selection
from app.domain.run import FileNote, NoteKind, RunKind, Totals
from app.jobs.running_job import RunningJob
from app.jobs.tasks import Erase
from app.operations.integrity.parity import Parity
from app.operations.plans.erase_locally import erase_locally
from app.operations.shared.availability import AvailabilityProbe
from app.operations.shared.history import RunResult
from app.operations.shared.operation import Operation
from app.shortages import problem_of

RETRY_AFTER = timedelta(hours=1)


@dataclass
class Erasing(Operation):
    _availability: AvailabilityProbe
    _parity: Parity

    def __post_init__(self) -> None:
        self._pending = self._context.store.state.pending_erase

    def preview(self, plan: Plan, paths: Sequence[bytes]) -> list[Job[EraseReport]]:
        """One job for each destination. It reads the backups themselves, and changes nothing."""
        chosen = _checked(plan, paths)

        def work(job: RunningJob) -> EraseReport:
            destination = plan.at(job.activity.repository_id)
            try:
                task = self._task(job, plan, destination, chosen)
                with job.locked(exclusive=False):
                    return EraseReport(destination, job.run(replace(task, preview=True)))
            except HaypileError as error:
                return EraseReport(destination, problem=error.problem)

        submit = partial(self._context.jobs.submit, JobKind.READ, plan.id)
        return [submit(each.repository_id, work) for each in plan.destinations]

    def is_still_backed_up(self, plan: Plan, paths: Sequence[bytes]) -> bool:
        """Whether the plan would back up one of the paths again."""
        return _without(plan, paths) != plan.settings.selection

    def start(self, plan: Plan, paths: Sequence[bytes], exclude: bool) -> list[Job[EraseReport]]:
        """One job for each destination. Where it does not succeed, the erasure stays pending."""
        self._context.folders.require_lasting()
        plan = self._context.store.plans.get(plan.id)
        chosen = _checked(plan, paths)
        if exclude:
            self._context.store.plans.update(
                plan.id,
                lambda now: replace(
                    now, settings=replace(now.settings, selection=_without(now, chosen))
                ),
            )
        with self._context.store.transaction():
            for each in plan.destinations:
                pending = self._pending(plan.id, each.repository_id)
                pending.update(lambda old: PendingErase((*old.paths, *chosen)))
        for each in plan.destinations:  # Now, since a destination may stay away for months.
            database.discard(LocalFiles(self._context.folders, each.repository_id).thumbnails)
        self._context.publish(PlansChanged())
        return [self.resume(plan, each.repository_id) for each in plan.destinations]

    def resume(self, plan: Plan, repository_id: str, scheduled: bool = False) -> Job[EraseReport]:
        def on_cancel() -> None:
            if paths := self.pending(plan.id).get(repository_id):
                self.withdraw(plan.id, paths, repository_id)

        def work(job: RunningJob) -> EraseReport:
            report = self._run(job)
            self._parity.queue_after(job)
            return report

        jobs = self._context.jobs
        return jobs.submit(JobKind.ERASE, plan.id, repository_id, work, scheduled, on_cancel)

    def pending(self, plan_id: str) -> dict[str, tuple[bytes, ...]]:
        """The paths that are still to be erased, by repository id."""
        plans = [plan for plan in self._context.store.plans.all() if plan.id == plan_id]
        return {
            each.repository_id: tuple(outermost(paths))
            for plan in plans
            for each in plan.destinations
            if (paths := self._pending(plan_id, each.repository_id).get().paths)
        }

    def withdraw(self, plan_id: str, paths: Sequence[bytes], repository_id: str = "") -> None:
        """Cancels the pending erasure of these paths, at one destination or at all."""

        def rest(old: PendingErase) -> PendingErase:
            left = tuple(path for path in old.paths if not is_erased(path, paths))
            return replace(old, paths=left) if left else PendingErase()

        for each in [repository_id] if repository_id else self.pending(plan_id):
            self._pending(plan_id, each).update(rest)
        self._context.publish(PlansChanged())

    def run_due(self) -> list[Job[EraseReport]]:
        """Starts the pending erasures whose destinations are present again."""
        now, jobs = self._context.now(), []
        busy = {job.activity.repository_id for job in self._context.jobs.active()}
        for plan, destination in self._context.store.plans.destinations():
            repository_id = destination.repository_id
            pending = self._pending(plan.id, repository_id).get()
            if (
                pending.paths
                and (pending.tried is None or abs(now - pending.tried) > RETRY_AFTER)
                and not (repository_id in busy or self._access.is_busy(repository_id))
                and self._availability.look(destination).present
            ):
                self._note_attempt(plan.id, repository_id)
                jobs.append(self.resume(plan, repository_id, scheduled=True))
        return jobs

    def finish_pending(self, job: RunningJob) -> Problem | None:
        """Call within a backup's job. Returns why an erasure is still pending, if one is."""
        pending = self._pending(job.activity.plan_id, job.activity.repository_id).get()
        return self._run(job, automatic=True).problem if pending.paths else None

    def _run(self, job: RunningJob, automatic: bool = False) -> EraseReport:
        """Erases what is pending at the job's destination. A failure is part of the report."""
        plan_id, repository_id = job.activity.plan_id, job.activity.repository_id
        with job.locked(exclusive=True), holding_off_sleep():
            plan = self._context.store.plans.get(plan_id)
            report = EraseReport(destination := plan.at(repository_id))
            if not (paths := self.pending(plan_id).get(repository_id)):
                return report
            try:
                self._access.reach(destination)
            except Exception as error:
                return replace(report, problem=problem_of(error))
            self._note_attempt(plan_id, repository_id)

            def work() -> RunResult:
                nonlocal report
                occurrences = self._erase(job, plan, destination, paths, may_prompt=not automatic)
                report = replace(report, occurrences=occurrences)
                return RunResult(
                    Totals(occurrences.files, occurrences.size), _notes(destination, occurrences)
                )

            run = self._history.record(job, RunKind.ERASE, work, automatic).run
            if not run.problem:
                self._rebuild_catalogs(job, plan, destination)
            return replace(report, problem=run.problem)

    def _erase(
        self,
        job: RunningJob,
        plan: Plan,
        destination: Destination,
        paths: tuple[bytes, ...],
        may_prompt: bool,
    ) -> Occurrences:
        plan.require_active()
        self._check_states.require_undamaged(destination)
        occurrences = job.run(task := self._task(job, plan, destination, paths, may_prompt))
        erase_locally(
            self._context, self._check_states, plan.id, task.repo.local, occurrences.stored_paths
        )
        self.withdraw(plan.id, paths, destination.repository_id)
        self._context.store.wipe_deleted()  # Last, since the pending record had the paths too.
        return occurrences

    def _task(
        self,
        job: RunningJob,
        plan: Plan,
        destination: Destination,
        paths: tuple[bytes, ...],
        may_prompt: bool = True,
    ) -> Erase:
        repo = self._access.spec_for_job(job, destination, may_prompt)
        return Erase(repo, plan.id, paths, plan.settings.compression)

    def _rebuild_catalogs(self, job: RunningJob, plan: Plan, destination: Destination) -> None:
        """Rebuilds the catalogs, so that every plan can be browsed once the drive is unplugged."""
        sharing = self._context.store.plans.using(destination.repository_id)
        others = [each for each in sharing if each.id != plan.id]
        with contextlib.suppress(HaypileError):  # Browsing retries, and reports errors.
            self._catalogs.refresh(job, plan, destination, others=others)

    def _note_attempt(self, plan_id: str, repository_id: str) -> None:
        self._pending(plan_id, repository_id).change(tried=self._context.now())


def _without(plan: Plan, paths: Sequence[bytes]) -> Selection:
    selection = plan.settings.selection
    roots = [Root(source, os.path.realpath(source)) for source in selection.tops]
    return without(selection, paths, roots)


def _checked(plan: Plan, paths: Sequence[bytes]) -> tuple[bytes, ...]:
    plan.require_active()
    if len(paths) > MAX_PATHS:
        raise HaypileError(Reason.ERASE_TOO_MANY, subject=str(MAX_PATHS))
    if not _without(plan, paths).sources:
        raise HaypileError(Reason.ERASE_EVERYTHING)
    return tuple(outermost(paths))


def _notes(destination: Destination, occurrences: Occurrences) -> tuple[FileNote, ...]:
    """Notes where erased data remains, for the history of an erasure that nobody watched."""
    archives = (*occurrences.other_archives, *occurrences.unread_archives)
    holders = [*(each.path for each in occurrences.related), *map(os.fsencode, archives)]
    holders += [destination.address] if occurrences.append_only else []
    return tuple(FileNote(NoteKind.STILL_HELD, holder) for holder in holders)

"""Erasing files from every backup of a plan.

An erasure is recorded for each destination before it starts, and can be repeated at any point.
So one that was interrupted, and one whose destination was absent, are the same thing: pending.
"""

import contextlib
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial

from app.borg.erase_tasks import Erase
from app.desktop.sleep import holding_off_sleep
from app.errors import HaypileError, Reason, Remedy
from app.events import Job, JobKind, PlansChanged
from app.jobs import RunningJob, problem_of
from app.model.backup import Root
from app.model.erase import MAX_PATHS, EraseReport, PendingErase, Traces
from app.model.paths import outermost
from app.model.plan import Destination, Plan, Selection
from app.model.run import FileNote, NoteKind, RunDetails, RunKind, Totals
from app.operations.access import Access
from app.operations.context import Context
from app.operations.erase_here import erase_here
from app.operations.history import Achieved, History
from app.operations.status_presence import Lookout
from app.operations.verify_findings import Findings
from app.rules.erasing import is_erased, without

RETRY_AFTER = timedelta(hours=1)


class Erasing:
    def __init__(self, context: Context):
        self._context = context
        self._store = context.store.erasures
        self._access = Access(context)
        self._history = History(context)
        self._lookout = Lookout(self._access)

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
        """Whether `exclude` would change the plan."""
        return _without(plan, paths) != plan.settings.selection

    def start(self, plan: Plan, paths: Sequence[bytes], exclude: bool) -> list[Job[EraseReport]]:
        """One job for each destination. Where it does not succeed, the erasure stays pending."""
        plan = self._context.store.plans.get(plan.id)
        chosen = _checked(plan, paths)
        if exclude:
            self._context.store.plans.update(
                plan.id,
                lambda now: replace(
                    now, settings=replace(now.settings, selection=_without(now, chosen))
                ),
            )
        new = [PendingErase(plan.id, each.repository_id, chosen) for each in plan.destinations]
        self._change(lambda old: (*old, *new))
        return [self.resume(plan, each.repository_id) for each in plan.destinations]

    def resume(self, plan: Plan, repository_id: str, scheduled: bool = False) -> Job[EraseReport]:
        def give_up() -> None:
            if paths := self.pending(plan.id).get(repository_id):
                self.withdraw(plan.id, paths, repository_id)

        jobs = self._context.jobs
        return jobs.submit(JobKind.ERASE, plan.id, repository_id, self.catch_up, scheduled, give_up)

    def pending(self, plan_id: str) -> dict[str, tuple[bytes, ...]]:
        """The paths that are still to be erased, by repository id."""
        found: dict[str, list[bytes]] = {}
        for each in self._store.pending():
            if each.plan_id == plan_id:
                found.setdefault(each.repository_id, []).extend(each.paths)
        return {repository_id: tuple(outermost(paths)) for repository_id, paths in found.items()}

    def withdraw(self, plan_id: str, paths: Sequence[bytes], repository_id: str = "") -> None:
        """What is pending of these paths, at one destination or all, is no longer erased."""

        def rest(each: PendingErase) -> PendingErase:
            if each.plan_id != plan_id or repository_id not in ("", each.repository_id):
                return each
            return replace(each, paths=tuple(p for p in each.paths if not is_erased(p, paths)))

        self._change(lambda old: tuple(each for each in map(rest, old) if each.paths))

    def run_due(self) -> list[Job[EraseReport]]:
        """Starts what is pending at destinations that are back."""
        now, jobs = self._context.now(), []
        due = {
            (each.plan_id, each.repository_id)
            for each in self._store.pending()
            if each.tried is None or abs(now - each.tried) > RETRY_AFTER
        }
        busy = {job.activity.repository_id for job in self._context.jobs.active()}
        for plan_id, repository_id in due:
            plan = self._context.store.plans.get(plan_id)
            is_free = repository_id not in busy and not self._access.is_busy(repository_id)
            if is_free and self._lookout.look(plan.at(repository_id)).present:
                self._note_attempt(plan_id, repository_id)
                jobs.append(self.resume(plan, repository_id, scheduled=True))
        return jobs

    def around_backup(self, job: RunningJob, back_up: Callable[[], RunDetails]) -> RunDetails:
        """Erasing comes first, so that it spares a new file of the same name."""
        is_pending = job.activity.repository_id in self.pending(job.activity.plan_id)
        problem = self.catch_up(job, unasked=True).problem if is_pending else None
        details = back_up()
        if problem and problem.reason.remedy is not Remedy.REPAIR and details.run.counts_as_backup:
            self.catch_up(job, unasked=True)  # The backup has had it mounted, or unlocked.
        return details

    def catch_up(self, job: RunningJob, unasked: bool = False) -> EraseReport:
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

            def work() -> Achieved:
                nonlocal report
                traces = self._erase(job, plan, destination, paths, may_prompt=not unasked)
                report = replace(report, traces=traces)
                return Achieved(Totals(traces.files, traces.size), _notes(destination, traces))

            run = self._history.recording(job, RunKind.ERASE, work, unasked).run
            if not run.problem:
                self._list_files_again(job, repository_id)
            return replace(report, problem=run.problem)

    def _erase(
        self,
        job: RunningJob,
        plan: Plan,
        destination: Destination,
        paths: tuple[bytes, ...],
        may_prompt: bool,
    ) -> Traces:
        plan.require_active()
        Findings(self._context).require_undamaged(destination)
        traces = job.run(task := self._task(job, plan, destination, paths, may_prompt))
        erase_here(self._context, plan.id, task.repo.local, traces.stored_paths)
        self.withdraw(plan.id, paths, destination.repository_id)
        self._store.sweep()  # Last, since the record of the erasure had the paths too.
        return traces

    def _task(
        self,
        job: RunningJob,
        plan: Plan,
        destination: Destination,
        paths: tuple[bytes, ...],
        may_prompt: bool = True,
    ) -> Erase:
        repo = self._access.repo_for(job, destination, may_prompt)
        return Erase(repo, plan.id, paths, plan.settings.compression)

    def _list_files_again(self, job: RunningJob, repository_id: str) -> None:
        """So that every plan there can still be browsed once the drive is unplugged."""
        for plan in self._context.store.plans.all():
            for destination in plan.destinations:
                if destination.repository_id == repository_id:
                    with contextlib.suppress(HaypileError):  # Browsing tries again, and tells.
                        self._access.refresh_catalog(job, plan, destination)

    def _note_attempt(self, plan_id: str, repository_id: str) -> None:
        place, now = (plan_id, repository_id), self._context.now()
        self._store.update(
            lambda old: tuple(
                replace(each, tried=now) if (each.plan_id, each.repository_id) == place else each
                for each in old
            )
        )

    def _change(
        self, change: Callable[[tuple[PendingErase, ...]], tuple[PendingErase, ...]]
    ) -> None:
        self._store.update(change)
        self._context.publish(PlansChanged())


def _without(plan: Plan, paths: Sequence[bytes]) -> Selection:
    selection = plan.settings.selection
    roots = [Root(source, os.path.realpath(source)) for source in selection.sources]
    return without(selection, paths, roots)


def _checked(plan: Plan, paths: Sequence[bytes]) -> tuple[bytes, ...]:
    plan.require_active()
    if len(paths) > MAX_PATHS:
        raise HaypileError(Reason.ERASE_TOO_MANY, subject=str(MAX_PATHS))
    if not _without(plan, paths).sources:
        raise HaypileError(Reason.ERASE_EVERYTHING)
    return tuple(outermost(paths))


def _notes(destination: Destination, traces: Traces) -> tuple[FileNote, ...]:
    """What remains, for an erasure that nobody watched."""
    archives = (*traces.other_archives, *traces.unread_archives)
    places = [twin.path for twin in traces.twins] + [os.fsencode(name) for name in archives]
    places += [destination.folder] if traces.append_only else []
    return tuple(FileNote(NoteKind.STILL_HELD, place) for place in places)

"""Records runs, and marks those whose process died as interrupted."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import field, replace
from itertools import islice

from app.domain.errors import HaypileError, Problem, Reason
from app.domain.events import JobKind, Phase
from app.domain.run import (
    MOST_PICKS_NAMED,
    FileNote,
    HistoryEntry,
    NoteKind,
    Outcome,
    Run,
    RunDetails,
    RunKind,
    Totals,
    split_notes,
)
from app.domain.values import frozen
from app.jobs.locks import RepositoryLock
from app.jobs.running_job import RunningJob
from app.operations.shared.context import Context
from app.shortages import problem_of

_BEGUN = (Phase.BACKING_UP, Phase.RECONNECTING)


@frozen
class RunResult:
    totals: Totals = field(default_factory=Totals)
    notes: tuple[FileNote, ...] = ()
    backup_name: str | None = None
    problem: Problem | None = None
    """Why the run did not do everything."""


class History:
    def __init__(self, context: Context):
        self._context = context
        self._runs = context.store.runs

    def runs(self, plan_id: str, limit: int = 200) -> list[Run]:
        """Newest first."""
        self.mark_dead_runs()
        return self._runs.recent(plan_id, limit)

    def entries(self, plan_id: str, limit: int) -> list[HistoryEntry]:
        """Newest first. Without the password, a restore's entry names no files."""
        runs = self.runs(plan_id, limit)
        named = {run: (path,) for run, path in self._runs.first_shortfalls(plan_id).items()}
        restores = [run for run in runs if run.kind is RunKind.RESTORE]
        picked: dict[int, tuple[FileNote, ...]] = {}
        for repository_id in {run.repository_id for run in restores}:
            with contextlib.suppress(HaypileError):
                picked |= self._context.local_keys.names(repository_id).picks(restores)
        return [
            HistoryEntry(run, tuple(pick.path for pick in picked.get(run.id, ())))
            if run.kind is RunKind.RESTORE
            else HistoryEntry(run, named.get(run.id, ()))
            for run in runs
        ]

    def keep_picks(self, run: Run, paths: Iterable[bytes]) -> None:
        kept = islice(paths, MOST_PICKS_NAMED + 1)
        if picks := tuple(FileNote(NoteKind.PICKED, path) for path in kept):
            with contextlib.suppress(HaypileError):
                self._context.local_keys.names(run.repository_id).keep_picks(run, picks)

    def details(self, run_id: int, unlocks: bool = True) -> RunDetails:
        """Notes that name stored files need the password. Without it, one note counts them."""
        details = self._runs.details(run_id)
        public = tuple(note for note in details.notes if note.kind is not NoteKind.NAMES_LOCKED)
        if unlocks and public != details.notes:
            with contextlib.suppress(HaypileError):
                names = self._context.local_keys.names(details.run.repository_id)
                if private := names.notes(details.run):
                    return replace(details, notes=public + private)
        return details

    def finish(self, details: RunDetails) -> None:
        public, private = split_notes(details.notes)
        if private:
            with contextlib.suppress(HaypileError):
                names = self._context.local_keys.names(details.run.repository_id)
                names.keep_notes(details.run, private)
        self._runs.finish(replace(details, notes=public))

    def add(self, details: RunDetails) -> RunDetails:
        """Records a finished run. For checks: they release their lock, and would look dead."""
        details = replace(details, run=self._runs.add(details.run))
        self.finish(details)
        return details

    def mark_dead_runs(self) -> None:
        """An unfinished run whose lock is free was interrupted."""
        for run in self._runs.unfinished():
            lock = RepositoryLock(self._context.folders.lock(run.repository_id))
            if lock.is_free(exclusive=run.kind is RunKind.RESTORE):
                self._runs.mark_interrupted(run.id)

    def record(
        self, job: RunningJob, kind: RunKind, work: Callable[[], RunResult], automatic: bool = False
    ) -> RunDetails:
        """Run `work` under the repository's lock. A failure is an outcome, not an exception.

        `automatic` work counts as scheduled, even within a job that the user started.
        """
        plan_id, repository_id = job.activity.plan_id, job.activity.repository_id
        exclusive = kind is not RunKind.RESTORE
        with job.locked(exclusive):
            for run in self._runs.unfinished():
                if run.repository_id == repository_id and (exclusive or run.kind is not kind):
                    self._runs.mark_interrupted(run.id)
            job.log.clear()
            scheduled = job.scheduled or automatic
            now = self._context.now()
            run = Run(0, plan_id, repository_id, kind, now, None, Outcome.RUNNING, scheduled)
            run = self._runs.add(run)
            try:
                result = work()
            except Exception as error:
                begun = job.activity.progress.phase in _BEGUN
                result = RunResult(Totals(begun=begun), problem=problem_of(error))
            outcome = _outcome(result, job)
            run = replace(
                run,
                finished=self._context.now(),
                outcome=outcome,
                backup_name=result.backup_name,
                totals=result.totals,
                shortfalls=sum(note.kind.is_shortfall for note in result.notes),
                missing_sources=sum(n.kind is NoteKind.SOURCE_MISSING for n in result.notes),
                problem=result.problem,
            )
            details = RunDetails(run, result.notes, "\n".join(job.log))
            self.finish(details)
        return details


def _outcome(result: RunResult, job: RunningJob) -> Outcome:
    reason = result.problem.reason if result.problem else None
    if reason is Reason.STOPPED:
        return Outcome.INTERRUPTED if job.interrupted else Outcome.CANCELLED
    if any(note.kind.is_shortfall for note in result.notes):
        return Outcome.INCOMPLETE
    if reason is Reason.DESTINATION_ABSENT and result.problem and result.problem.detail:
        return Outcome.INTERRUPTED  # A detail means the engine lost it in mid-run.
    if reason is Reason.DESTINATION_ROLLED_BACK and job.activity.kind is JobKind.RESTORE:
        return Outcome.SUCCEEDED
    return Outcome.FAILED if reason else Outcome.SUCCEEDED

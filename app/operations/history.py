"""Records runs, and tells which unfinished ones are dead."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace

from app.borg.locks import RepositoryLock
from app.errors import HaypileError, Problem, Reason
from app.jobs import RunningJob, problem_of
from app.model.run import FileNote, NoteKind, Outcome, Run, RunDetails, RunKind, Totals, split_notes
from app.operations.context import Context


@dataclass(frozen=True)
class Achieved:
    totals: Totals
    notes: tuple[FileNote, ...] = ()
    backup_name: str | None = None
    problem: Problem | None = None
    """What kept it from doing the rest."""


class History:
    def __init__(self, context: Context):
        self._context = context
        self._runs = context.store.runs

    def runs(self, plan_id: str, limit: int = 200) -> list[Run]:
        """Newest first."""
        self.settle()
        return self._runs.recent(plan_id, limit)

    def details(self, run_id: int, unlocks: bool = True) -> RunDetails:
        """Without the password, one note stands for those that name stored files."""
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

    def record(self, details: RunDetails) -> RunDetails:
        """For a run that was never begun here."""
        details = replace(details, run=self._runs.record(details.run))
        self.finish(details)
        return details

    def settle(self) -> None:
        """An unfinished run whose lock is free was interrupted."""
        for run in self._runs.unfinished():
            lock = RepositoryLock(self._context.folders.lock(run.repository_id))
            if lock.is_free(exclusive=run.kind is RunKind.RESTORE):
                self._runs.mark_interrupted(run.id)

    def recording(
        self, job: RunningJob, kind: RunKind, work: Callable[[], Achieved], unasked: bool = False
    ) -> RunDetails:
        """Run `work` under the repository's lock. A failure is an outcome, not an exception.

        `unasked` work counts as scheduled, even within a job that the user started.
        """
        plan_id, repository_id = job.activity.plan_id, job.activity.repository_id
        exclusive = kind is not RunKind.RESTORE
        with job.locked(exclusive):
            for run in self._runs.unfinished():
                if run.repository_id == repository_id and (exclusive or run.kind is not kind):
                    self._runs.mark_interrupted(run.id)
            job.log.clear()
            scheduled = job.scheduled or unasked
            run = self._runs.begin(plan_id, repository_id, kind, self._context.now(), scheduled)
            try:
                achieved = work()
            except Exception as error:
                achieved = Achieved(Totals(), problem=problem_of(error))
            outcome = _outcome(achieved, job)
            run = replace(
                run,
                finished=self._context.now(),
                outcome=outcome,
                backup_name=achieved.backup_name,
                totals=achieved.totals,
                shortfalls=sum(note.kind.is_shortfall for note in achieved.notes),
                missing_sources=sum(n.kind is NoteKind.SOURCE_MISSING for n in achieved.notes),
                problem=achieved.problem,
            )
            details = RunDetails(run, achieved.notes, "\n".join(job.log))
            self.finish(details)
        return details


def _outcome(achieved: Achieved, job: RunningJob) -> Outcome:
    reason = achieved.problem.reason if achieved.problem else None
    if reason is Reason.STOPPED:
        return Outcome.INTERRUPTED if job.interrupted else Outcome.CANCELLED
    if any(note.kind.is_shortfall for note in achieved.notes):
        return Outcome.INCOMPLETE
    if reason is Reason.DESTINATION_ABSENT and achieved.problem and achieved.problem.detail:
        return Outcome.INTERRUPTED  # Only the engine gives a detail: it was there at the start.
    return Outcome.FAILED if reason else Outcome.SUCCEEDED

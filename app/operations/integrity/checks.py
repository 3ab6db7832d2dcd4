"""Runs checks. Each continues where the last one stopped, and ends with a test restore."""

from dataclasses import dataclass, replace
from functools import partial

from app.domain import checks
from app.domain.checks import CheckResult, CheckState
from app.domain.damage import Damage, Harm
from app.domain.destination import Destination
from app.domain.errors import Problem, Reason, Remedy
from app.domain.events import Job, JobKind
from app.domain.plan import Plan
from app.domain.run import FileNote, NoteKind, Outcome, Run, RunDetails, RunKind, damaged_list_notes
from app.jobs.preemption import Preemption
from app.jobs.running_job import RunningJob
from app.operations.integrity.check_run import CheckRun
from app.operations.shared.operation import Operation
from app.shortages import problem_of

_MAX_NOTES = 1000
_NOTES = {
    Harm.DAMAGED: NoteKind.DAMAGED,
    Harm.ZEROED: NoteKind.ZEROED,
    Harm.DIFFERENT: NoteKind.DIFFERENT,
}


@dataclass
class Checks(Operation):
    def __post_init__(self) -> None:
        self.damage, self.state = self._check_states.damage, self._check_states.get

    def start(
        self,
        plan: Plan,
        repository_id: str | None = None,
        full: bool = False,
        scheduled: bool = False,
    ) -> list[Job[CheckResult]]:
        """Returns a job for each destination. A check that is under way is not started twice."""
        submit = partial(
            self._context.jobs.submit, JobKind.CHECK, plan.id, dedup_key=(plan.id, full)
        )
        work = partial(self._work, full=full)
        return [submit(d.repository_id, work, scheduled) for d in plan.at_or_all(repository_id)]

    def recheck(
        self, job: RunningJob, plan: Plan, destination: Destination, full: bool = False
    ) -> Damage:
        """Rechecks the known damage, or everything, within a job that already holds the lock."""
        check = self._new_run(job, plan, destination)
        Preemption(self._context.jobs, job, preemptible=False).run(
            check.read_all if full else check.read_again
        )
        return self.damage(destination.repository_id)

    def _new_run(self, job: RunningJob, plan: Plan, destination: Destination) -> CheckRun:
        return CheckRun(*self._shared, job, plan, destination)

    def _work(self, job: RunningJob, full: bool) -> CheckResult:
        context, repository_id = self._context, job.activity.repository_id
        plan = context.store.plans.get(job.activity.plan_id)
        destination, began = plan.at(repository_id), context.now()
        check = self._new_run(job, plan, destination)
        preemption = Preemption(context.jobs, job)
        seconds = checks.budget(self.state(repository_id), destination, began)
        problem = None
        try:
            preemption.run(check.read_all if full else partial(check.read_on, seconds))
            check.test_restore(preemption)
        except Exception as error:
            problem = problem_of(error)
        state = self._check_states.update(repository_id, partial(self._ended, job, problem))
        damage = self.damage(repository_id)
        outcome = _outcome(job, problem, state)
        notes = _notes(damage) if outcome in (Outcome.SUCCEEDED, Outcome.INCOMPLETE) else ()
        run = Run(
            0, plan.id, repository_id, RunKind.CHECK, began, context.now(), outcome, job.scheduled
        )
        run = replace(
            run,
            totals=check.totals,
            shortfalls=state.alarm.files if state.alarm else 0,
            problem=problem,
        )
        details = RunDetails(run, notes, "\n".join(job.log))
        # A scheduled check that only has to wait is left out of the history.
        if not (job.scheduled and outcome is Outcome.FAILED and not state.failure):
            details = self._history.add(details)
        return CheckResult(details, damage, state)

    def _ended(self, job: RunningJob, problem: Problem | None, state: CheckState) -> CheckState:
        now = self._context.now()
        if problem is None:
            return replace(state, tried=now, checked=now, problem=None)
        if problem.reason is Reason.STOPPED and not job.interrupted:
            return replace(state, tried=now, problem=state.failure)  # No retry within the hour.
        is_nothing_new = problem.reason.remedy is Remedy.WAIT and state.failure
        return replace(state, tried=now, problem=state.problem if is_nothing_new else problem)


def _outcome(job: RunningJob, problem: Problem | None, state: CheckState) -> Outcome:
    if problem and problem.reason is Reason.STOPPED:
        return Outcome.INTERRUPTED if job.interrupted else Outcome.CANCELLED
    if problem:
        return Outcome.FAILED
    return Outcome.INCOMPLETE if state.alarm else Outcome.SUCCEEDED


def _notes(damage: Damage) -> tuple[FileNote, ...]:
    lists = damaged_list_notes(backup.name for backup in damage.backups if backup.unreadable)
    files = [
        FileNote(kind, path)
        for harm, kind in _NOTES.items()
        for path in damage.paths(harm)[:_MAX_NOTES]
    ]
    return (*lists, *files)

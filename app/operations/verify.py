"""Checks: each reads on where the last one stopped, and ends with a test restore."""

import threading
from dataclasses import replace
from functools import partial

from app.errors import Problem, Reason, Remedy
from app.events import Job, JobKind
from app.jobs import RunningJob, problem_of
from app.model.damage import Damage, Harm
from app.model.plan import Destination, Plan
from app.model.proof import Checked, Proof
from app.model.run import FileNote, NoteKind, Outcome, Run, RunDetails, RunKind
from app.operations.context import Context
from app.operations.history import History
from app.operations.verify_findings import Findings
from app.operations.verify_steps import Steps
from app.operations.verify_turns import Turns
from app.rules import checks

_MAX_NOTES = 1000
_NOTES = {
    Harm.DAMAGED: NoteKind.DAMAGED,
    Harm.ZEROED: NoteKind.ZEROED,
    Harm.DIFFERENT: NoteKind.DIFFERENT,
}


class Checks:
    def __init__(self, context: Context):
        self._context = context
        self._findings = Findings(context)
        self._starting = threading.Lock()
        self._started: dict[tuple[str, str, bool], Job[Checked]] = {}
        self.damage = self._findings.damage
        self.proof = self._findings.proof

    def start(
        self,
        plan: Plan,
        repository_id: str | None = None,
        full: bool = False,
        scheduled: bool = False,
    ) -> list[Job[Checked]]:
        """One job for each destination. One that is already under way is not doubled."""
        destinations = [plan.at(repository_id)] if repository_id else plan.destinations
        jobs, work = self._context.jobs, partial(self._work, full=full)
        keys = [(plan.id, each.repository_id, full) for each in destinations]
        with self._starting:
            active = [job for job in jobs.active() if not job.activity.stopping]
            self._started = {key: job for key, job in self._started.items() if job in active}
            for key in keys:
                if key not in self._started:
                    self._started[key] = jobs.submit(
                        JobKind.CHECK, plan.id, key[1], work, scheduled
                    )
            return [self._started[key] for key in keys]

    def examine(
        self, job: RunningJob, plan: Plan, destination: Destination, full: bool = False
    ) -> Damage:
        """Inside a job that holds the lock: looks at the known damage again, or at everything."""
        steps = Steps(self._context, job, plan, destination)
        Turns(self._context, job, gives_way=False).take(
            steps.read_all if full else steps.read_again
        )
        return self.damage(destination.repository_id)

    def _work(self, job: RunningJob, full: bool) -> Checked:
        context, repository_id = self._context, job.activity.repository_id
        plan = context.store.plans.get(job.activity.plan_id)
        destination, began = plan.at(repository_id), context.now()
        steps = Steps(context, job, plan, destination)
        turns = Turns(context, job)
        seconds = checks.budget(self.proof(repository_id), destination, began)
        problem = None
        try:
            turns.take(steps.read_all if full else partial(steps.read_on, seconds))
            steps.try_restore(turns)
        except Exception as error:
            problem = problem_of(error)
        proof = self._findings.change_proof(repository_id, partial(self._ended, job, problem))
        damage = self.damage(repository_id)
        outcome = _outcome(job, problem, proof)
        notes = _notes(damage) if outcome in (Outcome.SUCCEEDED, Outcome.INCOMPLETE) else ()
        run = Run(
            0, plan.id, repository_id, RunKind.CHECK, began, context.now(), outcome, job.scheduled
        )
        run = replace(
            run,
            totals=steps.totals,
            shortfalls=proof.alarm.files if proof.alarm else 0,
            problem=problem,
        )
        details = RunDetails(run, notes, "\n".join(job.log))
        # Waiting is quiet.
        if not (job.scheduled and outcome is Outcome.FAILED and not proof.failure):
            details = History(context).record(details)
        return Checked(details, damage, proof)

    def _ended(self, job: RunningJob, problem: Problem | None, proof: Proof) -> Proof:
        now = self._context.now()
        if problem is None:
            return replace(proof, tried=now, checked=now, problem=None)
        if problem.reason is Reason.STOPPED and not job.interrupted:
            return replace(proof, tried=now, problem=proof.failure)  # Not again within the hour.
        is_nothing_new = problem.reason.remedy is Remedy.WAIT and proof.failure
        return replace(proof, tried=now, problem=proof.problem if is_nothing_new else problem)


def _outcome(job: RunningJob, problem: Problem | None, proof: Proof) -> Outcome:
    if problem and problem.reason is Reason.STOPPED:
        return Outcome.INTERRUPTED if job.interrupted else Outcome.CANCELLED
    if problem:
        return Outcome.FAILED
    return Outcome.INCOMPLETE if proof.alarm else Outcome.SUCCEEDED


def _notes(damage: Damage) -> tuple[FileNote, ...]:
    lists = [
        FileNote(NoteKind.LIST_DAMAGED, backup.name.encode(errors="surrogateescape"))
        for backup in damage.backups
        if backup.unreadable
    ]
    files = [
        FileNote(kind, path)
        for harm, kind in _NOTES.items()
        for path in damage.paths(harm)[:_MAX_NOTES]
    ]
    return (*lists, *files)

"""Keeps parity up to date, in a job of its own that gives way to all other work."""

import contextlib
import shutil
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from app.domain.destination import Destination
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.events import Job, JobKind
from app.domain.parity import ParityState
from app.domain.plan import Role
from app.jobs.preemption import Preemption
from app.jobs.running_job import RunningJob
from app.jobs.tasks import ParityResult, UpdateParity
from app.operations.shared.availability import AvailabilityProbe
from app.operations.shared.operation import Operation
from app.shortages import problem_of

RETRY_AFTER = timedelta(hours=1)


@dataclass
class Parity(Operation):
    _availability: AvailabilityProbe

    def __post_init__(self) -> None:
        self._state = self._context.store.state.parity
        self.outcomes: dict[str, ParityState] = {}
        """How this process's last job for each repository ended."""

    def state(self, repository_id: str) -> ParityState:
        return self._state(repository_id).get()

    def lacks_program(self) -> bool:
        return shutil.which("par2") is None

    def under_way(self) -> list[Job[ParityState]]:
        return [job for job in self._context.jobs.active() if job.activity.kind is JobKind.PARITY]

    def start(
        self, plan_id: str, repository_id: str, thorough: bool = False, scheduled: bool = False
    ) -> Job[ParityState] | None:
        """Returns None if there is no parity to make or remove. Failures go into the state."""
        if not self._falls_behind(repository_id):
            return None
        work, jobs = partial(self._work, thorough=thorough), self._context.jobs
        return jobs.submit(
            JobKind.PARITY, plan_id, repository_id, work, scheduled, dedup_key="any plan"
        )

    def queue_after(self, job: RunningJob) -> None:
        """The last step of every job that writes to a repository. Parity is queued before that job
        ends, so that the repository never looks idle in between and gets its drive ejected.
        """
        activity = job.activity
        with contextlib.suppress(HaypileError):  # A failure here must not fail the job.
            if not activity.stopping:
                thorough = activity.kind is JobKind.REPAIR
                self.start(activity.plan_id, activity.repository_id, thorough)
            elif self._wanted(activity.repository_id):
                self._state(activity.repository_id).change(is_behind=True)

    def update_within(self, job: RunningJob) -> bool:
        """For a job that holds the repository, and after which it may be out of reach.

        Returns False if that is left to `queue_after`, as when it gave way to other work.
        """
        repository_id, problem = job.activity.repository_id, None
        try:
            if not self._falls_behind(repository_id):
                return True
            self._update(job, False, Preemption(self._context.jobs, job))
        except Exception as error:
            problem = problem_of(error)
        if problem and problem.reason is Reason.STOPPED:
            return False
        self._record(repository_id, problem)
        return True

    def _falls_behind(self, repository_id: str) -> bool:
        """Notes that an update is owed, unless there is no parity to make or remove."""
        has_parity = bool(self._wanted(repository_id) or self.state(repository_id).percent)
        if has_parity:
            self._state(repository_id).change(is_behind=True)
        return has_parity

    def run_due(self) -> list[Job[ParityState]]:
        """Resumes interrupted updates, and applies a changed parity setting."""
        jobs = []
        busy = {job.activity.repository_id for job in self._context.jobs.active()}
        for plan, each in self._context.store.plans.destinations():
            if each.repository_id not in busy and self._is_due(each):
                busy.add(each.repository_id)
                jobs.append(self.start(plan.id, each.repository_id, scheduled=True))
        return [job for job in jobs if job]

    def _is_due(self, destination: Destination) -> bool:
        repository_id = destination.repository_id
        state, wanted = self.state(repository_id), self._wanted(repository_id)
        was_just_tried = state.tried and abs(self._context.now() - state.tried) < RETRY_AFTER
        return (
            bool(wanted or state.percent)
            and (state.is_behind or wanted != state.percent)
            and not (was_just_tried and state.problem)
            and not self._access.is_busy(repository_id)
            and bool(self._availability.look(destination).present)
        )

    def _wanted(self, repository_id: str) -> int:
        """The highest percentage that any active plan at the repository asks for."""
        asked = (
            plan.settings.parity
            for plan in self._context.store.plans.using(repository_id)
            if plan.role is Role.ACTIVE and plan.at(repository_id).location.supports_parity
        )
        return max(asked, default=0)

    def _work(self, job: RunningJob, thorough: bool) -> ParityState:
        repository_id, problem = job.activity.repository_id, None
        try:
            update = partial(self._update, job, thorough)
            Preemption(self._context.jobs, job).run(update)
        except Exception as error:
            problem = problem_of(error)
        if problem == Problem(Reason.STOPPED) and job.interrupted:
            problem = None  # No back-off: resume at the next start.
        return self._record(repository_id, problem)

    def _record(self, repository_id: str, problem: Problem | None) -> ParityState:
        state = self._state(repository_id).change(tried=self._context.now(), problem=problem)
        self.outcomes[repository_id] = state
        return state

    def _update(self, job: RunningJob, thorough: bool, preemption: Preemption) -> None:
        repository_id = job.activity.repository_id
        destination = self._context.store.plans.get(job.activity.plan_id).at(repository_id)
        percent, state = self._wanted(repository_id), self.state(repository_id)
        self._check_states.require_no_repair(destination)
        if percent:
            self._state(repository_id).change(percent=percent)
        else:
            self._check_states.require_undamaged(destination)
        folder = job.unless_stopped(partial(self._access.reach, destination))
        repo = self._access.spec_without_password(destination, folder)
        task = UpdateParity(repo, percent, state.proofread_to, thorough)
        self._save(repository_id, percent, job.run(task, preemption.is_wanted))

    def _save(self, repository_id: str, percent: int, result: ParityResult) -> None:
        if result.damage.needs_repair:
            known = self._check_states.damage(repository_id)
            self._check_states.save_damage(repository_id, known.joined(result.damage))
        self._state(repository_id).change(
            percent=percent, is_behind=False, size=result.size, proofread_to=result.proofread_to
        )

"""Keeps parity up to date, in a job of its own that gives way to all other work."""

import shutil
import threading
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from app.borg.repair_tasks import Covered, UpdateParity
from app.borg.tasks import Repo
from app.errors import HaypileError, Problem, Reason
from app.events import Event, Job, JobEnded, JobKind
from app.jobs import RunningJob, problem_of
from app.model.parity import ParityState
from app.model.plan import Destination, Plan, Role
from app.operations.access import Access
from app.operations.context import Context
from app.operations.status_presence import Lookout
from app.operations.verify_findings import Findings
from app.operations.verify_turns import Turns

RETRY_AFTER = timedelta(hours=1)

_WRITERS = (JobKind.BACKUP, JobKind.PRUNE, JobKind.ERASE, JobKind.REPAIR)


class Parity:
    def __init__(self, context: Context):
        self._context, self._stored = context, context.store.preferences
        self._access, self._findings = Access(context), Findings(context)
        self._lookout = Lookout(self._access)
        self._starting = threading.Lock()
        self.outcomes: dict[str, ParityState] = {}
        """How this process's last job for each repository ended."""

    def state(self, repository_id: str) -> ParityState:
        return self._stored.get(f"parity {repository_id}", ParityState, ParityState())

    def lacks_program(self) -> bool:
        return shutil.which("par2") is None

    def under_way(self, plan_id: str | None = None) -> list[Job[ParityState]]:
        jobs = self._context.jobs.active(plan_id)
        return [job for job in jobs if job.activity.kind is JobKind.PARITY]

    def start(
        self, plan: Plan, repository_id: str, thorough: bool = False, scheduled: bool = False
    ) -> Job[ParityState] | None:
        """None where there is no parity to make or remove. A failure is part of the state."""
        if not (self._wanted(repository_id) or self.state(repository_id).percent):
            return None
        self._change(repository_id, is_behind=True)
        work = partial(self._work, plan=plan, thorough=thorough)
        with self._starting:
            for job in self.under_way():
                if job.activity.repository_id == repository_id and not job.activity.stopping:
                    return job
            return self._context.jobs.submit(
                JobKind.PARITY, plan.id, repository_id, work, scheduled
            )

    def run_due(self) -> list[Job[ParityState]]:
        """Goes on with what was interrupted, and follows a change of the setting."""
        jobs = []
        busy = {job.activity.repository_id for job in self._context.jobs.active()}
        for plan in self._context.store.plans.all():
            for each in plan.destinations:
                if each.repository_id not in busy and self._is_due(each):
                    busy.add(each.repository_id)
                    jobs.append(self.start(plan, each.repository_id, scheduled=True))
        return [job for job in jobs if job]

    def _is_due(self, destination: Destination) -> bool:
        repository_id = destination.repository_id
        state, wanted = self.state(repository_id), self._wanted(repository_id)
        is_resting = state.tried and abs(self._context.now() - state.tried) < RETRY_AFTER
        return (
            bool(wanted or state.percent)
            and (state.is_behind or wanted != state.percent)
            and not (is_resting and state.problem)
            and not self._access.is_busy(repository_id)
            and bool(self._lookout.look(destination).present)
        )

    def _wanted(self, repository_id: str) -> int:
        """The most that any plan there asks for."""
        asked = (
            plan.settings.parity
            for plan in self._context.store.plans.all()
            for each in plan.destinations
            if each.repository_id == repository_id and not each.server and plan.role is Role.ACTIVE
        )
        return max(asked, default=0)

    def hear(self, event: Event) -> None:
        """The job that ended has not yet told those who wait for it, so they find ours."""
        if isinstance(event, JobEnded) and event.activity.kind in _WRITERS:
            activity = event.activity
            if activity.stopping:
                if event.result and self._wanted(activity.repository_id):
                    self._change(activity.repository_id, is_behind=True)
                return
            for plan in self._context.store.plans.all():
                if plan.id == activity.plan_id:
                    self.start(plan, activity.repository_id, activity.kind is JobKind.REPAIR)

    def _work(self, job: RunningJob, plan: Plan, thorough: bool) -> ParityState:
        repository_id, problem = job.activity.repository_id, None
        try:
            update = partial(self._update, job, plan, thorough)
            Turns(self._context, job).take(update)
        except Exception as error:
            problem = problem_of(error)
        if problem == Problem(Reason.STOPPED) and job.interrupted:
            problem = None  # The next start goes on at once.
        state = self._change(repository_id, tried=self._context.now(), problem=problem)
        self.outcomes[repository_id] = state
        return state

    def _update(self, job: RunningJob, plan: Plan, thorough: bool, turns: Turns) -> None:
        repository_id = job.activity.repository_id
        destination = self._context.store.plans.get(plan.id).at(repository_id)
        percent, state = self._wanted(repository_id), self.state(repository_id)
        if self._findings.is_mid_repair(repository_id):
            raise HaypileError(Reason.REPAIR_UNFINISHED, destination.folder)
        if percent:
            self._change(repository_id, percent=percent)
        else:
            self._findings.require_undamaged(destination)
        folder = job.unless_stopped(partial(self._access.reach, destination))
        repo = Repo(folder, repository_id, destination.encrypted, self._context.folders, None)
        task = UpdateParity(repo, percent, state.proofread_to, thorough)
        self._keep(repository_id, percent, job.run(task, turns.is_wanted))

    def _keep(self, repository_id: str, percent: int, covered: Covered) -> None:
        if covered.damage.needs_repair:
            known = self._findings.damage(repository_id)
            self._findings.keep_damage(repository_id, known.joined(covered.damage))
        self._change(
            repository_id,
            percent=percent,
            is_behind=False,
            size=covered.size,
            proofread_to=covered.proofread_to,
        )

    def _change(self, repository_id: str, **changes: Any) -> ParityState:
        change = partial(replace, **changes)
        return self._stored.update(f"parity {repository_id}", ParityState, ParityState(), change)

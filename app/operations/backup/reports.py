"""Reports a plan's backups to its heartbeat. Jobs that overlap are one run, with one report.

It only listens to the jobs, and sends from other threads, so it can neither fail nor delay one.
"""

import contextlib
import threading
import uuid
from collections.abc import Iterator
from concurrent import futures
from dataclasses import dataclass, field

from app.desktop.hanging import in_background
from app.domain.due import RUNS_NEEDED
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.events import Activity, Event, JobChanged, JobEnded, JobKind, Phase
from app.domain.health import standing_problem
from app.domain.heartbeat import Signal, final_signal
from app.domain.keys import KEYRING_REASONS
from app.domain.run import Outcome, Run, RunDetails, RunKind
from app.operations.plans.heartbeats import Heartbeats
from app.operations.shared.context import Context

_WRITING = (Phase.BACKING_UP, Phase.FINISHING)
"""The start is sent only now. A run that merely waits must not start the monitor's timer."""


@dataclass
class _Report:
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    jobs: set[int] = field(default_factory=set)
    """Those that have not ended."""
    runs: list[Run] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    has_started: bool = False


class Reports:
    def __init__(self, context: Context, heartbeats: Heartbeats, interactive: bool):
        self._store, self._heartbeats, self._interactive = context.store, heartbeats, interactive
        self._guard = threading.Lock()
        self._open: dict[str, _Report] = {}
        self._gathering = 0
        self._last_sent: dict[str, futures.Future[None]] = {}
        self._last_ending: dict[str, futures.Future[None]] = {}
        context.subscribe(self._on_event)

    @contextlib.contextmanager
    def as_one_run(self) -> Iterator[None]:
        """A plan's jobs that start in the block are one run, even if the first ends at once."""
        with self._guard:
            self._gathering += 1
        try:
            yield
        finally:
            with self._guard:
                self._gathering -= 1
                self._end_those_done()

    def wait(self) -> None:
        """Until the end of each run is reported, or given up. Nobody waits for a start alone."""
        with self._guard:
            endings = list(self._last_ending.values())
        futures.wait(endings)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, JobChanged | JobEnded) and event.activity.kind is JobKind.BACKUP:
            with self._guard, _leaving_it_to_the_monitor():
                if isinstance(event, JobEnded):
                    self._on_end(event)
                else:
                    self._on_change(event.activity)

    def _on_change(self, job: Activity) -> None:
        report, phase = self._open.get(job.plan_id), job.progress.phase
        if report and job.job_id in report.jobs:
            if phase in _WRITING and not report.has_started:
                report.has_started = True
                self._send(job.plan_id, Signal.START, report.id)
        elif phase is Phase.QUEUED and self._heartbeats.is_ready(job.plan_id):
            report = self._open.setdefault(job.plan_id, _Report())
            if any(run.repository_id == job.repository_id for run in report.runs):
                # The next run has begun. An upload that takes days must not silence the others.
                self._open[job.plan_id] = _Report(jobs={*report.jobs, job.job_id})
                self._end(job.plan_id, report)
            else:
                report.jobs.add(job.job_id)

    def _on_end(self, ended: JobEnded) -> None:
        report = self._open.get(ended.activity.plan_id)
        if report and ended.activity.job_id in report.jobs:
            report.jobs.remove(ended.activity.job_id)
            if isinstance(ended.result, RunDetails):
                report.runs.append(ended.result.run)
            elif ended.problem:
                report.problems.append(ended.problem)
            self._end_those_done()

    def _end_those_done(self) -> None:
        for plan_id, report in list(self._open.items()):
            if not (report.jobs or self._gathering):
                with _leaving_it_to_the_monitor():
                    self._end(plan_id, self._open.pop(plan_id))

    def _end(self, plan_id: str, report: _Report) -> None:
        runs = [run for run in report.runs if not self._asks_for_password(run)]
        made = {run.repository_id for run in runs if run.counts_as_backup}
        others = {each.repository_id for each in self._store.plans.get(plan_id).destinations} - made
        troubled = any(self._has_standing_failure(plan_id, each) for each in others)
        if (signal := final_signal(runs, report.problems, troubled)) is not None:
            self._send(plan_id, signal, report.id)

    def _has_standing_failure(self, plan_id: str, repository_id: str) -> bool:
        recent = self._store.runs.recent(plan_id, RUNS_NEEDED, repository_id, RunKind.BACKUP)
        ended = (run for run in recent if run.outcome is not Outcome.RUNNING)
        problem = standing_problem([run for run in ended if not self._asks_for_password(run)])
        # If another destination made a backup, the commands have been approved since.
        return problem is not None and problem.reason is not Reason.COMMANDS_UNAPPROVED

    def _asks_for_password(self, run: Run) -> bool:
        """Whether the user is there to type it, after which the run starts again."""
        reason = run.problem.reason if run.problem else None
        lacks_it = reason is not None and (reason.needs_password or reason in KEYRING_REASONS)
        return lacks_it and self._interactive and not run.scheduled

    def _send(self, plan_id: str, signal: Signal, run_id: str) -> None:
        earlier = self._last_sent.get(plan_id)

        def send() -> None:
            futures.wait([earlier] if earlier else [])
            problem = self._heartbeats.send(plan_id, signal, run_id)
            if signal is not Signal.START:
                self._heartbeats.record(plan_id, problem)

        if self._heartbeats.is_ready(plan_id):
            self._last_sent[plan_id] = in_background(send)
            if signal is not Signal.START:
                self._last_ending[plan_id] = self._last_sent[plan_id]


def _leaving_it_to_the_monitor() -> contextlib.suppress:
    """Without the settings, or room for a thread, nothing is sent. The monitor notices silence."""
    return contextlib.suppress(HaypileError, RuntimeError)

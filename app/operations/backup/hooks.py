"""Runs the user's commands before and after one backup run.

- Each destination's run has its own. Runs take turns, or one run's "after" would undo what
  another's "before" had prepared.
- If "before" fails, nothing is backed up. Status 75 skips the run, and is no failure.
- Once a run has reached "before", "after" always runs. If that fails, the backup stays good.
- "On failure" runs last. A stopped run is no failure, and neither are skipped files, nor a
  scheduled run that has to wait.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from app.desktop.shell import Shell
from app.domain.commands import Commands, Purpose, Script, variables
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Problem, Reason, Remedy
from app.domain.events import Phase, Progress
from app.domain.plan import Plan
from app.domain.run import Outcome, Run, RunDetails
from app.jobs import locks
from app.jobs.running_job import RunningJob
from app.operations.shared.context import Context

_SKIPS = "exit status 75"
"""EX_TEMPFAIL, which borgmatic calls a soft failure."""
_NO_FAILURES = (Reason.STOPPED, Reason.COMMAND_SKIPPED)


class Hooks:
    def __init__(self, context: Context, job: RunningJob):
        self._context, self._job = context, job
        self._commands = Commands()
        self._variables: dict[str, str] = {}
        self._begun = False
        self._printed_before: list[str] = []

    @contextlib.contextmanager
    def one_run_at_a_time(self) -> Iterator[None]:
        """Waits for the plan's other runs. If the block raises, this runs the "after" command."""
        plan = self._context.store.plans.get(self._job.activity.plan_id)
        with locks.opened(self._context.folders.lock(f"commands-{plan.id}")) as lock:
            takes_turns = plan.settings.commands.before or plan.settings.commands.after
            while takes_turns and not locks.try_lock(lock, True):
                if self._job.activity.progress.phase is not Phase.QUEUED:
                    self._job.report(Progress(Phase.QUEUED))
                self._job.sleep()
            try:
                yield
            except Exception:
                self._run_after({"HAYPILE_OUTCOME": Outcome.FAILED}, True, [])
                raise

    def before(self, plan: Plan, destination: Destination) -> None:
        """Call once the plan's commands are approved. A second call runs nothing."""
        self._job.raise_if_stopped()
        if self._begun:
            return
        self._begun, self._commands = True, plan.settings.commands
        self._variables = variables(plan.name, destination.address)
        if self._commands.before:
            script = Script(Purpose.BEFORE, self._commands.before)
            self._run(script, {}, self._job.raise_if_stopped, self._printed_before.append)
            self._job.report(Progress(Phase.PREPARING))

    def after(self, details: RunDetails) -> RunDetails:
        """Adds the commands' output and any failure to the run, also in the history."""
        if not self._commands.scripts:
            return details
        run, log = details.run, self._printed_before + ([details.log] if details.log else [])
        problem = self._run_after(_ending(run), _has_failed(run), log)
        self._begun = False
        run = replace(run, problem=run.problem or problem)
        self._context.store.runs.finish(RunDetails(run, log="\n".join(log)))
        return RunDetails(run, details.notes, "\n".join(log))

    def _run_after(self, ending: dict[str, str], failed: bool, log: list[str]) -> Problem | None:
        def unless_forced() -> None:
            if self._job.forced:
                raise HaypileError(Reason.STOPPED)

        def attempt(purpose: Purpose, text: str) -> Problem | None:
            try:
                if text and self._begun and not self._job.forced:
                    self._run(Script(purpose, text), ending, unless_forced, log.append)
            except HaypileError as error:
                return None if error.reason in _NO_FAILURES else error.problem
            return None

        problem = attempt(Purpose.AFTER, self._commands.after)
        if failed or problem:
            attempt(Purpose.ON_FAILURE, self._commands.on_failure)
        return problem

    def _run(
        self,
        script: Script,
        ending: dict[str, str],
        while_waiting: Callable[[], None],
        log: Callable[[str], None],
    ) -> None:
        self._job.report(Progress(Phase.RUNNING_COMMAND))
        environment = self._variables | ending
        with Shell(script, self._commands.seconds, environment, while_waiting, log) as shell:
            try:
                shell.finish()
            except HaypileError as error:
                if error.problem.detail.rpartition("\n")[2] == _SKIPS:
                    raise HaypileError(Reason.COMMAND_SKIPPED) from None
                raise


def _has_failed(run: Run) -> bool:
    reason = run.problem.reason if run.problem else None
    waits = run.scheduled and reason is not None and reason.remedy is Remedy.WAIT
    return not (run.counts_as_backup or waits or reason in _NO_FAILURES)


def _ending(run: Run) -> dict[str, str]:
    return {
        "HAYPILE_OUTCOME": run.outcome,
        "HAYPILE_BACKUP": run.backup_name or "",
        "HAYPILE_PROBLEM": run.problem.reason if run.problem else "",
    }

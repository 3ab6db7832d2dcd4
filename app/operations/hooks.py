"""The commands before and after one run.

- Each destination's run has its own. They take turns, or one run's "after" would undo what
  another's "before" had prepared.
- If "before" fails, nothing is backed up.
- Once "before" was due, "after" runs however the run ended. If it fails, the backup stays good.
- "On failure" comes last. Stopping is no failure, and neither are skipped files, nor a
  scheduled run that has to wait.
"""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from app.borg import locks
from app.desktop.shell import Shell
from app.errors import HaypileError, Problem, Reason, Remedy
from app.events import Phase, Progress
from app.jobs import RunningJob
from app.model.commands import Purpose, Script, variables
from app.model.plan import Destination, Plan
from app.model.run import Outcome, Run, RunDetails
from app.operations.approvals import Approvals
from app.operations.context import Context

_SECONDS_BETWEEN_TRIES = 0.1


class Hooks:
    def __init__(self, context: Context, job: RunningJob, plan: Plan, destination: Destination):
        self._context, self._job, self._plan = context, job, plan
        self._commands = plan.settings.commands
        self._variables = variables(plan.name, destination.folder)
        self._begun = False

    def around(self, back_up: Callable[[], RunDetails]) -> RunDetails:
        """`back_up` calls `before` once its run is in the history."""
        if not self._commands.scripts:
            return back_up()
        with self._turn():
            try:
                details = back_up()
            except Exception:
                self._afterwards({"HAYPILE_OUTCOME": Outcome.FAILED}, True, [])
                raise
            run, log = details.run, [details.log] if details.log else []
            problem = self._afterwards(_ending(run), _has_failed(run), log)
        details = RunDetails(
            replace(run, problem=run.problem or problem), details.notes, "\n".join(log)
        )
        self._context.store.runs.finish(replace(details, notes=()))  # Those are stored already.
        return details

    def before(self) -> None:
        if Approvals(self._context).unapproved(self._plan):
            raise HaypileError(Reason.COMMANDS_UNAPPROVED, subject=self._plan.name)
        self._job.check()
        self._begun = True
        if self._commands.before:
            script = Script(Purpose.BEFORE, self._commands.before)
            self._run(script, {}, self._job.check, self._job.log.append)
            self._job.report(Progress(Phase.PREPARING))

    def _afterwards(self, ending: dict[str, str], failed: bool, log: list[str]) -> Problem | None:
        def unless_forced() -> None:
            if self._job.forced:
                raise HaypileError(Reason.STOPPED)

        def attempt(purpose: Purpose, text: str) -> Problem | None:
            try:
                if text and self._begun and not self._job.forced:
                    self._run(Script(purpose, text), ending, unless_forced, log.append)
            except HaypileError as error:
                return None if error.reason is Reason.STOPPED else error.problem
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
            shell.finish()

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        with locks.opened(self._context.folders.lock(f"commands-{self._plan.id}")) as lock:
            takes_turns = self._commands.before or self._commands.after
            while takes_turns and not locks.try_lock(lock, True):
                if self._job.activity.progress.phase is not Phase.QUEUED:
                    self._job.report(Progress(Phase.QUEUED))
                self._job.check()
                time.sleep(_SECONDS_BETWEEN_TRIES)
            self._job.report(Progress(Phase.PREPARING))
            yield


def _has_failed(run: Run) -> bool:
    reason = run.problem.reason if run.problem else None
    waits = run.scheduled and reason is not None and reason.remedy is Remedy.WAIT
    return not (run.counts_as_backup or waits or reason is Reason.STOPPED)


def _ending(run: Run) -> dict[str, str]:
    return {
        "HAYPILE_OUTCOME": run.outcome,
        "HAYPILE_BACKUP": run.backup_name or "",
        "HAYPILE_PROBLEM": run.problem.reason if run.problem else "",
    }

"""The one place where errors and outcomes become exit codes."""

import os
from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum

import click

from app.domain.errors import Problem, Reason, Remedy
from app.domain.run import Outcome, Run
from app.shortages import problem_of_exception, shortage_behind
from ui.cli import console
from ui.cli.hints import hint_for
from ui.text import formats
from ui.text.problems import describe
from ui.text.translate import _

_MOST_LINES = 20
_WITH_OUTPUT = (Reason.COMMAND_FAILED, Reason.COMMAND_TIMED_OUT)


class Exit(IntEnum):
    SUCCESS = 0
    ATTENTION = 1
    FAILURE = 2

    @classmethod
    def attention_if(cls, condition: object) -> "Exit":
        return cls.ATTENTION if condition else cls.SUCCESS


def of_run(run: Run) -> Exit:
    if run.outcome is Outcome.SUCCEEDED:
        return Exit.attention_if(run.problem)  # The command after a good backup may fail.
    return Exit.ATTENTION if run.outcome is Outcome.INCOMPLETE else Exit.FAILURE


def of_plan(runs: Sequence[Run]) -> Exit:
    """The worst of a plan's runs. An absent destination fails it only if all were absent."""
    reached = [run for run in runs if not _was_unreachable(run)]
    worst = max(map(of_run, reached or runs), default=Exit.SUCCESS)
    return max(worst, Exit.attention_if(len(reached) < len(runs)))


def of_scheduled(run: Run) -> Exit:
    """For a schedule, waiting is no failure: the next call tries again."""
    problem = run.problem
    if problem and problem.reason.remedy is Remedy.WAIT and problem.reason is not Reason.STOPPED:
        return Exit.SUCCESS
    return of_run(run)


def _was_unreachable(run: Run) -> bool:
    return run.problem is not None and run.problem.reason in (
        Reason.DESTINATION_ABSENT,
        Reason.SERVER_UNREACHABLE,
    )


def explain(problem: Problem) -> None:
    console.message(describe(problem))
    if problem.reason is Reason.UNEXPECTED:
        _save_traceback(problem.detail)
        return
    lines = problem.detail.strip().splitlines()
    if problem.reason is Reason.DESTINATION_ROLLED_BACK:  # The names of the backups that it lacks.
        lines = formats.first_few(lines, _MOST_LINES, str)
    else:
        lines = lines[-_MOST_LINES:] if problem.reason in _WITH_OUTPUT else lines[-3:]
    for line in lines:
        console.message("  " + formats.text(line))
    if hint := hint_for(problem):
        console.message(hint)


def report(error: BaseException) -> Exit:
    """Prints the error that ended the command."""
    match error:
        case click.exceptions.NoArgsIsHelpError():
            console.message(error.format_message())
        case click.ClickException():
            console.message(formats.text(error.format_message()))
            if isinstance(error, click.UsageError) and error.ctx:
                console.message(_("See “{command} --help”.").format(command=error.ctx.command_path))
        case KeyboardInterrupt() | click.Abort():
            explain(Problem(Reason.STOPPED))
        case OSError(strerror=str(cause)) if not shortage_behind(error):
            name = formats.name(os.fsencode(error.filename)) if error.filename else "haypile"
            console.message(f"{name}: {cause}")
        case _:
            explain(problem_of_exception(error))
    return Exit.FAILURE


def _save_traceback(details: str) -> None:
    """It goes to a file, for a bug report, and never to the terminal."""
    from ui.text.bug_report import log_file, report

    console.message("  " + formats.text(details.strip().rpartition("\n")[2]))
    with suppress(OSError):
        file = log_file().with_name("last-bug.txt")
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
        file.write_text(report(Problem(Reason.UNEXPECTED, detail=details)), "utf-8", "replace")
        text = _("The details are in {path}.")
        console.message(text.format(path=formats.path(os.fsencode(file))))

"""A plan's heartbeat on the command line. Other users could see its address as an argument."""

import sys
from collections.abc import Iterable

import click

from app.domain.destination import PasswordStorage
from app.domain.errors import HaypileError
from app.domain.heartbeat import MAX_ADDRESS_LENGTH, HeartbeatStatus, check_address
from app.domain.keys import KEYRING_REASONS
from app.domain.plan import Plan
from ui.cli import console
from ui.cli.context import CliContext
from ui.cli.hints import HINTS
from ui.cli.records import Record, problem, time
from ui.text import formats
from ui.text import heartbeat as words
from ui.text.problems import describe
from ui.text.translate import _


def read_address() -> str:
    if sys.stdin and not sys.stdin.isatty():
        return check_address(sys.stdin.buffer.read(2 * MAX_ADDRESS_LENGTH).decode(errors="replace"))
    question = _("The heartbeat’s ping URL (it is not shown)")
    return check_address(click.prompt(question, hide_input=True, err=True) if sys.stdin else "")


def save(cli: CliContext, plan: Plan, address: str, storage: PasswordStorage | None) -> None:
    try:
        cli.service.heartbeats.set(plan.id, address, storage)
    except HaypileError as error:
        if error.reason not in KEYRING_REASONS:
            raise
        console.message(_("The keyring cannot keep the heartbeat’s address now."))
        question = _("Keep it unencrypted, in a file that only you can read?")
        if not (console.can_ask() and click.confirm(question, err=True)):
            text = _(
                "The plan is saved, but not that address. Start or unlock the keyring, or use "
                "“haypile set PLAN --heartbeat --password-in file”."
            )
            raise click.ClickException(text) from None
        cli.service.heartbeats.set(plan.id, address, PasswordStorage.FILE)


def test(cli: CliContext, plan: Plan) -> None:
    if not plan.settings.heartbeat:
        raise click.ClickException(_("This plan has no heartbeat. --heartbeat gives it one."))
    cli.service.heartbeats.test(plan.id)
    console.message(words.TEST_ARRIVED)


def explain_problems(cli: CliContext, plans: Iterable[Plan]) -> None:
    """First waits for the reports that are on their way. No exit code depends on them."""
    cli.service.reports.wait()
    for plan in plans:
        status = cli.service.heartbeats.status(plan)
        if status and status.problem:
            console.message(f"{formats.text(plan.name)}: {describe(status.problem)}")
            if hint := HINTS.get(status.problem.reason):
                console.message(f"  {hint}")


def record(status: HeartbeatStatus) -> Record:
    last = status.last_ping
    return {"last_tried": time(last.time if last else None), "problem": problem(status.problem)}

import os

import click

from app.domain.errors import Remedy
from app.domain.keys import PasswordChange
from app.domain.plan import Plan
from ui.cli import console, passwords, records
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import json_option, plan_argument
from ui.cli.waiting import wait_for_all
from ui.text import keys
from ui.text.translate import _


@click.command("passwd", help=_("Change the password at all of a plan's destinations."))
@plan_argument
@json_option
@click.pass_obj
def command(cli: CliContext, plan_name: str, as_json: bool) -> Exit:
    plan = cli.plan(plan_name)
    changes = _change(cli, plan, _new_password())
    if as_json:
        console.json_array(map(_record, changes))
    for change in changes:
        if change.problem:
            console.message(keys.password_change(change))
        elif not as_json:
            console.result(keys.password_change(change))
    left = [change for change in changes if change.problem]
    if len(left) < len(changes):
        console.message(keys.OLD_EXPORTS)
        if passwords.is_scripted():
            console.message(_("Change BORG_PASSPHRASE or BORG_PASSCOMMAND wherever you set it."))
    elif not any(change.will_follow for change in left):
        return Exit.FAILURE
    return Exit.attention_if(left)


def _new_password() -> str:
    if (new := os.environ.get("BORG_NEW_PASSPHRASE")) is not None:
        return new
    if not console.can_ask():
        raise click.ClickException(_("Run this in a terminal, or set BORG_NEW_PASSPHRASE."))
    return passwords.ask_new()


def _change(cli: CliContext, plan: Plan, new: str) -> list[PasswordChange]:
    """Tries once more after asking for a missing old password."""
    changes = wait_for_all(cli.service.keys.change_password(plan, new))
    if not passwords.supply_missing(cli, plan, changes):
        return changes
    return wait_for_all(cli.service.keys.change_password(cli.plan(plan.name), new))


def _record(change: PasswordChange) -> records.Record:
    waits = change.problem and (change.will_follow or change.problem.reason.remedy is Remedy.WAIT)
    return {
        "path": os.fsdecode(change.destination.address),
        "changed": change.problem is None,
        "pending": bool(waits),
        "problem": records.problem(change.problem),
    }

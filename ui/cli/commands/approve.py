import click

from app.domain.heartbeat import AddressState
from app.domain.plan import Plan
from ui.cli import console
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import plan_argument
from ui.text import commands as words
from ui.text import formats, heartbeat
from ui.text.translate import _


@click.command("approve", help=_("Show a plan's imported commands and heartbeat, and allow them."))
@plan_argument
@click.option("--yes", is_flag=True, help=_("Approve them without asking."))
@click.pass_obj
def command(cli: CliContext, plan_name: str, yes: bool) -> Exit:
    plan = cli.plan(plan_name)
    answers = {_approve_commands(cli, plan, yes), _approve_heartbeat(cli, plan, yes)}
    if answers == {None}:
        console.message(_("No command of this plan waits for approval."))
    return Exit.attention_if(False in answers)


def _approve_commands(cli: CliContext, plan: Plan, yes: bool) -> bool | None:
    """Returns the answer, or None if there was nothing to ask."""
    if not (scripts := cli.service.approvals.unapproved(plan)):
        return None
    for script in scripts:
        for line in words.listing(script):
            console.result(line)
    if not _agrees(yes, _("These commands can do anything that you can. Let them run?")):
        console.message(_("Nothing was approved. --yes approves them; “haypile set” changes them."))
        return False
    cli.service.approvals.approve(plan.id, scripts)
    console.message(_("They are approved, and run with the next backup."))
    return True


def _approve_heartbeat(cli: CliContext, plan: Plan, yes: bool) -> bool | None:
    heartbeats = cli.service.heartbeats
    status = heartbeats.status(plan)
    if not (status and status.address is AddressState.UNAPPROVED):
        return None
    server = formats.text(heartbeats.server(plan.id))
    console.result(_("The heartbeat reports to {server}").format(server=server))
    console.result(f"    {heartbeat.WHAT_IS_SENT}")
    if not _agrees(yes, _("Let this plan report each run?")):
        text = _("It is not approved. --yes approves it; “set PLAN --no-heartbeat” removes it.")
        console.message(text)
        return False
    heartbeats.approve(plan.id)
    console.message(_("It is approved, and reports the next backup."))
    return True


def _agrees(yes: bool, question: str) -> bool:
    console.flush()
    return yes or (console.can_ask() and click.confirm(question, err=True))

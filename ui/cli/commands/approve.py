import click

from ui.cli import console
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import plan_argument
from ui.text import commands as words
from ui.text.translate import _


@click.command("approve", help=_("Show a plan's imported commands, and let them run."))
@plan_argument
@click.option("--yes", is_flag=True, help=_("Approve them without asking."))
@click.pass_obj
def command(cli: CliContext, plan_name: str, yes: bool) -> Exit:
    plan, approvals = cli.plan(plan_name), cli.service.approvals
    if not (scripts := approvals.unapproved(plan)):
        console.message(_("No command of this plan waits for approval."))
        return Exit.SUCCESS
    for script in scripts:
        for line in words.listing(script):
            console.result(line)
    console.flush()
    question = _("These commands can do anything that you can. Let them run?")
    if not (yes or (console.can_ask() and click.confirm(question, err=True))):
        console.message(_("Nothing was approved. --yes approves them; “haypile set” changes them."))
        return Exit.ATTENTION
    approvals.approve(plan.id, scripts)
    console.message(_("They are approved, and run with the next backup."))
    return Exit.SUCCESS

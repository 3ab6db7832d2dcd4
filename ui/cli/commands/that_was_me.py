import click

from ui.cli import console
from ui.cli.context import CliContext
from ui.cli.parameters import plan_argument
from ui.cli.waiting import wait_for_all
from ui.text.translate import _


@click.command("that-was-me", help=_("Answer a warning of mass change, so that pruning goes on."))
@plan_argument
@click.pass_obj
def command(cli: CliContext, plan_name: str) -> None:
    plan, mass_changes = cli.plan(plan_name), cli.service.mass_changes
    if changes := mass_changes.acknowledge(plan.id):
        wait_for_all(mass_changes.record_answer(plan.id, changes))
        console.message(_("The warning is answered, and old backups are removed as usual again."))
    else:
        console.message(_("This plan has no warning of mass change."))

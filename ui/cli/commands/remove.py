import click

from ui.cli import console
from ui.cli.context import CliContext
from ui.cli.parameters import plan_argument
from ui.text import formats
from ui.text.translate import _


@click.command("remove", help=_("Forget a plan, and keep its backups."))
@plan_argument
@click.pass_obj
def command(cli: CliContext, plan_name: str) -> None:
    plan = cli.plan(plan_name)
    cli.service.plans.remove(plan.id)
    console.result(_("Removed the plan “{plan}”.").format(plan=formats.text(plan.name)))
    for destination in plan.destinations:
        text = _("Its backups stay in {folder}. “haypile connect” brings them back.")
        console.result(text.format(folder=formats.path(destination.address)))

import click

from ui.cli import console
from ui.cli.context import CliContext
from ui.cli.parameters import optional_plan_argument
from ui.text.translate import _


@click.command("export", help=_("Print the settings of one plan or all, without passwords."))
@optional_plan_argument
@click.pass_obj
def command(cli: CliContext, plan_name: str | None) -> None:
    plans = cli.service.plans.all() if plan_name is None else [cli.plan(plan_name)]
    if not plans:
        raise click.ClickException(_("There is no plan to export."))
    console.result(cli.service.imports.export(plans))

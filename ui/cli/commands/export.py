import click

from ui.cli import console
from ui.cli.context import Session
from ui.cli.parameters import optional_plan_argument
from ui.text.translate import _


@click.command("export", help=_("Print the settings of one plan or all, without passwords."))
@optional_plan_argument
@click.pass_obj
def command(session: Session, plan_name: str | None) -> None:
    plans = session.service.plans.all() if plan_name is None else [session.plan(plan_name)]
    if not plans:
        raise click.ClickException(_("There is no plan to export."))
    console.result(session.service.imports.export(plans))

import click

from ui.cli import console
from ui.cli.parameters import plan_argument
from ui.cli.session import Session
from ui.wording.translate import _


@click.command("that-was-me", help=_("Answer a warning of mass change, so that pruning goes on."))
@plan_argument
@click.pass_obj
def command(session: Session, plan_name: str) -> None:
    if session.service.mass_changes.acknowledge(session.plan(plan_name).id):
        console.message(_("The warning is answered, and old backups are removed as usual again."))
    else:
        console.message(_("This plan has no warning of mass change."))

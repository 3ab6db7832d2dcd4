import click

from ui.cli import console
from ui.cli.context import Session
from ui.cli.parameters import plan_argument
from ui.text import formats
from ui.text.translate import _


@click.command("unmount", help=_("Close the folder that 'mount' opened."))
@plan_argument
@click.pass_obj
def command(session: Session, plan_name: str) -> None:
    plan, mounts = session.plan(plan_name), session.service.mounts
    folders = [mount.folder for mount in mounts.current() if mount.plan_id == plan.id]
    mounts.unmount(plan.id)
    for folder in folders:
        console.result(_("Closed {folder}.").format(folder=formats.path(folder)))
    if not folders:
        console.message(_("This plan’s backups were not open."))

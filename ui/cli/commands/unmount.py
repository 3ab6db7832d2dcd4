import click

from ui.cli import console
from ui.cli.context import CliContext
from ui.cli.parameters import plan_argument
from ui.text import formats
from ui.text.translate import _


@click.command("unmount", help=_("Close the folder that 'mount' opened."))
@plan_argument
@click.pass_obj
def command(cli: CliContext, plan_name: str) -> None:
    plan, mounts = cli.plan(plan_name), cli.service.mounts
    folders = [mount.folder for mount in mounts.current() if mount.plan_id == plan.id]
    mounts.unmount(plan.id)
    for folder in folders:
        console.result(_("Closed {folder}.").format(folder=formats.path(folder)))
    if not folders:
        console.message(_("This plan’s backups were not open."))

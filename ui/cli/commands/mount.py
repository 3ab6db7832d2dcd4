import shlex
from functools import partial

import click

from ui.cli import console, passwords
from ui.cli.catalog import FreshCatalog
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import absolute_path, from_option, plan_argument
from ui.text import formats
from ui.text.translate import _


@click.command("mount", help=_("Open all backups as a read-only folder, and print its path."))
@plan_argument
@click.argument("mount_point", metavar="[DIR]", type=absolute_path, required=False)
@from_option
@click.pass_obj
def command(cli: CliContext, plan_name: str, mount_point: bytes | None, place: str | None) -> Exit:
    plan, destination = cli.plan_at(plan_name, place)
    catalog = FreshCatalog(cli, plan, destination, needs_destination=True)
    catalog.backups()
    start = partial(cli.service.mounts.mount, plan, destination.repository_id, mount_point)
    mount = passwords.retrying(cli, plan, destination, lambda: start(detached=True))
    console.result(formats.name(mount.folder))
    text = _("To close it: haypile unmount {plan}")
    console.message(text.format(plan=formats.text(shlex.quote(plan.name))))
    return catalog.exit_code

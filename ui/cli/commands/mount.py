import shlex

import click

from app.domain.location import Address
from ui.cli import console, passwords
from ui.cli.catalog import Catalog
from ui.cli.context import Session
from ui.cli.exits import Exit
from ui.cli.parameters import absolute_path, from_option, plan_argument
from ui.text import formats
from ui.text.translate import _


@click.command("mount", help=_("Open all backups as a read-only folder, and print its path."))
@plan_argument
@click.argument("mount_point", metavar="[DIR]", type=absolute_path, required=False)
@from_option
@click.pass_obj
def command(
    session: Session, plan_name: str, mount_point: bytes | None, folder: Address | None
) -> Exit:
    plan, destination = session.plan_at(plan_name, folder)
    catalog = Catalog(session, plan, destination, needs_destination=True)
    catalog.backups()
    mounts = session.service.mounts
    mount = passwords.retrying(
        session,
        plan,
        destination,
        lambda: mounts.mount(plan, destination.repository_id, mount_point, detached=True),
    )
    console.result(formats.name(mount.folder))
    text = _("To close it: haypile unmount {plan}")
    console.message(text.format(plan=formats.text(shlex.quote(plan.name))))
    return catalog.exit

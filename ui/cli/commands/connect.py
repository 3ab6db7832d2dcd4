import os
import shlex
from functools import partial

import click

from app.domain.backup import Backup
from app.domain.destination import PasswordStorage
from app.domain.location import Address
from app.domain.plan import Plan, Role
from ui.cli import advice, console, passwords
from ui.cli.catalog import Catalog
from ui.cli.context import Session
from ui.cli.exits import Exit
from ui.cli.parameters import absolute_path, json_option, place
from ui.cli.server_options import ServerOptions, server_options
from ui.cli.settings_report import settings_record
from ui.text import formats, recovery
from ui.text.translate import _, ngettext


@click.command("connect", help=_("Recover the plans in a folder or on a server."))
@click.argument("location", metavar="PLACE", type=place)
@click.option(
    "--key",
    "exported_key",
    type=absolute_path,
    metavar="FILE",
    help=_("An exported key, for backups that do not hold theirs."),
)
@server_options
@passwords.home_option
@json_option
@click.pass_obj
def command(
    session: Session,
    location: Address,
    exported_key: bytes | None,
    server: ServerOptions,
    home: PasswordStorage | None,
    as_json: bool,
) -> Exit:
    (location,) = server.ready(session, [location])
    shown = location if isinstance(location, bytes) else location.address
    plans = passwords.with_password(
        partial(session.service.recovery.connect, location, key_file=exported_key),
        home or PasswordStorage.KEYRING,
        partial(passwords.ask_existing, shown),
    )
    catalogs = [Catalog(session, plan, session.destination(plan, location), True) for plan in plans]
    found = [(plan, catalog.backups()) for plan, catalog in zip(plans, catalogs, strict=True)]
    if as_json:
        console.json_array(settings_record(plan) | {"backups": len(each)} for plan, each in found)
    else:
        for plan, backups in found:
            _print(session, plan, backups)
    advice.warn_of_mass_change(session, plans)
    return max(catalog.exit for catalog in catalogs)


def _print(session: Session, plan: Plan, backups: list[Backup]) -> None:
    text = ngettext("{plan}: {count} backup", "{plan}: {count} backups", len(backups))
    console.result(text.format(plan=formats.text(plan.name)))
    if plan.role is not Role.RECOVERED or not backups:
        return
    origin, now = session.service.recovery.origin(plan), session.service.now()
    name = formats.text(shlex.quote(plan.name))
    also = _("It also backed up to {place}. “haypile connect” adds that again.")
    for line in (
        *recovery.found(backups[-1], origin, os.path.expanduser(b"~"), now),
        *(also.format(place=recovery.former_destination(each)) for each in origin.destinations),
        _("To bring everything back: haypile restore {plan} --in-place").format(plan=name),
        _("It only restores. To back up from here too: haypile set {plan} --activate").format(
            plan=name
        ),
        recovery.other_computer(origin, backups[-1], now),
    ):
        console.message("  " + line)

import os
import shlex
from functools import partial

import click

from app.domain.backup import Backup
from app.domain.destination import PasswordStorage
from app.domain.errors import HaypileError, Reason
from app.domain.location import Address
from app.domain.plan import Plan, Role
from ui.cli import advice, console, heartbeat, logins, passwords
from ui.cli.catalog import FreshCatalog
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import absolute_path, json_option, typed_address
from ui.cli.server_options import ServerOptions, server_options
from ui.cli.settings_report import settings_record
from ui.cli.waiting import wait_unless_busy
from ui.text import formats, recovery
from ui.text.translate import _, ngettext


@click.command("connect", help=_("Recover the plans in a folder, a server or a cloud."))
@click.argument("address", metavar="PLACE", type=typed_address)
@click.option(
    "--key",
    "exported_key",
    type=absolute_path,
    metavar="FILE",
    help=_("An exported key, for backups that do not hold theirs."),
)
@server_options
@passwords.storage_option
@json_option
@click.pass_obj
def command(
    cli: CliContext,
    address: Address,
    exported_key: bytes | None,
    server: ServerOptions,
    storage: PasswordStorage | None,
    as_json: bool,
) -> Exit:
    ((address, inspection),) = server.inspected(cli, [address], for_writing=False)
    shown = address if isinstance(address, bytes) else address.address
    plans = passwords.with_password(
        partial(cli.service.recovery.connect, address, key_file=exported_key, found=inspection),
        storage or passwords.default_storage([address]),
        partial(passwords.ask_existing, shown),
    )
    pick = cli.service.destination_choice.pick
    catalogs = [FreshCatalog(cli, plan, pick(plan, address), True) for plan in plans]
    logins.note_unstored(cli, [catalogs[0].destination])
    found = list(zip(plans, _backups(cli, catalogs), strict=True))
    if as_json:
        console.json_array(settings_record(plan) | {"backups": len(each)} for plan, each in found)
    else:
        for plan, backups in found:
            _print(cli, plan, backups)
    advice.warn_of_mass_change(cli, plans)
    heartbeat.explain_problems(cli, plans)
    return max(catalog.exit_code for catalog in catalogs)


def _backups(cli: CliContext, catalogs: list[FreshCatalog]) -> list[list[Backup]]:
    """One session serves all plans. After a problem each is tried alone, which explains it."""
    browse, repository_id = cli.service.browse, catalogs[0].destination.repository_id
    first, *others = plans = [catalog.plan for catalog in catalogs]
    if others:
        try:
            wait_unless_busy(browse.refresh(first, repository_id, others))
            return [browse.view(plan, repository_id).backups() for plan in plans]
        except HaypileError as error:
            if error.reason is Reason.STOPPED:
                raise
    return [catalog.backups() for catalog in catalogs]


def _print(cli: CliContext, plan: Plan, backups: list[Backup]) -> None:
    text = ngettext("{plan}: {count} backup", "{plan}: {count} backups", len(backups))
    console.result(text.format(plan=formats.text(plan.name)))
    if plan.role is not Role.RECOVERED or not backups:
        return
    origin, now = cli.service.recovery.origin(plan), cli.service.now()
    name = formats.text(shlex.quote(plan.name))
    also = _("It also backed up to {place}. “haypile connect” adds that again.")
    for line in (
        *recovery.found(backups[-1], origin, os.path.expanduser(b"~"), now),
        *(also.format(place=recovery.former_destination(each)) for each in origin.destinations),
        _("To bring everything back: haypile restore {plan} --in-place").format(plan=name),
        _("It only restores. To back up from here too: haypile set {plan} --activate").format(
            plan=name
        ),
        recovery.other_computer(origin, backups[-1], now, plan.destinations),
    ):
        console.message("  " + line)

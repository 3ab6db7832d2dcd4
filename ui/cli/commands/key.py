from functools import partial

import click

from app.domain.errors import HaypileError, Reason
from app.domain.key_text import as_file
from app.domain.keys import ImportedKey
from ui.cli import console, passwords
from ui.cli.context import CliContext
from ui.cli.parameters import absolute_path, from_option, plan_argument
from ui.cli.waiting import wait
from ui.text import formats, keys, sheet
from ui.text.translate import _


@click.group("key", help=_("Export or import the key of a destination."))
def command() -> None:
    pass


@command.command("export", help=_("Save the key in FILE, or with “-” print it."))
@plan_argument
@click.argument("file", metavar="FILE")
@click.option("--sheet", "as_sheet", is_flag=True, help=_("Save the recovery sheet, as text."))
@click.option("--force", is_flag=True, help=_("Replace FILE, whatever it holds."))
@from_option
@click.pass_obj
def _export(
    cli: CliContext, plan_name: str, file: str, as_sheet: bool, force: bool, place: str | None
) -> None:
    service = cli.service
    plan, destination = cli.plan_at(plan_name, place)
    if place is None and not destination.encrypted:
        destination = next((each for each in plan.destinations if each.encrypted), destination)
    key = passwords.retrying(cli, plan, destination, partial(service.keys.read, destination))
    blocks = sheet.sheet(plan, destination, key, service.now())
    text = sheet.as_text(blocks) if as_sheet else as_file(key)
    if file == "-":
        console.result(text.rstrip("\n"))
        console.flush()
        service.keys.note_export(key)
    else:
        service.keys.save(key, absolute_path(file), text.encode(), force)
    saved = _("This is the key for {place}.").format(place=formats.path(destination.address))
    console.message(f"{saved} {keys.NEEDS_BOTH}")
    for other in plan.destinations:
        if place is None and other.encrypted and other != destination:
            text = _("{place} has a key of its own. Choose it with --from.")
            console.message(text.format(place=formats.path(other.address)))


@command.command("import", help=_("Put back a key that was exported, or typed from a sheet."))
@plan_argument
@click.argument("file", metavar="FILE", type=absolute_path)
@from_option
@click.pass_obj
def _import(cli: CliContext, plan_name: str, file: bytes, place: str | None) -> None:
    plan = cli.plan(plan_name)
    chosen = cli.repository_id(plan, place)

    def attempt(typed: str | None) -> ImportedKey:
        return wait(cli.service.keys.import_key(plan, file, typed, chosen))

    try:
        imported = attempt(None)
    except HaypileError as error:
        needs_password = error.reason is Reason.KEY_PASSWORD_NEEDED
        if not (needs_password and passwords.can_ask_for(error.problem)):
            raise
        imported = attempt(passwords.ask_for_key())
    console.result(keys.imported(imported))

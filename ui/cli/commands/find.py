import click

from ui.cli import console, listings, records
from ui.cli.catalog import FreshCatalog
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import from_option, json_option, plan_argument
from ui.text import formats
from ui.text.translate import _


@click.command("find", help=_("Search the names in all backups, ignoring case and accents."))
@plan_argument
@click.argument("text")
@click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", help=_("Stop after N files."))
@from_option
@json_option
@click.pass_obj
def command(
    cli: CliContext,
    plan_name: str,
    text: str,
    limit: int | None,
    place: str | None,
    as_json: bool,
) -> Exit:
    if not text:
        raise click.UsageError(_("Give some text to search for."))
    catalog = FreshCatalog(cli, *cli.plan_at(plan_name, place))
    entries = catalog.read(lambda view: view.search(text, limit))
    if as_json:
        console.json_array(map(records.entry, entries))
    elif entries:
        listings.print_entries(entries)
    else:
        console.message(_("No name contains “{text}”.").format(text=formats.text(text)))
    return catalog.exit_code

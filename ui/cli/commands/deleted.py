import click

from ui.cli import console, listings, records
from ui.cli.catalog import FreshCatalog
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import from_option, json_option, limit_option, plan_argument
from ui.text.translate import _


@click.command("deleted", help=_("List recently deleted files, newest first."))
@plan_argument
@limit_option
@from_option
@json_option
@click.pass_obj
def command(
    cli: CliContext, plan_name: str, limit: int | None, place: str | None, as_json: bool
) -> Exit:
    catalog = FreshCatalog(cli, *cli.plan_at(plan_name, place))
    whereabouts = catalog.whereabouts()
    entries = catalog.read(lambda _view: whereabouts.recently_deleted(limit))
    if as_json:
        console.json_array(map(records.entry, entries))
    elif entries:
        listings.print_entries(entries)
    elif whereabouts.is_complete:
        console.message(_("Nothing has been deleted."))
    if not whereabouts.is_complete:
        console.message(_("A disk does not answer, so its latest deletions are not listed."))
    return max(catalog.exit_code, Exit.attention_if(not whereabouts.is_complete))

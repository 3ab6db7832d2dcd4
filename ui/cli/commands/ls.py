import stat
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import click

from app.domain.backup import Entry, ListingOptions
from app.domain.errors import HaypileError, Reason
from app.service import BackupsView
from ui.cli import console, listings, records
from ui.cli.catalog import FreshCatalog
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import absolute_path, at_option, from_option, json_option, plan_argument
from ui.cli.when import backup_at
from ui.text.translate import _


@click.command("ls", help=_("List a folder as it was in a backup."))
@plan_argument
@click.argument("path", metavar="[FOLDER]", type=absolute_path, required=False)
@at_option
@click.option("--deleted", is_flag=True, help=_("Also show what only earlier backups have."))
@from_option
@json_option
@click.pass_obj
def command(
    cli: CliContext,
    plan_name: str,
    path: bytes | None,
    when: str | None,
    deleted: bool,
    place: str | None,
    as_json: bool,
) -> Exit:
    def query(view: BackupsView) -> Iterable[Entry]:
        backup = backup_at(view, when, cli.service.now())
        stored = view.stored_path(backup, path) if path else view.top(backup)
        entry = view.entry(backup, stored)
        if entry and not stat.S_ISDIR(entry.mode):
            return [entry]
        entries: Iterator[Entry]
        if path or not backup.only_leads_to_sources(stored):
            entries = view.entries(backup, stored, ListingOptions(show_deleted=deleted))
        else:
            entries = iter(view.sources(backup, with_earlier=deleted))
        if deleted:
            entries = catalog.whereabouts().each_of(entries, backup)
        # Sorting reads every row, so a damaged catalog shows here, before anything is printed.
        first = list(islice(entries, 1))
        if path and not entry and not first:
            raise HaypileError(Reason.PATH_NOT_IN_BACKUP, path)
        return chain(first, entries)

    catalog = FreshCatalog(cli, *cli.plan_at(plan_name, place))
    entries = catalog.read(query)
    if as_json:
        console.json_array(map(records.entry, entries))
    else:
        listings.print_entries(entries)
    return catalog.exit_code

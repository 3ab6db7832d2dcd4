import click

from app.domain.backup import Comparison
from app.service import BackupsView
from ui.cli import console, listings, records
from ui.cli.catalog import FreshCatalog
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import from_option, json_option, plan_argument
from ui.cli.waiting import wait
from ui.cli.when import backup_at
from ui.text.translate import _


@click.command("diff", help=_("Compare two backups, or one with your current files."))
@plan_argument
@click.argument("old", metavar="WHEN")
@click.argument("new", metavar="[WHEN]", required=False)
@from_option
@json_option
@click.pass_obj
def command(
    cli: CliContext,
    plan_name: str,
    old: str,
    new: str | None,
    place: str | None,
    as_json: bool,
) -> Exit:
    plan, destination = cli.plan_at(plan_name, place)
    service = cli.service

    def query(view: BackupsView) -> Comparison:
        before = backup_at(view, old, service.now())
        if new is None:
            return wait(service.browse.compare_with_disk(plan, destination.repository_id, before))
        return catalog.whereabouts().compare(before, backup_at(view, new, service.now()))

    catalog = FreshCatalog(cli, plan, destination)
    comparison = catalog.read(query)
    if as_json:
        console.json_array(map(records.change, comparison.changes))
    else:
        listings.print_comparison(comparison)
    has_unread = new is None and listings.has_unread(comparison)
    return max(catalog.exit_code, Exit.attention_if(has_unread))

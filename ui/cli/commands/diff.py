import click

from app.domain.backup import Comparison
from app.domain.location import Address
from app.service import BackupsView
from ui.cli import console, listings, records
from ui.cli.catalog import Catalog
from ui.cli.context import Session
from ui.cli.exits import Exit
from ui.cli.parameters import from_option, json_option, plan_argument
from ui.cli.waiting import wait
from ui.cli.when import backup_at
from ui.text.translate import _


@click.command("diff", help=_("Compare two backups, or one with today's files."))
@plan_argument
@click.argument("old", metavar="WHEN")
@click.argument("new", metavar="[WHEN]", required=False)
@from_option
@json_option
@click.pass_obj
def command(
    session: Session,
    plan_name: str,
    old: str,
    new: str | None,
    folder: Address | None,
    as_json: bool,
) -> Exit:
    plan, destination = session.plan_at(plan_name, folder)
    service = session.service

    def query(view: BackupsView) -> Comparison:
        before = backup_at(view, old, service.now())
        if new is None:
            return wait(service.browse.compare_with_disk(plan, destination.repository_id, before))
        return view.compare(before, backup_at(view, new, service.now()))

    catalog = Catalog(session, plan, destination)
    comparison = catalog.read(query)
    if as_json:
        console.json_array(map(records.change, comparison.changes))
    else:
        listings.print_comparison(comparison)
    return max(catalog.exit, Exit.attention_if(new is None and listings.has_unread(comparison)))

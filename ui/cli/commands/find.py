from datetime import date

import click

from app.domain.file_kinds import FileKind
from app.domain.period import Period
from app.domain.search import SEARCHABLE_KINDS, SearchFilter
from ui.cli import console, listings, records
from ui.cli.catalog import FreshCatalog
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import from_option, json_option, limit_option, plan_argument
from ui.cli.when import day_named
from ui.text import formats
from ui.text.translate import _


@click.command(
    "find", help=_("Search the names in all backups, by a part or as '*.pdf', in any case.")
)
@plan_argument
@click.argument("text")
@click.option(
    "--kind",
    type=click.Choice([kind.value for kind in SEARCHABLE_KINDS], case_sensitive=False),
    help=_("Only files of this kind."),
)
@click.option("--since", metavar="DAY", help=_("Only what was modified on this day or later."))
@click.option("--until", metavar="DAY", help=_("Only what was modified on this day or earlier."))
@limit_option
@from_option
@json_option
@click.pass_obj
def command(
    cli: CliContext,
    plan_name: str,
    text: str,
    kind: str | None,
    since: str | None,
    until: str | None,
    limit: int | None,
    place: str | None,
    as_json: bool,
) -> Exit:
    if not text:
        raise click.UsageError(_("Give some text to search for."))
    today = cli.service.now().astimezone().date()
    period = Period(_day(since, "--since", today), _day(until, "--until", today))
    if period.first and period.last and period.first > period.last:
        raise click.UsageError(_("--since is later than --until."))
    only = SearchFilter(FileKind(kind) if kind else None, period)
    catalog = FreshCatalog(cli, *cli.plan_at(plan_name, place))
    entries = catalog.read(lambda view: catalog.whereabouts().of(view.search(text, limit, only)))
    if as_json:
        console.json_array(map(records.entry, entries))
    elif entries:
        listings.print_entries(entries)
    else:
        console.message(_("No name matches “{text}”.").format(text=formats.text(text)))
    return catalog.exit_code


def _day(text: str | None, option: str, today: date) -> date | None:
    try:
        return None if text is None else day_named(text, today)
    except ValueError:
        advice = _("Give a day as 2026-03-31, or today or yesterday.")
        raise click.BadParameter(advice, param_hint=option) from None

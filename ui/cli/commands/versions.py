import click

from app.domain.backup import Entry
from app.service import BackupsView
from ui.cli import console, listings, records
from ui.cli.catalog import FreshCatalog
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import absolute_path, from_option, json_option, plan_argument
from ui.text import formats
from ui.text.translate import _


@click.command("versions", help=_("List a file's distinct versions, newest first."))
@plan_argument
@click.argument("path", type=absolute_path)
@from_option
@json_option
@click.pass_obj
def command(cli: CliContext, plan_name: str, path: bytes, place: str | None, as_json: bool) -> Exit:
    def query(view: BackupsView) -> list[Entry]:
        versions = view.versions(view.stored_path(view.at(None), path))
        return catalog.whereabouts().of(versions[:1]) + versions[1:]

    catalog = FreshCatalog(cli, *cli.plan_at(plan_name, place))
    entries = catalog.read(query)
    if not entries:
        text = _("No backup has {path}. “haypile find” searches by name.")
        raise click.ClickException(text.format(path=formats.path(path)))
    if as_json:
        console.json_array(map(records.entry, entries))
    else:
        console.table(map(_row, entries), right_aligned=[1])
    return catalog.exit_code


def _row(entry: Entry) -> tuple[str, ...]:
    return (
        _("modified {time}").format(time=listings.modified(entry)),
        formats.size(entry.size),
        _("in {backup}").format(backup=formats.text(entry.backup.name)),
    )

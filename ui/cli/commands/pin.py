import click

from ui.cli import console, records
from ui.cli.catalog import FreshCatalog
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import from_option, json_option, plan_argument
from ui.cli.when import backup_at
from ui.text import formats
from ui.text.translate import _


@click.command("pin", help=_("Keep a backup, whatever the rule says and however full it gets."))
@plan_argument
@click.argument("when", metavar="WHEN")
@click.option("--undo", is_flag=True, help=_("Take the pin away."))
@from_option
@json_option
@click.pass_obj
def command(
    cli: CliContext, plan_name: str, when: str, undo: bool, place: str | None, as_json: bool
) -> Exit:
    plan, destination = cli.plan_at(plan_name, place)
    catalog = FreshCatalog(cli, plan, destination)
    backup = catalog.read(lambda view: backup_at(view, when.strip(), cli.service.now()))
    cli.service.pruning.pin(plan.id, backup.name, not undo)
    if as_json:
        console.json_array([records.backup(backup) | {"pinned": not undo}])
    else:
        text = _("{name} is no longer pinned.") if undo else _("{name} is pinned.")
        console.result(text.format(name=formats.text(backup.name)))
    return catalog.exit_code

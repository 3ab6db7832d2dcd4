import click

from app.domain.backup import Backup
from app.domain.errors import Problem, Reason
from app.domain.plan import Plan
from ui.cli import console, exits, listings, records
from ui.cli.catalog import FreshCatalog
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import from_option, json_option, plan_argument
from ui.text import formats, runs
from ui.text.translate import _


@click.command("list", help=_("List a plan's backups, oldest first."))
@plan_argument
@from_option
@json_option
@click.pass_obj
def command(cli: CliContext, plan_name: str, place: str | None, as_json: bool) -> Exit:
    plan, destination = cli.plan_at(plan_name, place)
    catalog = FreshCatalog(cli, plan, destination)
    backups = catalog.backups()
    if as_json:
        console.json_array(
            records.backup(backup) | {"pinned": backup.name in plan.pinned} for backup in backups
        )
    elif backups:
        console.table((_row(plan, backup) for backup in backups), right_aligned=[1, 2, 3])
    else:
        exits.explain(Problem(Reason.NO_BACKUPS))
    return catalog.exit_code


def _row(plan: Plan, backup: Backup) -> tuple[str, ...]:
    marks = {
        _("incomplete"): not backup.complete,
        _("files skipped"): backup.complete and bool(backup.gaps),
        _("pinned"): backup.name in plan.pinned,
    }
    return (
        listings.timestamp(backup.time),
        runs.files(backup.files),
        formats.size(backup.size),
        "" if backup.added is None else "+" + formats.size(backup.added),
        ", ".join(mark for mark, holds in marks.items() if holds),
        formats.text(backup.name),
    )

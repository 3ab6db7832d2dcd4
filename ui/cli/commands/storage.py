import os

import click

from app.domain.backup import Usage
from app.domain.plan import Plan
from app.domain.storage import StorageReport
from ui.cli import console, listings, storage
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import absolute_path, json_option, only_option, plan_argument
from ui.text import formats, schedule
from ui.text import storage as wording
from ui.text.places import place_of
from ui.text.translate import _

_LARGEST = 10


@click.command(
    "storage", help=_("Show what fills each destination, and what the next backup needs.")
)
@plan_argument
@click.option(
    "--in", "folder", type=absolute_path, metavar="FOLDER", help=_("List what is largest in it.")
)
@only_option
@json_option
@click.pass_obj
def command(
    cli: CliContext, plan_name: str, folder: bytes | None, place: str | None, as_json: bool
) -> Exit:
    plan = cli.plan(plan_name)
    destinations = plan.at_or_all(cli.repository_id(plan, place))
    reports = [storage.measured(cli, plan, each, False) for each in destinations]
    found = [(report, _largest(cli, plan, report, folder)) for report in reports]
    if as_json:
        console.json_array(
            storage.record(report, report.to_remove() if report.lacking else None)
            | {"largest": [{"path": os.fsdecode(one.path), "size": one.size} for one in largest]}
            for report, largest in found
        )
    else:
        for report, largest in found:
            _print(cli, report, largest)
    return Exit.attention_if(any(report.lacking for report in reports))


def _largest(
    cli: CliContext, plan: Plan, report: StorageReport, folder: bytes | None
) -> list[Usage]:
    if not report.verdicts:
        return []
    view = cli.service.browse.view(plan, report.destination.repository_id)
    newest = report.verdicts[-1].backup
    where = view.stored_path(newest, folder) if folder else view.top(newest)
    return view.usage(newest, where, limit=_LARGEST)


def _print(cli: CliContext, report: StorageReport, largest: list[Usage]) -> None:
    console.result(place_of(report.destination))
    if parts := report.parts():
        named = wording.named_parts(parts)
        rows = ((formats.size(size), name) for name, size in named if size is not None)
        console.table(rows, right_aligned=[0])
    if report.need:
        console.result(wording.headline(report))
    if report.lacking and (names := report.to_remove()) is not None:
        console.result(wording.effect(report, names, cli.service.now()))
        console.message(_("“haypile free-space PLAN” does that, and backs up."))
    elif report.lacking:
        console.result(wording.no_way_out(report))
    if not report.verdicts:
        return
    alone = report.alone()
    console.result("")
    backups = (
        (
            listings.timestamp(each.backup.time),
            schedule.verdict(each),
            formats.size(alone[each.backup.name]) if each.backup.name in alone else "",
            formats.text(each.backup.name),
        )
        for each in report.verdicts
    )
    titles = _("Backup"), _("Why it stays"), _("Only in this one"), ""
    console.table([titles, *backups], right_aligned=[2])
    console.result("")
    console.result(_("What takes the space"))
    console.table(((formats.size(one.size), formats.path(one.path)) for one in largest), [0])

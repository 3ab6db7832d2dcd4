import os

import click

from app.domain.destination import Destination
from app.domain.plan import Plan
from ui.cli import console, exits, listings, outcomes, passwords, records
from ui.cli.catalog import FreshCatalog
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import json_option, only_option, plan_argument
from ui.cli.parity import wait_for_parity
from ui.text import formats, schedule
from ui.text.places import place_of
from ui.text.translate import _


@click.command("prune", help=_("Remove the old backups that the plan does not keep."))
@plan_argument
@click.option("--dry-run", is_flag=True, help=_("Show which backups would stay, and why."))
@only_option
@json_option
@click.pass_obj
def command(
    cli: CliContext, plan_name: str, dry_run: bool, place: str | None, as_json: bool
) -> Exit:
    plan, service = cli.plan(plan_name), cli.service
    plan.require_active()
    only = cli.repository_id(plan, place)
    if dry_run:
        return _preview(cli, plan, plan.at_or_all(only), as_json)
    jobs = service.pruning.start(plan, only)
    ended = passwords.wait_for_runs(
        cli, jobs, lambda run: service.pruning.start(plan, run.repository_id)[0]
    )
    outcomes.print_runs([(plan, details) for details in ended], as_json)
    return max(exits.of_plan([details.run for details in ended]), wait_for_parity(cli))


def _preview(
    cli: CliContext, plan: Plan, destinations: tuple[Destination, ...], as_json: bool
) -> Exit:
    found: list[records.Record] = []
    code = Exit.SUCCESS
    for destination in destinations:
        catalog = FreshCatalog(cli, plan, destination)
        catalog.backups()
        code = max(code, catalog.exit_code)
        verdicts = cli.service.pruning.preview(plan, destination.repository_id)
        if as_json:
            where = {"destination": os.fsdecode(destination.address)}
            found += [
                records.backup(each.backup) | where | {"keep": each.stays, "reasons": each.reasons}
                for each in verdicts
            ]
            continue
        text = _("{destination}: what pruning would do. Nothing is removed.")
        console.message(text.format(destination=place_of(destination)))
        console.table(
            (
                _("keep") if each.stays else _("remove"),
                listings.timestamp(each.backup.time),
                schedule.verdict(each),
                formats.text(each.backup.name),
            )
            for each in verdicts
        )
    if as_json:
        console.json_array(found)
    return code

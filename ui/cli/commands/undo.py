import os

import click

from app.domain.restore import Undoable
from ui.cli import console, exits, outcomes, passwords, records
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import json_option
from ui.cli.waiting import wait
from ui.text import restoring
from ui.text.translate import _


@click.command("undo", help=_("Take back the last restore. Files that you changed since stay."))
@click.option("--dry-run", is_flag=True, help=_("Say which restore that is, and change nothing."))
@json_option
@click.pass_obj
def command(cli: CliContext, dry_run: bool, as_json: bool) -> Exit:
    undoing = cli.service.undoing
    if last := undoing.last():
        plan = cli.service.plans.get(last.plan_id)
        if dry_run:
            _print(undoing.described(last), plan.name, cli, as_json)
            return Exit.SUCCESS
        destination = plan.at(last.repository_id)
        if result := passwords.retrying(cli, plan, destination, lambda: wait(undoing.start(last))):
            outcomes.print_runs([(plan, result.details)], as_json)
            return exits.of_run(result.details.run)
    console.message(_("There is no restore to undo."))
    if as_json:
        console.json_array([])
    return Exit.ATTENTION


def _print(last: Undoable, plan_name: str, cli: CliContext, as_json: bool) -> None:
    if as_json:
        paths = list(map(os.fsdecode, last.targets))
        console.json_array([{"name": plan_name, "time": records.time(last.time), "paths": paths}])
    else:
        console.result(restoring.last_restore(last, cli.service.now()))

"""Runs a repair, and asks before it gives up any data."""

import click

from app.domain.destination import Destination
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.plan import Plan
from app.domain.repair import DataLoss, RepairResult
from ui.cli import console, exits
from ui.cli.context import CliContext
from ui.cli.signals import was_stopped
from ui.cli.waiting import wait
from ui.text import repairs
from ui.text.places import place_of
from ui.text.translate import _


def repair_destination(
    cli: CliContext, plan: Plan, destination: Destination, yes: bool, just_checked: bool
) -> RepairResult:
    accepted, repository_id = DataLoss(), destination.repository_id
    while True:
        result = wait(cli.service.repairs.start(plan, repository_id, accepted, just_checked))
        if result.problem == Problem(Reason.STOPPED):
            raise HaypileError(Reason.STOPPED)
        _print(destination, result)
        if not (result.at_stake and not was_stopped() and (yes or _confirm())):
            return result
        accepted, just_checked = result.at_stake, yes  # An answer may have taken hours.


def _print(destination: Destination, result: RepairResult) -> None:
    if result.problem:
        exits.explain(result.problem)
    else:
        console.result(f"{place_of(destination)}: {repairs.verdict(result)}")
    for line in (*repairs.steps(result), *repairs.given_up(result.given_up)):
        console.result(f"  {line}")
    if result.at_stake:
        console.result(_("If the repair continues:"))
        for line in repairs.at_stake(result):
            console.result(f"  {line}")
        console.table((f"  {extent}", name) for name, extent in repairs.loss_rows(result.at_stake))


def _confirm() -> bool:
    if not console.can_ask():
        console.message(_("Nothing was given up. Add --yes to continue."))
        return False
    console.flush()
    return click.confirm(_("Give this up? It cannot be undone."), err=True)

from functools import partial

import click

from app.domain.errors import HaypileError, Reason
from app.domain.older_copy import OlderCopy
from app.domain.plan import Plan
from ui.cli import console, exits, passwords
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import only_option, plan_argument
from ui.cli.parity import wait_for_parity
from ui.cli.waiting import wait
from ui.text import erasing, older_copy
from ui.text.places import place_of
from ui.text.translate import _


@click.command(
    "accept-older-copy", help=_("Resume backups to a destination that is an older copy.")
)
@plan_argument
@click.option("--yes", is_flag=True, help=_("Accept it without asking."))
@click.option("--erase-again", is_flag=True, help=_("Also repeat the erasures that it lacks."))
@only_option
@click.pass_obj
def command(
    cli: CliContext, plan_name: str, yes: bool, erase_again: bool, place: str | None
) -> Exit:
    plan, copies = cli.plan(plan_name), cli.service.older_copies
    code, has_found = Exit.SUCCESS, False
    for destination in plan.at_or_all(cli.repository_id(plan, place)):
        place = destination.repository_id
        try:
            copy = passwords.retrying(cli, plan, destination, partial(_examine, cli, plan, place))
        except HaypileError as error:
            if len(plan.destinations) == 1 or place or error.reason is Reason.STOPPED:
                raise
            exits.explain(error.problem)
            code = max(code, Exit.ATTENTION)
            continue
        if copy:
            has_found = True
            console.result(_("{place} is an older copy.").format(place=place_of(destination)))
            for line in older_copy.explanation(copy, cli.service.now()):
                console.result(line)
            question = _("Accept it?")
            if not (yes or _agrees(f"{older_copy.caution()}\n{question}")):
                console.message(_("Nothing was changed. --yes accepts it."))
                return Exit.ATTENTION
            wait(copies.accept(plan, place))
            console.message(_("It is accepted, and the next backup goes there."))
            code = max(code, _offer_erasing(cli, plan, place, copy, erase_again))
    if not has_found and code is Exit.SUCCESS:
        console.message(_("No destination of this plan is an older copy."))
    return max(code, wait_for_parity(cli))


def _examine(cli: CliContext, plan: Plan, repository_id: str) -> OlderCopy | None:
    return wait(cli.service.older_copies.examine(plan, repository_id))


def _offer_erasing(cli: CliContext, plan: Plan, place: str, copy: OlderCopy, agreed: bool) -> Exit:
    if not copy.erased:
        return Exit.SUCCESS
    for line in older_copy.erased(copy):
        console.result(line)
    if not (agreed or _agrees(_("Erase that again?"))):
        console.message(_("That stays. “haypile erase” erases it."))
        return Exit.ATTENTION
    report = wait(cli.service.older_copies.erase_again(plan, place, copy.erased))
    console.result(erasing.result_line(report))
    return Exit.attention_if(report.problem)


def _agrees(question: str) -> bool:
    console.flush()
    return console.can_ask() and click.confirm(question, err=True)

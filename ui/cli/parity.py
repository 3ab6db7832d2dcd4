"""Waits for parity updates, and reports their problems."""

from app.domain.errors import Problem, Reason
from app.domain.plan import Plan
from ui.cli import console, exits
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.waiting import wait_for_all
from ui.text import repairs


def wait_for_parity(cli: CliContext) -> Exit:
    """For commands that write to a destination, since each write starts a parity update."""
    parity = cli.service.parity
    wait_for_all(parity.under_way())
    failures = {
        each.repository_id: repairs.parity_failure(each, state)
        for plan in cli.service.plans.all()
        for each in plan.destinations
        if (state := parity.outcomes.get(each.repository_id)) and state.failure
    }
    parity.outcomes.clear()
    for sentence in failures.values():
        console.message(sentence)
    return Exit.attention_if(failures)


def note_missing_par2(cli: CliContext, plan: Plan) -> None:
    if plan.settings.parity and cli.service.parity.lacks_program():
        exits.explain(Problem(Reason.PAR2_MISSING))

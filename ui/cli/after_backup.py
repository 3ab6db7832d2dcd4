"""What `backup` and `run-due` do after their backups have ended."""

from collections.abc import Sequence

from app.domain.errors import HaypileError
from app.domain.plan import Plan
from app.domain.run import RunDetails
from ui.cli import advice, console, exits, heartbeat, outcomes
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parity import wait_for_parity
from ui.text import formats
from ui.text.translate import _


def report_and_eject(cli: CliContext, backups: Sequence[RunDetails], as_json: bool) -> Exit:
    """Reports the backups and ejects drives. The exit code covers only these later steps."""
    plans = {plan.id: plan for plan in cli.service.plans.all()}
    made = [details for details in backups if details.run.counts_as_backup]
    pruning = [failed for details in made for failed in outcomes.failed_pruning(cli, details)]
    given = {details.run.id for details in backups}
    room = [each for details in backups for each in outcomes.room_made_for(cli, details)]
    ended = [*(each for each in room if each.run.id not in given), *backups, *pruning]
    outcomes.print_runs([(plans[each.run.plan_id], each) for each in ended], as_json)
    parity = wait_for_parity(cli)
    ejected = [_eject(cli, plans[each.run.plan_id], each.run.repository_id) for each in made]
    tried = {each.run.plan_id for each in backups}
    warned = advice.warn_of_mass_change(cli, (plan for plan in plans.values() if plan.id in tried))
    for plan_id in {each.run.plan_id for each in made if each.run.totals.mounts}:
        status = cli.service.status.of(plan_id)
        for line in advice.about_mounts(status.plan, status.mounts, cli.service.now()):
            console.message(f"  {line}")
    for plan_id in {each.run.plan_id for each in made}:
        for line in advice.about_uncovered(plans[plan_id]):
            console.message(f"  {line}")
    heartbeat.explain_problems(cli, (plan for plan in plans.values() if plan.id in tried))
    return max([Exit.attention_if(pruning), warned, parity, *ejected])


def _eject(cli: CliContext, plan: Plan, repository_id: str) -> Exit:
    destination = plan.at(repository_id)
    try:
        if destination.eject_after_backup and cli.service.drives.eject_if_asked(destination):
            text = _("It is safe to unplug “{drive}”.")
            console.message(text.format(drive=formats.name(destination.name)))
    except HaypileError as error:
        exits.explain(error.problem)
        return Exit.ATTENTION
    return Exit.SUCCESS

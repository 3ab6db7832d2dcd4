from functools import partial

import click

from app.domain.events import Job
from app.domain.plan import Plan, Role
from app.domain.run import BackupOptions, Run, RunDetails
from ui.cli import after_backup, console, exits, listings, passwords, records
from ui.cli.context import NO_PLANS, CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import json_option, only_option, optional_plan_argument
from ui.text import formats
from ui.text.translate import _


@click.command("backup", help=_("Back up one plan now, or all of them."))
@optional_plan_argument
@click.option("--dry-run", is_flag=True, help=_("List what would be stored, and write nothing."))
@click.option("--reread", is_flag=True, help=_("Read every file, even if it looks unchanged."))
@click.option("--stock-borg", is_flag=True, help=_("Back up with plain 'borg create' this time."))
@only_option
@json_option
@click.pass_obj
def command(
    cli: CliContext,
    plan_name: str | None,
    dry_run: bool,
    reread: bool,
    stock_borg: bool,
    place: str | None,
    as_json: bool,
) -> Exit:
    if place and plan_name is None:
        raise click.UsageError(_("Name the plan that this destination belongs to."))
    plans = _chosen_plans(cli, plan_name)
    if dry_run:
        return _dry_run(cli, plans, place, as_json)
    service = cli.service
    options = BackupOptions(reread, stock_borg, shows_progress=console.shows_progress())
    only = cli.repository_id(plans[0], place)
    jobs = [job for plan in plans for job in service.backups.start(plan, options, only)]

    def restart(run: Run) -> Job[RunDetails]:
        return service.backups.start(service.plans.get(run.plan_id), options, run.repository_id)[0]

    ended = passwords.wait_for_runs(cli, jobs, restart)
    tried = [one.run for one in ended if not one.run.was_skipped]
    runs_by_plan = ([run for run in tried if run.plan_id == plan.id] for plan in plans)
    code = after_backup.report_and_eject(cli, ended, as_json)
    return max(code, Exit.attention_if(len(tried) < len(ended)), *map(exits.of_plan, runs_by_plan))


def _chosen_plans(cli: CliContext, name: str | None) -> list[Plan]:
    if name is not None:
        return [cli.plan(name)]
    if active := [plan for plan in cli.service.plans.all() if plan.role is Role.ACTIVE]:
        return active
    raise click.ClickException(NO_PLANS)


def _dry_run(cli: CliContext, plans: list[Plan], place: str | None, as_json: bool) -> Exit:
    found: list[records.Record] = []
    unread = False
    for plan in plans:
        destination = cli.destination(plan, place)
        compare = partial(cli.service.browse.dry_run, plan, destination.repository_id)
        comparison = passwords.retrying(cli, plan, destination, compare)
        unread |= listings.has_unread(comparison)
        if as_json:
            found += [records.change(each) | {"name": plan.name} for each in comparison.changes]
        else:
            text = _("{plan}: what a backup would store now. Nothing is written.")
            console.message(text.format(plan=formats.text(plan.name)))
            listings.print_comparison(comparison)
    if as_json:
        console.json_array(found)
    return Exit.attention_if(unread)

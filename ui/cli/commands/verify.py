import contextlib
import os
import sys
from dataclasses import replace
from datetime import datetime

import click

from app.domain.checks import CheckResult, CheckState, ran_out_of_download
from app.domain.damage import Damage, Harm
from app.domain.plan import Plan
from app.domain.run import Outcome
from ui.cli import console, exits, listings, outcomes, passwords, records
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.hints import MORE_BUDGET
from ui.cli.parameters import json_option, only_option, plan_argument
from ui.cli.parity import wait_for_parity
from ui.cli.repair import repair_destination
from ui.cli.signals import was_stopped
from ui.text import checks, formats
from ui.text.translate import _

_FINISHED = (Outcome.SUCCEEDED, Outcome.INCOMPLETE)


@click.command("verify", help=_("Check the backups for damage, and make a test restore."))
@plan_argument
@click.option("--full", is_flag=True, help=_("Read all the data, not just today’s share."))
@click.option("--repair", is_flag=True, help=_("Repair what is damaged, least harmful first."))
@click.option("--yes", is_flag=True, help=_("Agree to a repair that loses data."))
@only_option
@json_option
@click.pass_obj
def command(
    cli: CliContext,
    plan_name: str,
    full: bool,
    repair: bool,
    yes: bool,
    place: str | None,
    as_json: bool,
) -> Exit:
    if yes and not repair:
        raise click.UsageError(_("--yes needs --repair."))
    plan, service = cli.plan(plan_name), cli.service
    only = cli.repository_id(plan, place)
    began = service.now()
    before = {d.repository_id: service.checks.state(d.repository_id) for d in plan.destinations}
    jobs = service.checks.start(plan, only, full)
    ended = passwords.wait_for_runs(
        cli, jobs, lambda run: service.checks.start(plan, run.repository_id, full)[0]
    )
    limited = [not full and _was_limited(plan, each, before, began) for each in ended]
    # With --json, the array is all that standard output gets.
    with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
        for checked, is_limited in zip(ended, limited, strict=True):
            _print(cli, plan, checked, hint=not repair)
            if is_limited:
                _print_budget(cli, plan, checked)
        # With several destinations, the others' checks and repairs come in between.
        just_checked = full and len(ended) == 1
        repaired = [
            _repair(cli, plan, checked, yes, just_checked) if repair else None for checked in ended
        ]
        parity = wait_for_parity(cli)
    pairs = list(zip(ended, repaired, strict=True))
    if as_json:
        console.json_array(
            _record(plan, *pair) | {"stopped_by_budget": is_limited}
            for pair, is_limited in zip(pairs, limited, strict=True)
        )
    return max(parity, _exit([after or checked for checked, after in pairs]))


def _print(cli: CliContext, plan: Plan, checked: CheckResult, hint: bool) -> None:
    details, damage = checked.details, checked.damage
    outcomes.print_runs([(plan, replace(details, notes=()))], as_json=False)
    if details.run.outcome not in _FINISHED:
        return
    if checked.check_state.round_began:
        console.result(f"  {checks.coverage(checked.check_state, cli.service.now())}")
    if damage != Damage():
        console.result(f"  {checks.damage_sentence(damage)}")
    console.table(
        ("  " + listings.timestamp(each.time), checks.backup_state(each), formats.text(each.name))
        for each in damage.backups
    )
    console.table(
        (f"  {checks.harm(each.harm)}", checks.backups(len(each.backups)), formats.name(path))
        for each in damage.files
        for path in each.paths
    )
    if hint and damage.needs_repair:
        console.message(_("“haypile verify PLAN --repair” repairs it."))


def _was_limited(
    plan: Plan, checked: CheckResult, before: dict[str, CheckState], began: datetime
) -> bool:
    run = checked.details.run
    return run.outcome in _FINISHED and ran_out_of_download(
        before[run.repository_id], checked.check_state, plan.at(run.repository_id), began
    )


def _print_budget(cli: CliContext, plan: Plan, checked: CheckResult) -> None:
    destination = plan.at(checked.details.run.repository_id)
    used = checks.budget_used(destination, checked.check_state, cli.service.now())
    text = _("It stopped at today’s share of the download budget. {used}.")
    console.result("  " + text.format(used=used))
    console.message(MORE_BUDGET)


def _repair(
    cli: CliContext, plan: Plan, checked: CheckResult, yes: bool, just_checked: bool
) -> CheckResult | None:
    """The result after the repair, or None if there was nothing to repair."""
    run, alarm = checked.details.run, checked.check_state.alarm
    is_needed = (alarm and alarm.needs_repair) or checked.damage.paths(Harm.ZEROED)
    if run.outcome not in _FINISHED or not is_needed or was_stopped():
        return None
    result = repair_destination(cli, plan, plan.at(run.repository_id), yes, just_checked)
    service = cli.service.checks
    check_state = service.state(run.repository_id)
    outcome = Outcome.INCOMPLETE if check_state.alarm or result.given_up else Outcome.SUCCEEDED
    run = replace(
        run, outcome=Outcome.FAILED if result.problem else outcome, problem=result.problem
    )
    return CheckResult(
        replace(checked.details, run=run), service.damage(run.repository_id), check_state
    )


def _exit(ended: list[CheckResult]) -> Exit:
    unsigned = any(backup.unsigned for each in ended for backup in each.damage.backups)
    return max(exits.of_plan([each.details.run for each in ended]), Exit.attention_if(unsigned))


def _record(plan: Plan, checked: CheckResult, repaired: CheckResult | None) -> records.Record:
    run, now = checked.details.run, repaired or checked
    return {
        "name": plan.name,
        "destination": os.fsdecode(plan.at(run.repository_id).address),
        "outcome": now.details.run.outcome,
        "problem": records.problem(now.details.run.problem),
        "started": records.time(run.started),
        "finished": records.time(run.finished),
        "bytes_read": run.totals.size,
        "share_read": now.check_state.share_read
        if now.check_state.round_began
        else float(bool(now.check_state.all_read)),
        "all_read": records.time(now.check_state.all_read),
        "files_restored": run.totals.files,
        "files_compared": run.totals.files_read,
        "damage": _damage_record(now.damage),
        "before_repair": _damage_record(checked.damage) if repaired else None,
    }


def _damage_record(damage: Damage) -> records.Record | None:
    if damage == Damage():
        return None
    parts = ("index", "manifest", "commit", "config", "on_server")
    return {
        "message": checks.damage_sentence(damage),
        "needs_repair": damage.needs_repair,
        "complete": damage.is_traced and not damage.is_cut_off,
        "parts": [part for part in parts if getattr(damage, part)],
        "segments": damage.segments,
        "chunks": len(damage.chunks),
        "orphans": damage.orphans,
        "backups": [vars(each) | {"time": records.time(each.time)} for each in damage.backups],
        "files": [
            {"path": os.fsdecode(path), "harm": each.harm, "backups": each.backups}
            for each in damage.files
            for path in each.paths
        ],
    }

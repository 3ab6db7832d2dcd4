import os
from collections.abc import Callable, Sequence

import click

from app.domain.erase import EraseReport
from app.domain.errors import HaypileError, Reason
from app.domain.events import Job
from app.domain.plan import Plan
from ui.cli import console, exits, passwords
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import absolute_path, json_option, plan_argument
from ui.cli.parity import wait_for_parity
from ui.cli.signals import left_undone, was_stopped
from ui.cli.waiting import wait_for_all
from ui.text import erasing, formats
from ui.text.places import place_of
from ui.text.translate import _


@click.command("erase", help=_("Remove a file or folder from every backup, for good."))
@plan_argument
@click.argument("path", type=absolute_path)
@click.option("--yes", is_flag=True, help=_("Do not ask."))
@click.option("--exclude", is_flag=True, help=_("Also exclude it from future backups."))
@click.option("--dry-run", is_flag=True, help=_("Only show what would be erased, and what stays."))
@click.option("--cancel", is_flag=True, help=_("Cancel erasing it where that is still pending."))
@json_option
@click.pass_obj
def command(
    cli: CliContext,
    plan_name: str,
    path: bytes,
    yes: bool,
    exclude: bool,
    dry_run: bool,
    cancel: bool,
    as_json: bool,
) -> Exit:
    plan, service = cli.plan(plan_name), cli.service.erasing
    if cancel:
        if yes or exclude or dry_run:
            raise click.UsageError(_("--cancel cannot be combined with other options."))
        return _cancel(cli, plan, path)
    if dry_run or not yes:
        reports = _reports(cli, plan, lambda: service.preview(plan, [path]))
        if was_stopped():
            raise HaypileError(Reason.STOPPED)
        _print(cli, reports, erasing.preview_line, as_json and dry_run, to_results=dry_run)
        if dry_run:
            return Exit.attention_if(any(report.problem for report in reports))
        exclude |= _confirm(plan, path, not exclude and service.is_still_backed_up(plan, [path]))
    try:
        reports = _reports(cli, plan, lambda: service.start(plan, [path], exclude))
        if was_stopped() and (left_undone() or any(report.problem for report in reports)):
            erased = [report for report in reports if not report.problem]
            _print(cli, erased, erasing.result_line, as_json, to_results=True)
            raise HaypileError(Reason.STOPPED)
    except (HaypileError, click.Abort) as error:
        if isinstance(error, click.Abort) or error.reason is Reason.STOPPED:
            service.withdraw(plan.id, [path])
        raise
    _print(cli, reports, erasing.result_line, as_json, to_results=True)
    if os.path.lexists(path) and service.is_still_backed_up(cli.plan(plan_name), [path]):
        console.message(_("It is not excluded, so the next backup stores it again."))
    return max(_exit(reports), wait_for_parity(cli))


def _reports(
    cli: CliContext, plan: Plan, start: Callable[[], Sequence[Job[EraseReport]]]
) -> list[EraseReport]:
    """Runs the jobs, and once more after asking for a missing password."""
    reports = wait_for_all(start())
    if was_stopped() or not passwords.supply_missing(cli, plan, reports):
        return reports
    again = {each.destination.repository_id: each for each in wait_for_all(start())}
    return [
        again.get(old.destination.repository_id, old) if old.problem else old for old in reports
    ]


def _confirm(plan: Plan, path: bytes, offers_exclusion: bool) -> bool:
    """Returns whether to exclude it too."""
    if not console.can_ask():
        raise click.ClickException(_("Nothing was erased. Add --yes to go ahead."))
    question = _("Erase {path} from every backup of “{plan}”? This cannot be undone.")
    question = question.format(path=formats.path(path), plan=formats.text(plan.name))
    if not click.confirm(question, err=True):
        raise click.ClickException(_("Nothing was erased."))
    return offers_exclusion and click.confirm(
        _("Exclude it from future backups too?"), default=True, err=True
    )


def _cancel(cli: CliContext, plan: Plan, path: bytes) -> Exit:
    service = cli.service.erasing
    before = service.pending(plan.id)
    service.withdraw(plan.id, [path])
    if service.pending(plan.id) == before:
        text = _("Erasing {path} is not pending anywhere.")
        raise click.ClickException(text.format(path=formats.path(path)))
    console.result(_("It stays in the backups that still hold it."))
    return Exit.SUCCESS


def _print(
    cli: CliContext,
    reports: Sequence[EraseReport],
    describe_report: Callable[[EraseReport], str],
    as_json: bool,
    to_results: bool,
) -> None:
    if as_json:
        console.json_array(map(_record, reports))
        return
    say = console.result if to_results else console.message
    for report in reports:
        say(f"{place_of(report.destination)}: {describe_report(report)}")
        if report.problem and report.problem.detail:
            exits.explain(report.problem)
    names = {plan.id: plan.name for plan in cli.service.plans.all()}
    if lines := erasing.remains(reports, names):
        say(_("What remains:"))
        for line in lines:
            say(f"  {line}")


def _record(report: EraseReport) -> dict[str, object]:
    occurrences = report.occurrences
    return {
        "destination": os.fsdecode(report.destination.address),
        "problem": report.problem and report.problem.reason,
        "backups": occurrences.backups,
        "checkpoints": occurrences.checkpoints,
        "other_paths": [
            {"path": os.fsdecode(each.path), "kind": each.relation} for each in occurrences.related
        ],
        "other_archives": occurrences.other_archives,
        "unread_archives": occurrences.unread_archives,
        "append_only": occurrences.append_only,
    }


def _exit(reports: Sequence[EraseReport]) -> Exit:
    problems = [report.problem for report in reports if report.problem]
    if any(problem.reason is not Reason.DESTINATION_ABSENT for problem in problems):
        return Exit.FAILURE
    occurrences = [report.occurrences for report in reports]
    is_clean = any(each.found for each in occurrences) and not any(
        each.leaves_something for each in occurrences
    )
    return Exit.attention_if(problems or not is_clean)

import click

from app.domain.errors import HaypileError, Reason
from app.domain.events import Job
from app.domain.plan import Plan
from app.domain.run import BackupOptions, RunDetails
from app.domain.storage import StorageReport
from ui.cli import after_backup, console, exits, storage
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import json_option, place_option, plan_argument
from ui.cli.waiting import wait
from ui.text import storage as wording
from ui.text.translate import _


@click.command(
    "free-space", help=_("Remove old backups until the next one fits, or those that you name.")
)
@plan_argument
@click.argument("named", metavar="[BACKUP]...", nargs=-1)
@click.option("--yes", is_flag=True, help=_("Do not ask."))
@click.option("--dry-run", is_flag=True, help=_("Only show what that would free."))
@place_option("--from", "--only", "place", help=_("The destination, if the plan has several."))
@json_option
@click.pass_obj
def command(
    cli: CliContext,
    plan_name: str,
    named: tuple[str, ...],
    yes: bool,
    dry_run: bool,
    place: str | None,
    as_json: bool,
) -> Exit:
    plan, service = cli.plan(plan_name), cli.service
    plan.require_active()
    if place is None and len(plan.destinations) > 1:
        raise click.UsageError(_("This plan has several destinations. Name one with --from."))
    report = storage.measured(cli, plan, cli.destination(plan, place), True)
    names = _chosen(report, named)
    if dry_run or not (names or report.lacking):
        if as_json:
            console.json_array([storage.record(report, names)] if dry_run else [])
        elif names or report.lacking:
            console.result(wording.effect(report, names, service.now()))
            console.table([name] for name in names)
        else:
            console.result(_("The next backup fits. Nothing was removed."))
        return Exit.SUCCESS
    if names and not yes:
        _confirm(cli, report, names)
    ended = _remove_and_back_up(cli, plan, report, names, bool(named))
    code = after_backup.report_and_eject(cli, ended, as_json)
    return max(code, *(exits.of_plan([each.run]) for each in ended))


def _chosen(report: StorageReport, named: tuple[str, ...]) -> list[str]:
    if not named:
        if (names := report.to_remove()) is None:
            raise click.ClickException(f"{wording.headline(report)}. {wording.no_way_out(report)}")
        return names
    verdicts = {each.backup.name: each for each in report.verdicts}
    names = list(dict.fromkeys(name.strip() for name in named))
    for name in names:
        if name not in verdicts:
            raise HaypileError(Reason.BACKUP_UNKNOWN, subject=name)
        if verdicts[name].protected:
            raise HaypileError(Reason.BACKUP_PROTECTED, subject=name)
    return names


def _confirm(cli: CliContext, report: StorageReport, names: list[str]) -> None:
    title, text = wording.question(report, names, cli.service.now())
    console.message(text)
    if not console.can_ask():
        raise click.ClickException(_("Nothing was removed. Add --yes to go ahead."))
    if not click.confirm(title, err=True):
        raise click.ClickException(_("Nothing was removed."))


def _remove_and_back_up(
    cli: CliContext, plan: Plan, report: StorageReport, names: list[str], by_hand: bool
) -> list[RunDetails]:
    service, repository_id = cli.service, report.destination.repository_id
    backups: list[Job[RunDetails]] = []

    def back_up() -> None:
        options = BackupOptions(shows_progress=console.shows_progress())
        backups.extend(service.backups.start(plan, options, repository_id))

    removal = wait(service.room.remove(plan, report, names, by_hand, back_up))
    return [removal, *map(wait, backups)]

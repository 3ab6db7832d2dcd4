import click

from app.domain.errors import Reason
from ui.cli import after_backup, exits
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import json_option
from ui.cli.signals import was_stopped
from ui.cli.waiting import wait_for_all
from ui.text.translate import _


@click.command("run-due", help=_("Make the backups and checks that are due, from a timer."))
@json_option
@click.pass_obj
def command(cli: CliContext, as_json: bool) -> Exit:
    recovery = cli.service.settings_recovery
    if recovery and recovery.reason is Reason.SETTINGS_DAMAGED:
        return Exit.FAILURE  # The plans are gone, which must not look like nothing being due.
    ended = wait_for_all(cli.service.scheduler.run_due())
    if not was_stopped():
        checks = wait_for_all(cli.service.scheduler.run_due_checks())
        ended += [checked.details for checked in checks if checked.details.run.id]
    if not was_stopped():
        cli.service.parity.run_due()
    afterwards = after_backup.report_and_eject(cli, ended, as_json)
    return max([afterwards, *(exits.of_scheduled(details.run) for details in ended)])

import shlex
from functools import partial

import click

from app.domain.destination import PasswordStorage
from app.domain.location import Address
from app.domain.plan import Settings
from app.domain.schedule import Frequency
from app.domain.settings import check_settings
from ui.cli import console, logins, passwords
from ui.cli.context import CliContext
from ui.cli.destination_choices import DestinationChoices, choice_options
from ui.cli.new_destinations import (
    ask_password_for,
    no_encryption_option,
    note_segment_size,
    segment_size_option,
)
from ui.cli.parameters import address_option, plan_argument
from ui.cli.parity import note_missing_par2
from ui.cli.server_options import ServerOptions, server_options
from ui.cli.settings_changes import SettingsChanges, settings_options
from ui.cli.settings_report import (
    print_settings,
    urge_key_export,
    warn_of_ineffective_options,
    warn_of_unreadable,
)
from ui.text import formats
from ui.text.translate import _


@click.command("add", help=_("Make a plan. It needs --source and --to."))
@plan_argument
@address_option(
    "--to",
    "addresses",
    multiple=True,
    required=True,
    help=_("The folder, server or cloud for the backups. Can be repeated."),
)
@settings_options(for_new_plan=True)
@choice_options
@server_options
@no_encryption_option
@segment_size_option
@passwords.storage_option
@click.pass_obj
def command(
    cli: CliContext,
    plan_name: str,
    addresses: tuple[Address, ...],
    server: ServerOptions,
    choices: DestinationChoices,
    no_encryption: bool,
    segment_size: int | None,
    storage: PasswordStorage | None,
    changes: SettingsChanges,
) -> None:
    if "source" not in changes.given and "source_command" not in changes.given:
        raise click.UsageError(_("Say what to back up, with --source DIR."))
    settings = check_settings(changes.applied_to(Settings(plan_name)))
    choices.check(len(addresses), None, ())
    reachable = server.connect(cli, addresses)
    note_segment_size(cli, reachable, segment_size)
    create = partial(cli.service.plans.create, settings, reachable)
    plan = passwords.with_password(
        lambda password, chosen: create(password, chosen, not no_encryption, segment_size),
        storage or passwords.default_storage(reachable),
        lambda: ask_password_for(cli, reachable, not no_encryption),
    )
    changes.approve_commands(cli, plan)
    choices.apply(cli, plan, plan.destinations[0])
    print_settings(plan := cli.service.plans.get(plan.id))
    logins.note_unstored(cli, plan.destinations)
    urge_key_export(None, plan)
    changes.apply_heartbeat(cli, plan, storage)
    note_missing_par2(cli, plan)
    warn_of_ineffective_options(cli, plan, changes)
    warn_of_unreadable(cli, None, plan)
    if plan.settings.schedule.frequency is not Frequency.NEVER:
        console.message(_("The schedule needs Haypile running, or “haypile run-due” in a timer."))
    text = _("The plan is ready. To back up now: haypile backup {plan}")
    console.message(text.format(plan=formats.text(shlex.quote(plan.name))))

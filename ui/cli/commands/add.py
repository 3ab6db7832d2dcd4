import shlex

import click

from app.domain.destination import PasswordStorage
from app.domain.location import Address
from app.domain.plan import Settings
from app.domain.schedule import Frequency
from app.domain.settings import check_settings
from ui.cli import console, passwords
from ui.cli.context import Session
from ui.cli.destination_changes import ask_password_for, no_encryption_option
from ui.cli.parameters import place, plan_argument
from ui.cli.parity import note_missing_par2
from ui.cli.server_options import ServerOptions, server_options
from ui.cli.settings_changes import SettingsChanges, settings_options
from ui.cli.settings_report import print_settings, urge_key_export, warn_of_idle_changes
from ui.text import formats
from ui.text.translate import _


@click.command("add", help=_("Make a plan. It needs --source and --to."))
@plan_argument
@click.option(
    "--to",
    "places",
    type=place,
    metavar="PLACE",
    multiple=True,
    required=True,
    help=_("The folder or the server for the backups. Can be repeated."),
)
@settings_options(for_new_plan=True)
@server_options
@no_encryption_option
@passwords.home_option
@click.pass_obj
def command(
    session: Session,
    plan_name: str,
    places: tuple[Address, ...],
    server: ServerOptions,
    no_encryption: bool,
    home: PasswordStorage | None,
    changes: SettingsChanges,
) -> None:
    if "source" not in changes.given and "source_command" not in changes.given:
        raise click.UsageError(_("Say what to back up, with --source DIR."))
    settings = check_settings(changes.applied_to(Settings(plan_name)))
    locations = server.ready(session, places)
    plans = session.service.plans
    plan = passwords.with_password(
        lambda password, kept: plans.create(settings, locations, password, kept, not no_encryption),
        home or PasswordStorage.KEYRING,
        lambda: ask_password_for(session, locations),
    )
    changes.approve_commands(session, plan)
    print_settings(plan)
    urge_key_export(None, plan)
    note_missing_par2(session, plan)
    warn_of_idle_changes(session, plan, changes)
    if plan.settings.schedule.frequency is not Frequency.NEVER:
        console.message(_("The schedule needs Haypile running, or “haypile run-due” in a timer."))
    text = _("The plan is ready. To back up now: haypile backup {plan}")
    console.message(text.format(plan=formats.text(shlex.quote(plan.name))))

import shlex
from typing import Any

import click

from app.model.plan import PasswordHome, Settings
from app.model.schedule import Frequency
from app.rules.settings import check_settings
from ui.cli import console, passwords, settings_options
from ui.cli.parameters import place, plan_argument
from ui.cli.session import Session
from ui.cli.settings_changes import Changes
from ui.cli.settings_report import print_settings, warn_of_idle_changes
from ui.wording import formats
from ui.wording.translate import _


@click.command("add", help=_("Make a plan. It needs --source and --to."))
@plan_argument
@click.option(
    "--to",
    "folders",
    type=place,
    metavar="PLACE",
    multiple=True,
    required=True,
    help=_("The folder for the backups. Can be repeated."),
)
@settings_options.file_options
@settings_options.schedule_options
@settings_options.engine_options
@click.option("--no-encryption", is_flag=True, help=_("Anyone with the drive can read the files."))
@passwords.home_option
@click.pass_obj
def command(
    session: Session,
    /,
    plan_name: str,
    folders: tuple[bytes, ...],
    no_encryption: bool,
    home: PasswordHome | None,
    **options: Any,
) -> None:
    changes = Changes(**options)
    if not changes.source:
        raise click.UsageError(_("Say what to back up, with --source DIR."))
    settings = check_settings(changes.applied_to(Settings(plan_name)))
    plans = session.service.plans
    plan = passwords.with_password(
        lambda password, kept: plans.create(settings, folders, password, kept, not no_encryption),
        home or PasswordHome.KEYRING,
        lambda: _ask(session, folders),
    )
    print_settings(plan)
    warn_of_idle_changes(session, plan, changes)
    if plan.settings.schedule.frequency is not Frequency.NEVER:
        console.message(_("The schedule needs Haypile running, or “haypile run-due” in a timer."))
    text = _("The plan is ready. To back up now: haypile backup {plan}")
    console.message(text.format(plan=formats.text(shlex.quote(plan.name))))


def _ask(session: Session, folders: tuple[bytes, ...]) -> str:
    for found in map(session.service.plans.inspect, folders):
        if found.repository_id and found.encrypted:
            return passwords.ask_existing(found.folder)
    return passwords.ask_new()

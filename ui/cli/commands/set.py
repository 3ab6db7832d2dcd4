from dataclasses import replace
from functools import partial
from typing import Any

import click

from app.errors import HaypileError, Reason
from app.model.plan import PasswordHome, Plan, Role
from ui.cli import console, passwords, settings_options
from ui.cli.parameters import json_option, plan_argument
from ui.cli.session import Session
from ui.cli.settings_changes import Changes
from ui.cli.settings_report import print_settings, settings_record, warn_of_idle_changes
from ui.wording.translate import _


@click.command("set", help=_("Change a plan's settings, and show them."))
@plan_argument
@click.option("--rename", metavar="NAME", help=_("Give the plan another name."))
@settings_options.file_options
@settings_options.removal_options
@settings_options.schedule_options
@settings_options.engine_options
@click.option(
    "--activate",
    is_flag=True,
    help=_("Take a recovered plan over: this computer then makes and removes its backups."),
)
@passwords.home_option
@json_option
@click.pass_obj
def command(
    session: Session,
    /,
    plan_name: str,
    activate: bool,
    home: PasswordHome | None,
    as_json: bool,
    **options: Any,
) -> None:
    changes, plan, plans = Changes(**options), session.plan(plan_name), session.service.plans
    if activate and plan.role is Role.FOREIGN:
        raise HaypileError(Reason.PLAN_ONLY_RESTORES, subject=plan.name)
    # Trying the changes first reads the exclude files before the settings are locked.
    if changes.applied_to(plan.settings) != plan.settings:
        plans.edit(plan.id, changes.applied_to)
    if home:
        _move_passwords(session, plan, home)
    if activate:
        plans.update(plan.id, lambda current: replace(current, role=Role.ACTIVE))
    plan = plans.get(plan.id)
    if as_json:
        console.json_array([settings_record(plan)])
    else:
        print_settings(plan)
    warn_of_idle_changes(session, plan, changes)


def _move_passwords(session: Session, plan: Plan, home: PasswordHome) -> None:
    for destination in plan.destinations:
        if destination.encrypted:
            passwords.with_password(
                partial(session.service.passwords.supply, plan.id, destination.repository_id),
                home,
                partial(passwords.ask_existing, destination.folder),
            )

from functools import partial

import click

from app.domain.destination import PasswordStorage
from app.domain.errors import HaypileError, Reason
from app.domain.plan import Plan, Role
from ui.cli import console, passwords
from ui.cli.context import CliContext
from ui.cli.destination_changes import DestinationChanges, destination_options
from ui.cli.parameters import absolute_path, json_option, plan_argument
from ui.cli.parity import note_missing_par2
from ui.cli.settings_changes import SettingsChanges, settings_options
from ui.cli.settings_report import (
    print_settings,
    settings_record,
    urge_key_export,
    warn_of_ineffective_options,
    warn_of_unreadable,
)
from ui.text import formats
from ui.text.translate import _


@click.command("set", help=_("Change a plan's settings, and show them."))
@plan_argument
@settings_options(for_new_plan=False)
@destination_options
@click.option(
    "--forget-mount",
    type=absolute_path,
    metavar="DIR",
    multiple=True,
    help=_("Stop waiting for the disk or share that was mounted there."),
)
@click.option(
    "--activate",
    is_flag=True,
    help=_(
        "Take over a recovered plan, or a cloud that another computer writes to: this computer "
        "then makes and removes the backups."
    ),
)
@passwords.storage_option
@json_option
@click.pass_obj
def command(
    cli: CliContext,
    plan_name: str,
    forget_mount: tuple[bytes, ...],
    activate: bool,
    storage: PasswordStorage | None,
    as_json: bool,
    changes: SettingsChanges,
    destinations: DestinationChanges,
) -> None:
    plan, plans = cli.plan(plan_name), cli.service.plans
    if activate and plan.role is Role.FOREIGN:
        raise HaypileError(Reason.PLAN_ONLY_RESTORES, subject=plan.name)

    destinations.check(cli, plan)
    for mount in set(forget_mount) - set(plan.source_mounts):
        text = _("This plan expects nothing to be mounted at {path}.")
        raise click.ClickException(text.format(path=formats.path(mount)))
    # Trying the changes first reads the exclude files before the settings are locked.
    if is_edited := changes.applied_to(plan.settings) != plan.settings:
        plans.edit(plan.id, changes.applied_to)
    if forget_mount:
        plans.forget_mounts(plan.id, forget_mount)
    changes.approve_commands(cli, plan)
    try:
        if destinations.sign_in:
            destinations.sign_in_again(cli, plan, storage)
        if storage and not destinations.to:
            only = cli.repository_id(plan, destinations.only) if destinations.sign_in else None
            _move_passwords(cli, plan, only, storage)
        if activate:
            _take_over(cli, plan, destinations.only)
        destinations.apply(cli, plans.get(plan.id), storage)
    except Exception:
        if is_edited:
            console.message(_("The other settings were saved."))
        raise
    before, plan = plan, plans.get(plan.id)
    changes.apply_heartbeat(cli, plan, storage)
    if as_json:
        console.json_array([settings_record(plan, cli)])
    else:
        print_settings(plan, cli)
    urge_key_export(before, plan)
    if changes.given.get("parity"):
        note_missing_par2(cli, plan)
    warn_of_ineffective_options(cli, plan, changes)
    warn_of_unreadable(cli, before, plan)


def _take_over(cli: CliContext, plan: Plan, only: str | None) -> None:
    if only and plan.role is Role.ACTIVE:
        cli.service.clouds.take_over(cli.destination(plan, only).repository_id)
    else:
        cli.service.recovery.take_over(plan.id)


def _move_passwords(
    cli: CliContext, plan: Plan, only: str | None, storage: PasswordStorage
) -> None:
    for destination in plan.at_or_all(only):
        if destination.encrypted:
            passwords.with_password(
                partial(cli.service.passwords.supply, plan.id, destination.repository_id),
                storage,
                partial(passwords.ask_existing, destination.address),
            )

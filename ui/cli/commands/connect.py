import shlex
from functools import partial

import click

from app.model.plan import PasswordHome, Plan, Role
from ui.cli import console, passwords
from ui.cli.catalog import Catalog
from ui.cli.parameters import json_option, place
from ui.cli.session import Session
from ui.cli.settings_report import settings_record
from ui.wording import formats
from ui.wording.translate import _, ngettext


@click.command("connect", help=_("Recover the plans in a folder of Borg backups."))
@click.argument("folder", metavar="PLACE", type=place)
@passwords.home_option
@json_option
@click.pass_obj
def command(session: Session, folder: bytes, home: PasswordHome | None, as_json: bool) -> None:
    plans = passwords.with_password(
        partial(session.service.plans.connect, folder),
        home or PasswordHome.KEYRING,
        partial(passwords.ask_existing, folder),
    )
    counts = [_count_backups(session, plan, folder) for plan in plans]
    if as_json:
        console.json_array(
            settings_record(plan) | {"backups": count}
            for plan, count in zip(plans, counts, strict=True)
        )
        return
    for plan, count in zip(plans, counts, strict=True):
        _print(plan, count)


def _count_backups(session: Session, plan: Plan, folder: bytes) -> int:
    destination = session.service.plans.destination(plan, folder)
    catalog = Catalog(session, plan, destination, needs_destination=True)
    return len(catalog.backups())


def _print(plan: Plan, count: int) -> None:
    text = ngettext("{plan}: {count} backup", "{plan}: {count} backups", count)
    console.result(text.format(plan=formats.text(plan.name), count=formats.count(count)))
    if plan.role is Role.RECOVERED:
        text = _("  It only restores. To back up from here too: haypile set {plan} --activate")
        console.message(text.format(plan=formats.text(shlex.quote(plan.name))))

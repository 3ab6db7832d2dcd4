"""Shows a plan's settings, and warns of those that will have no effect."""

import os
import shlex
from collections.abc import Iterable
from dataclasses import asdict, replace

from app.domain.destination import Destination, PasswordStorage
from app.domain.errors import HaypileError, Reason
from app.domain.location import Server
from app.domain.paths import is_within
from app.domain.plan import Plan, Role
from app.domain.schedule import Frequency
from ui.cli import console
from ui.cli.command_options import command_rows
from ui.cli.records import Record
from ui.cli.session import Session
from ui.cli.settings_changes import Changes
from ui.cli.waiting import wait
from ui.text import formats, schedule
from ui.text.repairs import parity_words
from ui.text.translate import _


def print_settings(plan: Plan) -> None:
    settings, selection = plan.settings, plan.settings.selection
    ceiling = selection.max_file_size
    switches = {
        "--one-file-system": selection.one_file_system,
        "--wait-for-mains": settings.schedule.needs_mains,
        "--wait-for-unmetered": settings.schedule.needs_unmetered,
        "--gentle": settings.gentle,
        "--stock-borg": settings.stock_borg,
    }
    active = plan.role is Role.ACTIVE
    rows = [
        (_("Plan"), formats.text(plan.name)),
        *((_("Source"), formats.name(source)) for source in selection.sources),
        *(row for each in plan.destinations for row in _destination_rows(each)),
        *((_("Excluded pattern"), formats.text(pattern)) for pattern in selection.patterns),
        *((_("Excluded path"), formats.name(path)) for path in selection.excluded_paths),
        (_("Presets"), ", ".join(selection.presets)),
        (_("Largest file"), formats.size(ceiling) if ceiling else ""),
        (_("Schedule"), schedule.frequency(settings.schedule) if active else _("Restore only")),
        (_("Old backups"), schedule.rule(settings.retention) if active else ""),
        (_("Checks"), _("On") if settings.checks else _("Off")),
        (_("Parity"), parity_words(settings.parity) if settings.parity else ""),
        *command_rows(settings.commands),
        (_("Compression"), settings.compression),
        (_("Threads"), str(settings.threads or "auto")),
        (_("Options"), " ".join(name for name, on in switches.items() if on)),
    ]
    console.table(row for row in rows if row[1])


def _destination_rows(destination: Destination) -> list[tuple[str, str]]:
    options = ["--eject"] if destination.eject_after_backup else []
    if isinstance(server := destination.location, Server):
        values = {
            "--ssh-key": formats.name(server.key_file or b""),
            "--remote-borg": server.remote_borg,
            "--upload-limit": server.upload_limit and f"{formats.size(server.upload_limit)}/s",
        }
        options += [f"{name} {value}" for name, value in values.items() if value]
        options += ["--append-only"] if server.append_only else []
    return [(_("Destination"), _destination(destination)), ("", " ".join(options))]


def _destination(destination: Destination) -> str:
    homes = {
        PasswordStorage.KEYRING: _("{folder} (password in the keyring)"),
        PasswordStorage.FILE: _("{folder} (password in a file)"),
        PasswordStorage.NOWHERE: _("{folder} (password not stored)"),
    }
    text = (
        homes[destination.password_storage]
        if destination.encrypted
        else _("{folder} (no password)")
    )
    return text.format(folder=formats.name(destination.address))


def settings_record(plan: Plan) -> Record:
    settings, selection = plan.settings, plan.settings.selection
    return {
        "name": plan.name,
        "id": plan.id,
        "role": plan.role,
        "sources": list(map(os.fsdecode, selection.sources)),
        "destinations": list(map(_destination_record, plan.destinations)),
        "patterns": selection.patterns,
        "excluded_paths": list(map(os.fsdecode, selection.excluded_paths)),
        "presets": selection.presets,
        "max_file_size": selection.max_file_size,
        "one_file_system": selection.one_file_system,
        "schedule": asdict(settings.schedule) | {"at": f"{settings.schedule.at:%H:%M}"},
        "retention": asdict(settings.retention),
        "compression": settings.compression,
        "threads": settings.threads,
        "gentle": settings.gentle,
        "stock_borg": settings.stock_borg,
        "checks": settings.checks,
        "parity": settings.parity,
        "commands": asdict(settings.commands),
    }


def _destination_record(destination: Destination) -> Record:
    record: Record = {
        "path": os.fsdecode(destination.address),
        "encrypted": destination.encrypted,
        "password_in": destination.password_storage,
    }
    if destination.drive:
        record["eject"] = destination.eject_after_backup
    if isinstance(server := destination.location, Server):
        record["server"] = asdict(server) | {
            "key_file": server.key_file and os.fsdecode(server.key_file)
        }
    return record


def urge_key_export(before: Plan | None, plan: Plan) -> None:
    """For servers that have just become append-only."""

    def at_risk(destinations: Iterable[Destination]) -> dict[str, Destination]:
        on_servers = (each for each in destinations if each.location.append_only)
        return {each.repository_id: each for each in on_servers if each.encrypted}

    known = at_risk(before.destinations if before else ())
    text = _(
        "An append-only server protects your backups, but not their key. Save a copy now, and keep "
        "it elsewhere: haypile key export {plan} FILE --from {place}"
    )
    for repository_id, each in at_risk(plan.destinations).items():
        if repository_id not in known:
            name, place = formats.text(plan.name), formats.name(each.address)
            console.message(text.format(plan=shlex.quote(name), place=shlex.quote(place)))


def warn_of_idle_changes(session: Session, plan: Plan, changes: Changes) -> None:
    """They stay in the plan: a pattern may be meant for files that are yet to come."""
    frequency = plan.settings.schedule.frequency
    by_calendar = frequency not in (Frequency.HOURS, Frequency.NEVER)
    for given, applies, option in (
        (changes.time, by_calendar, "--time"),
        (changes.weekday, frequency is Frequency.WEEKLY, "--weekday"),
        (changes.day_of_month, frequency is Frequency.MONTHLY, "--day-of-month"),
    ):
        if given and not applies:
            text = _("{option} has no effect on this schedule. See --every.")
            console.message(text.format(option=option))
    idle = [formats.name(path) for path in changes.exclude_path if _is_idle(path, plan)]
    for exclusion in idle + _unmatched(session, plan, changes.typed_patterns):
        text = _("“{exclusion}” matches nothing in the plan’s folders at present.")
        console.message(text.format(exclusion=formats.text(exclusion)))


def _is_idle(path: bytes, plan: Plan) -> bool:
    real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    sources = plan.settings.selection.sources
    return not os.path.lexists(path) or not any(
        is_within(path, source) or is_within(real, os.path.realpath(source)) for source in sources
    )


def _unmatched(session: Session, plan: Plan, patterns: tuple[str, ...]) -> list[str]:
    if not patterns:
        return []
    only_these = replace(
        plan.settings.selection,
        patterns=patterns,
        excluded_paths=(),
        presets=(),
        max_file_size=None,
    )
    try:
        survey = wait(session.service.survey.measure(only_these, plan.id, all_presets=False))
    except HaypileError as error:
        if error.reason is not Reason.STOPPED:
            raise
        return []
    matched = {pattern for pattern, amount in survey.patterns.items() if amount.entries}
    return [pattern for pattern in patterns if pattern not in matched]

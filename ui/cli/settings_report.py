"""Shows a plan's settings, and warns of those that will have no effect."""

import os
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass, replace
from datetime import time
from operator import attrgetter
from typing import Any

from app.domain.commands import Commands
from app.domain.destination import Destination, PasswordStorage
from app.domain.errors import HaypileError, Reason
from app.domain.exclusions import check_pattern
from app.domain.location import Server
from app.domain.paths import is_within
from app.domain.plan import Plan, Role, Settings
from app.domain.schedule import Frequency
from ui.cli import console
from ui.cli.context import CliContext
from ui.cli.records import Record
from ui.cli.settings_changes import SettingsChanges
from ui.cli.settings_options import OPTIONS, Option
from ui.cli.waiting import wait
from ui.text import commands as words
from ui.text import formats, import_notes, schedule
from ui.text.translate import _


def print_settings(plan: Plan) -> None:
    settings, active = plan.settings, plan.role is Role.ACTIVE
    wildcards = settings.selection.wildcards
    labelled = [each for each in OPTIONS if each.label]
    of_files = [each for each in labelled if each.setting.startswith("selection.")]
    last = [each for each in labelled if each.shown_last]
    switches = [
        each.flag.partition("/")[0]
        for each in OPTIONS
        if "/" in each.flag and not each.label and attrgetter(each.setting)(settings)
    ]
    rows = [
        (_("Plan"), formats.text(plan.name)),
        *(
            (_("Wildcard source") if each in wildcards else _("Source"), formats.name(each))
            for each in settings.selection.sources
        ),
        *(row for each in plan.destinations for row in _destination_rows(each)),
        *((_("Borg rule"), formats.text(rule)) for rule in settings.selection.borg_rules),
        *_option_rows(of_files, settings),
        (_("Schedule"), schedule.frequency(settings.schedule) if active else _("Restore only")),
        (_("Old backups"), schedule.rule(settings.retention) if active else ""),
        *_option_rows([each for each in labelled if each not in of_files + last], settings),
        *_command_rows(settings.commands),
        *_option_rows(last, settings),
        (_("Options"), " ".join(switches)),
    ]
    console.table(row for row in rows if row[1])


def _option_rows(options: list[Option], settings: Settings) -> Iterator[tuple[str, str]]:
    for option in options:
        shown = option.show(attrgetter(option.setting)(settings))
        yield from ((option.label, text) for text in ([shown] if isinstance(shown, str) else shown))


def _command_rows(commands: Commands) -> list[tuple[str, str]]:
    rows = [
        ("" if number else words.purpose(script), line)
        for script in commands.scripts
        for number, line in enumerate(words.lines(script))
    ]
    return [*rows, (_("Time limit"), formats.duration(commands.seconds))] if rows else []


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
    texts = {
        PasswordStorage.KEYRING: _("{folder} (password in the keyring)"),
        PasswordStorage.FILE: _("{folder} (password in a file)"),
        PasswordStorage.NOWHERE: _("{folder} (password not stored)"),
    }
    text = (
        texts[destination.password_storage]
        if destination.encrypted
        else _("{folder} (no password)")
    )
    return text.format(folder=formats.name(destination.address))


def settings_record(plan: Plan) -> Record:
    """Has a key for each setting that an option changes. The selection's fields are not nested."""
    values = _as_json(plan.settings) | _as_json(plan.settings.selection)
    paths = (each.setting for each in OPTIONS if each.setting and not each.removes)
    keys = (path.removeprefix("selection.").partition(".")[0] for path in paths)
    return {
        "name": plan.name,
        "id": plan.id,
        "role": plan.role,
        "sources": values["sources"],
        "wildcards": values["wildcards"],
        "borg_rules": values["borg_rules"],
        "destinations": list(map(_destination_record, plan.destinations)),
        **{key: values[key] for key in keys},
    }


def _as_json(value: Any) -> Any:
    match value:
        case bytes():
            return os.fsdecode(value)
        case time():
            return f"{value:%H:%M}"
        case tuple():
            return list(map(_as_json, value))
        case _ if is_dataclass(value):
            return {each.name: _as_json(getattr(value, each.name)) for each in fields(value)}
    return value


def _destination_record(destination: Destination) -> Record:
    record: Record = {
        "path": os.fsdecode(destination.address),
        "encrypted": destination.encrypted,
        "password_in": destination.password_storage,
    }
    if destination.drive:
        record["eject"] = destination.eject_after_backup
    if isinstance(server := destination.location, Server):
        record["server"] = _as_json(server)
    return record


def urge_key_export(before: Plan | None, plan: Plan) -> None:
    """Asks the user to save the key of each destination that has just become append-only."""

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


def warn_of_ineffective_options(cli: CliContext, plan: Plan, changes: SettingsChanges) -> None:
    """Warns of options that have no effect. They are saved anyway, as they may apply later."""
    frequency = plan.settings.schedule.frequency
    by_calendar = frequency not in (Frequency.HOURS, Frequency.NEVER)
    for name, applies in (
        ("time", by_calendar),
        ("weekday", frequency is Frequency.WEEKLY),
        ("day_of_month", frequency is Frequency.MONTHLY),
    ):
        if name in changes.given and not applies:
            text = _("{option} has no effect on this schedule. See --every.")
            console.message(text.format(option="--" + name.replace("_", "-")))
    patterns = tuple(map(check_pattern, changes.given.get("exclude", ())))
    paths = changes.given.get("exclude_path", ())
    idle = [formats.name(path) for path in paths if _matches_nothing(path, plan)]
    listed = changes.listed_patterns()
    unmatched = _unmatched(cli, plan, patterns + listed)
    for exclusion in idle + [each for each in unmatched if each in patterns]:
        text = _("“{exclusion}” matches nothing in the plan’s folders at present.")
        console.message(text.format(exclusion=formats.text(exclusion)))
    if lines := [each for each in unmatched if each in listed]:
        console.message(import_notes.idle_lines(lines, len(lines)))


def _matches_nothing(path: bytes, plan: Plan) -> bool:
    real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    sources = plan.settings.selection.tops
    return not os.path.lexists(path) or not any(
        is_within(path, source) or is_within(real, os.path.realpath(source)) for source in sources
    )


def _unmatched(cli: CliContext, plan: Plan, patterns: tuple[str, ...]) -> list[str]:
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
        survey = wait(cli.service.survey.measure(only_these, plan.id, all_presets=False))
    except HaypileError as error:
        if error.reason is not Reason.STOPPED:
            raise
        return []
    matched = {pattern for pattern, amount in survey.patterns.items() if amount.entries}
    return [pattern for pattern in patterns if pattern not in matched]

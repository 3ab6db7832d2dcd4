"""Shows a plan's settings, and warns of those that will have no effect."""

import contextlib
import os
import shlex
from collections.abc import Collection, Iterable, Iterator
from dataclasses import fields, is_dataclass, replace
from datetime import time
from operator import attrgetter
from typing import Any

from app.domain.commands import Commands
from app.domain.destination import Destination, PasswordStorage
from app.domain.due import own_schedule
from app.domain.errors import HaypileError, Reason
from app.domain.exclusions import check_pattern
from app.domain.location import Cloud, Server
from app.domain.paths import is_within
from app.domain.plan import Plan, Role, Settings
from app.domain.schedule import Frequency, Schedule
from ui.cli import console, records
from ui.cli.context import CliContext
from ui.cli.records import Record
from ui.cli.settings_changes import SettingsChanges
from ui.cli.settings_options import OPTIONS, Option
from ui.cli.waiting import wait
from ui.text import checks, formats, import_notes, schedule, unreadable
from ui.text import commands as words
from ui.text.translate import _


def print_settings(plan: Plan, cli: CliContext | None = None) -> None:
    """With `cli`, it also tells what a cloud's checks have downloaded."""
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
        *(row for each in plan.destinations for row in _destination_rows(plan, each, cli)),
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


def _destination_rows(
    plan: Plan, destination: Destination, cli: CliContext | None
) -> Iterator[tuple[str, str]]:
    name = formats.text(destination.nickname)
    yield _("Destination"), ": ".join(filter(None, (name, _destination(destination))))
    if own := destination.schedule:
        text = "{schedule}" if own_schedule(plan, destination) else _("{schedule} (has no effect)")
        yield "", text.format(schedule=schedule.frequency(own))
    yield "", " ".join(_destination_options(destination))
    if isinstance(cloud := destination.location, Cloud):
        if cloud.has_buckets:  # Other logins show in the address.
            yield "", _("Key {id}").format(id=formats.text(cloud.user))
        if cli:
            state = cli.service.checks.state(destination.repository_id)
            yield "", checks.budget_used(destination, state, cli.service.now())


def _destination_options(destination: Destination) -> Iterator[str]:
    if destination.eject_after_backup:
        yield "--eject"
    if isinstance(remote := destination.location, Server | Cloud):
        values = {
            "--ssh-key": formats.name(remote.key_file or b""),
            "--remote-borg": isinstance(remote, Server) and remote.remote_borg,
            "--upload-limit": remote.upload_limit and f"{formats.size(remote.upload_limit)}/s",
            "--check-budget": remote.check_budget is not None and formats.size(remote.check_budget),
        }
        yield from (f"{name} {value}" for name, value in values.items() if value)
        if remote.append_only:
            yield "--append-only"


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


def settings_record(plan: Plan, cli: CliContext | None = None) -> Record:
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
        "destinations": [_destination_record(each, cli) for each in plan.destinations],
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


def _destination_record(destination: Destination, cli: CliContext | None) -> Record:
    downloaded = None
    if cli and isinstance(destination.location, Cloud):
        state = cli.service.checks.state(destination.repository_id)
        downloaded = state.downloaded_in(cli.service.now())
    record = records.destination(destination, downloaded) | {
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


def warn_of_idle_timing(timing: Schedule, given: Collection[str], prefix: str = "--") -> None:
    frequency = timing.frequency
    by_calendar = frequency not in (Frequency.HOURS, Frequency.NEVER)
    for name, applies in (
        ("time", by_calendar),
        ("weekday", frequency is Frequency.WEEKLY),
        ("day_of_month", frequency is Frequency.MONTHLY),
    ):
        if name in given and not applies:
            text = _("{option} has no effect on this schedule. See {every}.")
            option = prefix + name.replace("_", "-")
            console.message(text.format(option=option, every=prefix + "every"))


def warn_of_ineffective_options(cli: CliContext, plan: Plan, changes: SettingsChanges) -> None:
    """Warns of options that have no effect. They are saved anyway, as they may apply later."""
    warn_of_idle_timing(plan.settings.schedule, changes.given)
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


def warn_of_unreadable(cli: CliContext, before: Plan | None, plan: Plan) -> None:
    """Looks only at new sources, which are known to answer. Ctrl-C skips the look."""
    old = before.settings.selection.sources if before else ()
    if new := tuple(each for each in plan.settings.selection.sources if each not in old):
        with contextlib.suppress(HaypileError):  # The plan is saved, and its backup will tell.
            if text := unreadable.warning(wait(cli.service.survey.find_unreadable(plan, new))):
                console.message(text)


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

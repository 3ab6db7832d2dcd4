"""The table of the options with which `add` and `set` change a plan's settings.

A new setting is one more row of `OPTIONS`. From the rows, `settings_changes` declares and applies
the options, and `settings_report` prints the settings as text and as JSON.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from datetime import datetime
from typing import Any

import click

from app.domain.due import parse_every
from app.domain.exclusions import check_pattern
from app.domain.parity import parse_percent
from app.domain.plan import Preset
from app.domain.retention import MAX_COUNT
from ui.cli import settings_values as values
from ui.cli.parameters import absolute_path, size_ceiling
from ui.text import formats
from ui.text.repairs import parity_share
from ui.text.translate import _


@dataclass(frozen=True, eq=False)
class Option:
    flag: str
    setting: str
    """Its dotted path in `Settings`. Empty if `SettingsChanges` applies the option itself."""
    help: str
    metavar: str | None = None
    """None for a switch, which takes no value."""
    type: Any = None
    _: KW_ONLY
    repeats: bool = False
    only_in_set: bool = False
    convert: Callable[[Any], Any] = lambda value: value
    """Turns what Click parsed into the setting's value."""
    merge: Callable[[Any, Any], Any] | None = None
    """Combines the old value with the given one. The default replaces it, or appends repeats."""
    removes: bool = False
    """Options that remove something are applied before those that add."""
    label: str = ""
    """Of its line in the report. A switch without one is listed under "Options" when it is on."""
    show: Callable[[Any], str | list[str]] = str
    """Gives the text of that line, or of several such lines. An empty line is left out."""
    shown_last: bool = False

    @property
    def name(self) -> str:
        return self.flag.partition("/")[0].removeprefix("--").replace("-", "_")


_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_PRESETS = click.Choice([preset.value for preset in Preset])
_COUNT = click.IntRange(0, MAX_COUNT)


def _keep(flag: str, field: str, text: str, counts: click.IntRange = _COUNT) -> Option:
    return Option(flag, f"retention.{field}", text, "N", counts)


OPTIONS = (
    Option("--rename", "name", _("Give the plan another name."), "NAME", only_in_set=True),
    Option(
        "--source",
        "selection.sources",
        _("Back up this folder. Can be repeated."),
        "DIR",
        absolute_path,
        repeats=True,
    ),
    Option(
        "--exclude",
        "selection.patterns",
        _("Exclude what matches, such as '*.iso'."),
        "PATTERN",
        repeats=True,
        convert=lambda patterns: tuple(map(check_pattern, patterns)),
        label=_("Excluded pattern"),
        show=lambda patterns: list(map(formats.text, patterns)),
    ),
    Option(
        "--exclude-from",
        "selection.patterns",
        _("Add the patterns in this file."),
        "FILE",
        absolute_path,
        repeats=True,
        convert=lambda paths: tuple(each for path in paths for each in values.read_patterns(path)),
    ),
    Option(
        "--exclude-path",
        "selection.excluded_paths",
        _("Exclude exactly this path."),
        "PATH",
        absolute_path,
        repeats=True,
        label=_("Excluded path"),
        show=lambda paths: list(map(formats.name, paths)),
    ),
    Option(
        "--preset",
        "selection.presets",
        _("Exclude a kind of file: {names}.").format(names=", ".join(Preset)),
        "NAME",
        _PRESETS,
        repeats=True,
        convert=lambda names: tuple(map(Preset, names)),
        label=_("Presets"),
        show=", ".join,
    ),
    Option(
        "--no-preset",
        "selection.presets",
        _("Stop excluding this kind of file."),
        "NAME",
        _PRESETS,
        repeats=True,
        merge=values.without,
        removes=True,
    ),
    Option(
        "--max-file-size",
        "selection.max_file_size",
        _("Exclude files over this size, such as 2GB."),
        "SIZE|none",
        size_ceiling,
        convert=lambda size: size or None,
        label=_("Largest file"),
        show=lambda size: formats.size(size) if size else "",
    ),
    Option(
        "--one-file-system/--no-one-file-system",
        "selection.one_file_system",
        _("Stay on each source's file system."),
    ),
    Option(
        "--remove-source",
        "selection.sources",
        _("Stop backing up this folder."),
        "DIR",
        absolute_path,
        repeats=True,
        only_in_set=True,
        merge=values.without_sources,
        removes=True,
    ),
    Option(
        "--remove-exclude",
        "selection",
        _("Remove this exclusion."),
        "PATTERN|PATH",
        repeats=True,
        only_in_set=True,
        merge=values.without_exclusions,
        removes=True,
    ),
    Option(
        "--clear-excludes",
        "selection",
        _("Remove all patterns, paths and imported rules."),
        only_in_set=True,
        merge=lambda old, _on: replace(old, patterns=(), excluded_paths=(), borg_rules=()),
        removes=True,
    ),
    Option(
        "--every",
        "schedule",
        _("hour, day, week, month, never, or 3h."),
        "PERIOD",
        merge=lambda old, text: parse_every(text, old),
    ),
    Option(
        "--time",
        "schedule.at",
        _("The time of a daily, weekly or monthly backup."),
        "HH:MM",
        click.DateTime(["%H:%M"]),
        convert=datetime.time,
    ),
    Option(
        "--weekday",
        "schedule.weekday",
        _("The day of a weekly backup, such as monday."),
        "DAY",
        click.Choice(_WEEKDAYS, case_sensitive=False),
        convert=_WEEKDAYS.index,
    ),
    Option(
        "--day-of-month",
        "schedule.day_of_month",
        _("The day of a monthly backup."),
        "N",
        click.IntRange(1, 31),
    ),
    Option(
        "--wait-for-mains/--no-wait-for-mains",
        "schedule.needs_mains",
        _("Make scheduled backups wait for mains power."),
    ),
    Option(
        "--wait-for-unmetered/--no-wait-for-unmetered",
        "schedule.needs_unmetered",
        _("Make scheduled backups wait for an unmetered network."),
    ),
    _keep(
        "--keep-last",
        "last",
        _("Keep the last N backups. Replaces the whole rule."),
        click.IntRange(1, MAX_COUNT),
    ),
    _keep("--keep-hours", "within_hours", _("Keep every backup within N hours of the newest.")),
    _keep("--keep-daily", "daily", _("Keep N daily backups.")),
    _keep("--keep-weekly", "weekly", _("Keep N weekly backups.")),
    _keep("--keep-monthly", "monthly", _("Keep N monthly backups.")),
    _keep("--keep-yearly", "yearly", _("Keep N yearly backups.")),
    Option("--keep-default", "", _("Go back to the default rule.")),
    Option("--keep-all", "", _("Never remove old backups.")),
    Option(
        "--free-space/--no-free-space",
        "frees_room",
        _("Remove the oldest backups when the next one does not fit."),
    ),
    Option(
        "--compression",
        "compression",
        _("auto, none, lz4 or zstd,N."),
        "KIND",
        label=_("Compression"),
        shown_last=True,
    ),
    Option(
        "--threads",
        "threads",
        _("How many cores to use."),
        "N|auto",
        values.threads,
        convert=lambda number: number or None,
        label=_("Threads"),
        show=lambda number: str(number or "auto"),
        shown_last=True,
    ),
    Option("--gentle/--fast", "gentle", _("Use half the cores, at low priority; or all of them.")),
    Option(
        "--stock-borg/--no-stock-borg", "stock_borg", _("Always back up with plain 'borg create'.")
    ),
    Option(
        "--checks/--no-checks",
        "checks",
        _("Check the backups every day, and make a test restore."),
        label=_("Checks"),
        show=lambda on: _("On") if on else _("Off"),
    ),
    Option(
        "--parity",
        "parity",
        _("Keep this much repair data on drives and in folders. 0 keeps none."),
        "PERCENT",
        parse_percent,
        label=_("Parity"),
        show=lambda percent: parity_share(percent) if percent else "",
    ),
    Option("--before", "commands.before", _("Run this before each backup."), "COMMAND"),
    Option("--after", "commands.after", _("Run this after it, however it ended."), "COMMAND"),
    Option("--on-failure", "commands.on_failure", _("Run this if a backup fails."), "COMMAND"),
    Option(
        "--source-command",
        "",
        _("Back up what the command prints, as the file NAME. Can be repeated."),
        "NAME=COMMAND",
        values.output,
        repeats=True,
    ),
    Option(
        "--remove-source-command",
        "",
        _("Stop backing up the output with this name."),
        "NAME",
        repeats=True,
    ),
    Option(
        "--command-timeout",
        "commands.seconds",
        _("End a command after this long, such as 10m. The default is 1h."),
        "TIME",
        values.seconds,
    ),
    Option(
        "--heartbeat/--no-heartbeat",
        "heartbeat",
        _(
            "Report each run to a Healthchecks-style ping URL, "
            "which is asked for, or read from standard input."
        ),
        label=_("Heartbeat"),
        show=lambda on: _("On") if on else "",
    ),
    Option("--test-heartbeat", "", _("Send it a test, which does not count as a backup.")),
    Option(
        "--accept-uncovered",
        "uncovered",
        _("Confirm that you have dealt with the data that an import could not cover."),
        only_in_set=True,
        convert=lambda _on: (),
        label=_("Not covered"),
        show=lambda settings: list(map(formats.text, settings)),
        shown_last=True,
    ),
)

"""The options that `add` and `set` share. What each does is in settings_changes."""

from collections.abc import Callable
from typing import TypeVar

import click

from app.domain.parity import parse_percent
from app.domain.plan import MAX_THREADS, Preset
from ui.cli.parameters import absolute_path, size_ceiling
from ui.cli.settings_changes import WEEKDAYS
from ui.text.translate import _

F = TypeVar("F", bound=Callable[..., object])

_PRESETS = click.Choice([preset.value for preset in Preset])


def _threads(text: str) -> int:
    """0 stands for auto."""
    if text == "auto":
        return 0
    if not text.isdecimal() or not int(text):
        advice = _("Give a number from 1 to {highest}, or “auto”.")
        raise click.BadParameter(advice.format(highest=MAX_THREADS))
    return int(text)


def _switch(names: str, description: str) -> Callable[[F], F]:
    return click.option(names, default=None, help=description)


def _keep(name: str, description: str, lowest: int = 0) -> Callable[[F], F]:
    return click.option(name, type=click.IntRange(min=lowest), metavar="N", help=description)


def _repeated(
    name: str, metavar: str, kind: Callable[[str], object], description: str
) -> Callable[[F], F]:
    return click.option(name, type=kind, metavar=metavar, multiple=True, help=description)


def _applying(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def file_options(function: F) -> F:
    return _applying(
        _repeated("--source", "DIR", absolute_path, _("Back up this folder. Can be repeated.")),
        _repeated("--exclude", "PATTERN", str, _("Leave out what matches, such as '*.iso'.")),
        _repeated("--exclude-from", "FILE", absolute_path, _("Add the patterns in this file.")),
        _repeated("--exclude-path", "PATH", absolute_path, _("Leave out exactly this path.")),
        _repeated(
            "--preset",
            "NAME",
            _PRESETS,
            _("Leave out a kind of files: {names}.").format(names=", ".join(Preset)),
        ),
        _repeated("--no-preset", "NAME", _PRESETS, _("Back up that kind of files after all.")),
        click.option(
            "--max-file-size",
            type=size_ceiling,
            metavar="SIZE|none",
            help=_("Leave out larger files, such as over 2GB."),
        ),
        _switch("--one-file-system/--no-one-file-system", _("Stay on each source's file system.")),
    )(function)


def removal_options(function: F) -> F:
    return _applying(
        _repeated("--remove-source", "DIR", absolute_path, _("Stop backing up this folder.")),
        _repeated("--remove-exclude", "PATTERN|PATH", str, _("Drop this exclusion.")),
        click.option("--clear-excludes", is_flag=True, help=_("Drop all patterns and paths.")),
    )(function)


def schedule_options(function: F) -> F:
    return _applying(
        click.option("--every", metavar="PERIOD", help=_("hour, day, week, month, never, or 3h.")),
        click.option(
            "--time",
            type=click.DateTime(["%H:%M"]),
            metavar="HH:MM",
            help=_("The time of a daily, weekly or monthly backup."),
        ),
        click.option(
            "--weekday",
            type=click.Choice(WEEKDAYS, case_sensitive=False),
            metavar="DAY",
            help=_("The day of a weekly backup, such as monday."),
        ),
        click.option(
            "--day-of-month",
            type=click.IntRange(1, 31),
            metavar="N",
            help=_("The day of a monthly backup."),
        ),
        _switch("--wait-for-mains/--no-wait-for-mains", _("Hold scheduled backups on battery.")),
        _switch(
            "--wait-for-unmetered/--no-wait-for-unmetered",
            _("Hold scheduled backups on a metered network."),
        ),
        _keep("--keep-last", _("Keep the last N backups. Replaces the whole rule."), lowest=1),
        _keep("--keep-hours", _("Keep every backup within N hours of the newest.")),
        _keep("--keep-daily", _("Keep N daily backups.")),
        _keep("--keep-weekly", _("Keep N weekly backups.")),
        _keep("--keep-monthly", _("Keep N monthly backups.")),
        click.option("--keep-default", is_flag=True, help=_("Go back to the default rule.")),
        click.option("--keep-all", is_flag=True, help=_("Never remove old backups.")),
    )(function)


def engine_options(function: F) -> F:
    return _applying(
        click.option("--compression", metavar="KIND", help=_("auto, none, lz4 or zstd,N.")),
        click.option(
            "--threads", type=_threads, metavar="N|auto", help=_("How many cores to use.")
        ),
        _switch("--gentle/--fast", _("Use half the cores, at low priority; or all of them.")),
        _switch("--stock-borg/--no-stock-borg", _("Always back up with plain 'borg create'.")),
        _switch("--checks/--no-checks", _("Check the backups every day, and make a test restore.")),
        click.option(
            "--parity",
            type=parse_percent,
            metavar="PERCENT",
            help=_("Keep this much repair data on drives and in folders. 0 keeps none."),
        ),
    )(function)

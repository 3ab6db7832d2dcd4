"""Applies the options of `add` and `set` to a plan's settings."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

import click

from app.domain.due import parse_every
from app.domain.errors import HaypileError, Reason
from app.domain.exclusions import MAX_EXCLUDE_FILE_BYTES, check_pattern, parse_exclude_file
from app.domain.plan import Preset, Selection, Settings
from app.domain.schedule import Retention, Schedule
from ui.cli import console
from ui.cli.parameters import absolute_path
from ui.text import formats
from ui.text.translate import _

T = TypeVar("T")
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_KEEP_NOTHING = Retention(within_hours=0, last=0, daily=0, weekly=0, monthly=0)


@dataclass(frozen=True)
class Changes:
    """A field for each option. None, or nothing, leaves that setting as it is."""

    rename: str | None = None
    source: tuple[bytes, ...] = ()
    remove_source: tuple[bytes, ...] = ()
    exclude: tuple[str, ...] = ()
    exclude_from: tuple[bytes, ...] = ()
    exclude_path: tuple[bytes, ...] = ()
    remove_exclude: tuple[str, ...] = ()
    clear_excludes: bool = False
    preset: tuple[str, ...] = ()
    no_preset: tuple[str, ...] = ()
    max_file_size: int | None = None
    one_file_system: bool | None = None
    every: str | None = None
    time: datetime | None = None
    weekday: str | None = None
    day_of_month: int | None = None
    wait_for_mains: bool | None = None
    wait_for_unmetered: bool | None = None
    keep_last: int | None = None
    keep_hours: int | None = None
    keep_daily: int | None = None
    keep_weekly: int | None = None
    keep_monthly: int | None = None
    keep_default: bool = False
    keep_all: bool = False
    compression: str | None = None
    threads: int | None = None
    gentle: bool | None = None
    stock_borg: bool | None = None
    checks: bool | None = None
    parity: int | None = None

    @cached_property
    def typed_patterns(self) -> tuple[str, ...]:
        return tuple(map(check_pattern, self.exclude))

    @cached_property
    def patterns(self) -> tuple[str, ...]:
        """Each file is read once, for it may be a pipe."""
        listed = (pattern for path in self.exclude_from for pattern in _read_patterns(path))
        return (*self.typed_patterns, *listed)

    def applied_to(self, settings: Settings) -> Settings:
        return replace(
            settings,
            selection=self._selection(settings.selection),
            schedule=self._schedule(settings.schedule),
            retention=self._retention(settings.retention),
            threads=_limit(self.threads, settings.threads),
            **_given(name=self.rename, compression=self.compression, stock_borg=self.stock_borg),
            **_given(gentle=self.gentle, checks=self.checks, parity=self.parity),
        )

    def _selection(self, old: Selection) -> Selection:
        for source in self.remove_source:
            if source not in old.sources:
                raise _not_in_plan(formats.name(source))
        kept = self._without_removed_exclusions(old)
        return replace(
            old,
            sources=(*_without(old.sources, self.remove_source), *self.source),
            patterns=(*kept.patterns, *self.patterns),
            excluded_paths=(*kept.excluded_paths, *self.exclude_path),
            presets=(
                *_without(old.presets, map(Preset, self.no_preset)),
                *map(Preset, self.preset),
            ),
            max_file_size=_limit(self.max_file_size, old.max_file_size),
            **_given(one_file_system=self.one_file_system),
        )

    def _without_removed_exclusions(self, old: Selection) -> Selection:
        patterns, paths = [], []
        for text in self.remove_exclude:
            if text.strip() in old.patterns:
                patterns.append(text.strip())
            elif absolute_path(text) in old.excluded_paths:
                paths.append(absolute_path(text))
            else:
                raise _not_in_plan(text)
        if self.clear_excludes:
            return replace(old, patterns=(), excluded_paths=())
        return replace(
            old,
            patterns=_without(old.patterns, patterns),
            excluded_paths=_without(old.excluded_paths, paths),
        )

    def _schedule(self, old: Schedule) -> Schedule:
        return replace(
            old if self.every is None else parse_every(self.every, old),
            **_given(
                at=self.time.time() if self.time else None,
                weekday=WEEKDAYS.index(self.weekday) if self.weekday else None,
                day_of_month=self.day_of_month,
                needs_mains=self.wait_for_mains,
                needs_unmetered=self.wait_for_unmetered,
            ),
        )

    def _retention(self, old: Retention) -> Retention:
        numbers = _given(
            last=self.keep_last,
            within_hours=self.keep_hours,
            daily=self.keep_daily,
            weekly=self.keep_weekly,
            monthly=self.keep_monthly,
        )
        if self.keep_all:
            if numbers or self.keep_default:
                raise click.UsageError(_("--keep-all cannot go with other --keep options."))
            return replace(old, enabled=False)
        if self.keep_default:
            return Retention(**numbers)
        if self.keep_last:
            return replace(_KEEP_NOTHING, **numbers)
        return replace(old, enabled=True, **numbers) if numbers else old


def _given(**values: object) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _limit(given: int | None, old: int | None) -> int | None:
    """0 lifts the limit."""
    return old if given is None else given or None


def _without(items: tuple[T, ...], unwanted: Iterable[T]) -> tuple[T, ...]:
    dropped = set(unwanted)
    return tuple(item for item in items if item not in dropped)


def _not_in_plan(text: str) -> click.ClickException:
    return click.ClickException(
        _("“{text}” is not in this plan. “haypile set PLAN” shows what is.").format(text=text)
    )


def _read_patterns(path: bytes) -> list[str]:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_EXCLUDE_FILE_BYTES + 1)
    except OSError as error:
        raise HaypileError(Reason.FILE_UNREADABLE, path, detail=error.strerror or "") from None
    patterns = parse_exclude_file(data, path)
    if not patterns:
        console.message(_("{path} holds no patterns.").format(path=formats.path(path)))
    return patterns

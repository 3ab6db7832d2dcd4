"""Parses the values of the options in `settings_options`, and removes items from settings."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

import click

from app.domain.commands import Output
from app.domain.errors import HaypileError, Reason
from app.domain.exclusions import MAX_EXCLUDE_FILE_BYTES, parse_exclude_file
from app.domain.plan import MAX_THREADS, Selection
from ui.cli import console
from ui.cli.parameters import absolute_path
from ui.text import formats
from ui.text.translate import _

T = TypeVar("T")

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def output(text: str) -> Output:
    name, equals, command = text.partition("=")
    if not equals:
        raise click.BadParameter(_("Give a file name and a command: shop.sql='pg_dump shop'"))
    return Output(name.strip(), command)


def seconds(text: str) -> int:
    if not (match := re.fullmatch(r"([0-9]{1,9}) ?([smhd])", text.strip().lower())):
        raise click.BadParameter(_("Give a time with its unit, such as 90s, 10m or 2h."))
    return int(match[1]) * _SECONDS_IN[match[2]]


def threads(text: str) -> int:
    """0 stands for auto."""
    if text == "auto":
        return 0
    if not text.isdecimal() or not int(text):
        advice = _("Give a number from 1 to {highest}, or “auto”.")
        raise click.BadParameter(advice.format(highest=MAX_THREADS))
    return int(text)


def read_patterns(path: bytes) -> list[str]:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_EXCLUDE_FILE_BYTES + 1)
    except OSError as error:
        raise HaypileError(Reason.FILE_UNREADABLE, path, detail=error.strerror or "") from None
    patterns = parse_exclude_file(data, path)
    if not patterns:
        console.message(_("{path} holds no patterns.").format(path=formats.path(path)))
    return patterns


def without(items: tuple[T, ...], unwanted: Iterable[T]) -> tuple[T, ...]:
    dropped = set(unwanted)
    return tuple(item for item in items if item not in dropped)


def without_sources(old: tuple[bytes, ...], unwanted: tuple[bytes, ...]) -> tuple[bytes, ...]:
    for source in unwanted:
        if source not in old:
            raise _not_in_plan(formats.name(source))
    return without(old, unwanted)


def without_exclusions(old: Selection, unwanted: tuple[str, ...]) -> Selection:
    patterns, paths, rules = [], [], []
    for text in unwanted:
        if text.strip() in old.patterns:
            patterns.append(text.strip())
        elif text in old.borg_rules:
            rules.append(text)
        elif absolute_path(text) in old.excluded_paths:
            paths.append(absolute_path(text))
        else:
            raise _not_in_plan(text)
    return replace(
        old,
        patterns=without(old.patterns, patterns),
        excluded_paths=without(old.excluded_paths, paths),
        borg_rules=without(old.borg_rules, rules),
    )


def _not_in_plan(text: str) -> click.ClickException:
    return click.ClickException(
        _("“{text}” is not in this plan. “haypile set PLAN” shows what is.").format(text=text)
    )

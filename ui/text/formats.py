"""Sizes, counts, times and file names as people read them."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import TypeVar

from babel import Locale, dates, lists, numbers, units

from app.domain.paths import is_within, rebased
from ui.text.translate import _, ngettext, text_locale, user_locale
from ui.text.translate import count as count

T = TypeVar("T")

_SIZE_UNITS = ("kilobyte", "megabyte", "gigabyte", "terabyte", "petabyte")
# Controls, line breaks, undecodable bytes, and marks that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def percent(fraction: float) -> str:
    """Rounded down, so that 100% means done."""
    whole = int(round(fraction * 100, 6))  # 0.29 * 100 is a little under 29.
    return numbers.format_percent(whole / 100, locale=user_locale("LC_NUMERIC"))


def size(byte_count: float) -> str:
    if abs(byte_count) < 1000:
        return ngettext("{count} byte", "{count} bytes", int(byte_count))
    value, step = byte_count / 1000, 0
    while abs(value) >= 999.5 and step < len(_SIZE_UNITS) - 1:
        value, step = value / 1000, step + 1
    rounded = round(value, 1 if abs(value) < 100 else 0)
    return _amount(rounded, _SIZE_UNITS[step], user_locale("LC_NUMERIC"))


@cache
def _amount(value: float, unit: str, locale: Locale) -> str:
    # Long lists repeat the same few thousand rounded sizes, and Babel is slow.
    return units.format_unit(value, f"digital-{unit}", "short", "0.#", locale)


def speed(bytes_per_second: float) -> str:
    return _("{size}/s").format(size=size(bytes_per_second))


def duration(seconds: float) -> str:
    """In the largest unit that loses little: "40 seconds", "75 minutes", "3 hours"."""
    span = timedelta(seconds=max(1, round(seconds)))
    return dates.format_timedelta(span, threshold=1.5, locale=text_locale())


def stopwatch(seconds: float) -> str:
    """Like `duration`, but short and to a tenth of a second."""
    value, unit = (seconds, "second") if seconds < 90 else (seconds / 60, "minute")
    return units.format_unit(value, f"duration-{unit}", "short", "0.#", user_locale("LC_NUMERIC"))


def time_left(seconds: float) -> str:
    if seconds < 10:
        return _("a few seconds left")
    return _("about {duration} left").format(duration=duration(round(seconds / 5) * 5))


def ago(when: datetime, now: datetime) -> str:
    """Such as "12 minutes ago", or "in 2 hours" for a time to come."""
    if abs(now - when) < timedelta(minutes=1):
        return _("just now")
    return dates.format_timedelta(when - now, threshold=1, add_direction=True, locale=text_locale())


def clock(when: datetime) -> str:
    return dates.format_time(when.astimezone(), "short", locale=user_locale("LC_TIME"))


def day(when: datetime, now: datetime) -> str:
    local, today = when.astimezone(), now.astimezone().date()
    nearby = {-1: _("Yesterday"), 0: _("Today"), 1: _("Tomorrow")}
    if word := nearby.get((local.date() - today).days):
        return word
    skeleton = "MMMd" if local.year == today.year else "yMMMd"
    return dates.format_skeleton(skeleton, local, locale=user_locale("LC_TIME"))


def month(of: date) -> str:
    return dates.format_skeleton(
        "yMMMM", datetime.combine(of, time()), locale=user_locale("LC_TIME")
    )


def full_date(when: datetime) -> str:
    return dates.format_date(when.astimezone(), "medium", locale=user_locale("LC_TIME"))


def moment(when: datetime, now: datetime) -> str:
    return _("{day} {time}").format(day=day(when, now), time=clock(when))


def period(first: date, last: date) -> str:
    """Without repeating a month or year that the two share."""
    return dates.format_interval(first, last, "yMMMd", locale=user_locale("LC_TIME"))


def text(untrusted: str) -> str:
    """On one line, with whatever could steer a terminal or disguise a name spelled out."""
    return _UNSAFE.sub(_spelled_out, untrusted)


def _spelled_out(match: re.Match[str]) -> str:
    character = match.group()
    if "\udc80" <= character <= "\udcff":
        character = chr(ord(character) - 0xDC00)
    return character.encode("unicode_escape").decode()


def name(raw: bytes) -> str:
    return text(raw.decode(sys.getfilesystemencoding(), "surrogateescape"))


def path(raw: bytes) -> str:
    home = os.path.expanduser(b"~")
    return name(rebased(raw, home, b"~") if home != b"/" and is_within(raw, home) else raw)


def place(folder: bytes) -> str:
    """A folder as people name it: by the way from the home folder, or else by its path."""
    home = os.path.expanduser(b"~")
    if home == b"/" or not is_within(folder, home):
        return name(folder)
    if folder == home:
        return _("Home folder")
    return " › ".join(map(name, folder[len(home) + 1 :].split(b"/")))


def phrases(parts: Iterable[str]) -> str:
    """Joined by dots, and so that a line breaks only between two of them."""
    return "\N{NO-BREAK SPACE}· ".join(part.replace(" ", "\N{NO-BREAK SPACE}") for part in parts)


def first_few(items: Sequence[T], most: int, show: Callable[[T], str]) -> list[str]:
    """At most that many items, followed by the number of the others."""
    shown, more = list(map(show, items[:most])), len(items) - most
    return [*shown, ngettext("and {count} more", "and {count} more", more)] if more > 0 else shown


def and_more(first: str, more: int) -> str:
    """One name, followed by the number of the others if there are any."""
    if not more:
        return first
    return ngettext("{name} and {count} more", "{name} and {count} more", more).format(name=first)


def listed(items: Sequence[str]) -> str:
    """As part of a sentence: "a, b and c"."""
    return lists.format_list(items, locale=text_locale())

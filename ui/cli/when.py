"""WHEN: a backup's name, or a date or time that means the last backup until then."""

import re
from datetime import date, datetime, timedelta

from app.domain.backup import Backup
from app.domain.errors import HaypileError, Reason
from app.service import BackupsView

_TIME_ALONE = re.compile(r"([0-9]{1,2})(:.*)")
_CLOCK = re.compile(r"[T ][0-9]{2}(:?[0-9]{2})?(:?[0-9]{2})?([.,])?", re.IGNORECASE)
_TICK = timedelta(microseconds=1)


def backup_at(view: BackupsView, when: str | None, now: datetime) -> Backup:
    latest = view.at(None)
    if when is None:
        return latest
    if named := next((backup for backup in view.backups() if backup.name == when), None):
        return named
    if when == "latest":
        return latest
    try:
        return view.at(last_moment_of(when, now.astimezone().date()))
    except (ValueError, OverflowError, HaypileError):
        raise HaypileError(Reason.BACKUP_UNKNOWN, subject=when) from None


def last_moment_of(text: str, today: date) -> datetime:
    """A day, minute or second includes its end, so a time copied from a list finds its backup."""
    text = _spelled_out(text, today)
    if alone := _TIME_ALONE.fullmatch(text):
        text = f"{today} {alone[1].zfill(2)}{alone[2]}"
    moment = datetime.fromisoformat(text) + _precision(text) - _TICK
    if moment.tzinfo:
        return moment
    # When daylight saving time repeats an hour, take the later one.
    return moment.replace(fold=1).astimezone()


def day_named(text: str, today: date) -> date:
    return date.fromisoformat(_spelled_out(text.strip().lower(), today))


def _spelled_out(text: str, today: date) -> str:
    return {"today": str(today), "yesterday": str(today - timedelta(days=1))}.get(text, text)


def _precision(text: str) -> timedelta:
    clock = _CLOCK.search(text)
    if not clock:
        date.fromisoformat(text)
        return timedelta(days=1)
    minutes, seconds, fraction = clock.groups()
    if fraction:
        return _TICK
    # An hour alone means that time sharp, as it does in speech.
    return timedelta(seconds=1) if seconds or not minutes else timedelta(minutes=1)

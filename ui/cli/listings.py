"""Files and changes as columns of text."""

import stat
import time
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

from app.domain.backup import Change, ChangeKind, Comparison, Entry, Presence
from ui.cli import console
from ui.text import formats, runs
from ui.text.translate import _

_TIME_FORMAT = "%Y-%m-%d %H:%M:%S"
_SIZES_REMEMBERED = 10_000
_CHANGES = {
    ChangeKind.ADDED: _("added"),
    ChangeKind.CHANGED: _("changed"),
    ChangeKind.REMOVED: _("removed"),
    ChangeKind.MOVED: _("moved"),
    ChangeKind.EXCLUDED: _("excluded"),
    ChangeKind.UNREAD: _("unread"),
}
_ABSENCES = {
    Presence.DELETED: _("deleted since the last backup"),
    Presence.UNREAD: _("unread"),
    Presence.MOVED: _("moved"),
    Presence.EXCLUDED: _("excluded"),
    Presence.BACK: _("back again"),
}


def timestamp(moment: datetime) -> str:
    """Local time, in the form that WHEN takes."""
    return moment.astimezone().strftime(_TIME_FORMAT)


def modified(entry: Entry) -> str:
    if not entry.has_date:
        return ""
    return time.strftime(_TIME_FORMAT, time.localtime(entry.mtime_ns // 10**9))


def print_entries(entries: Iterable[Entry]) -> None:
    size = lru_cache(_SIZES_REMEMBERED)(formats.size)
    rows = ((modified(one), size(one.size), _absence(one), _path(one)) for one in entries)
    console.table(rows, right_aligned=[1])


def _absence(entry: Entry) -> str:
    if entry.deleted:
        return _("deleted by {time}").format(time=timestamp(entry.deleted))
    return _ABSENCES.get(entry.presence, "")


def _path(entry: Entry) -> str:
    shown = formats.name(entry.path)
    shown = shown.removesuffix("/") + "/" if stat.S_ISDIR(entry.mode) else shown
    return shown + _target(entry.moved_to)


def _target(moved_to: bytes | None) -> str:
    return f" -> {formats.name(moved_to)}" if moved_to else ""


def print_comparison(comparison: Comparison) -> None:
    rows = (
        (_CHANGES[one.kind], _sizes(one), formats.name(one.path) + _target(one.moved_to))
        for one in comparison.changes
    )
    console.table(rows, right_aligned=[1])
    totals = [
        _("{files} {changed} ({size})").format(
            files=runs.files(number),
            changed=label,
            size=formats.size(comparison.sizes.get(kind, 0)),
        )
        for kind, label in _CHANGES.items()
        if (number := comparison.counts.get(kind))
    ]
    console.message(" · ".join(totals) or _("Nothing has changed."))


def _sizes(change: Change) -> str:
    known = [size for size in (change.old_size, change.new_size) if size is not None]
    return " -> ".join(map(formats.size, known[-1:] if change.moved_to else known))


def has_unread(comparison: Comparison) -> bool:
    return bool(comparison.counts.get(ChangeKind.UNREAD))

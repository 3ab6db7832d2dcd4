"""Files and changes as columns of text."""

import stat
from collections.abc import Sequence
from datetime import UTC, datetime

from app.domain.backup import Change, ChangeKind, Comparison, Entry, Presence
from ui.cli import console
from ui.text import formats, runs
from ui.text.translate import _

_CHANGES = {
    ChangeKind.ADDED: _("added"),
    ChangeKind.CHANGED: _("changed"),
    ChangeKind.REMOVED: _("removed"),
    ChangeKind.UNREAD: _("unread"),
}


def timestamp(moment: datetime) -> str:
    """Local time, in the form that WHEN takes."""
    return moment.astimezone().strftime("%Y-%m-%d %H:%M:%S")


def modified(entry: Entry) -> str:
    if stat.S_ISDIR(entry.mode) and not entry.mtime_ns:
        return ""  # A folder above the sources, which no backup holds.
    return timestamp(datetime.fromtimestamp(entry.mtime_ns // 10**9, UTC))


def print_entries(entries: Sequence[Entry]) -> None:
    rows = ((modified(one), formats.size(one.size), _absence(one), _path(one)) for one in entries)
    console.table(rows, right_aligned=[1])


def _absence(entry: Entry) -> str:
    if entry.presence is Presence.UNREAD:
        return _("unread")
    if entry.deleted:
        return _("deleted by {time}").format(time=timestamp(entry.deleted))
    return _("deleted") if entry.presence is Presence.DELETED else ""


def _path(entry: Entry) -> str:
    shown = formats.name(entry.path)
    return shown.removesuffix("/") + "/" if stat.S_ISDIR(entry.mode) else shown


def print_comparison(comparison: Comparison) -> None:
    rows = ((_CHANGES[one.kind], _sizes(one), formats.name(one.path)) for one in comparison.changes)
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
    return " -> ".join(map(formats.size, known))


def has_unread(comparison: Comparison) -> bool:
    return bool(comparison.counts.get(ChangeKind.UNREAD))

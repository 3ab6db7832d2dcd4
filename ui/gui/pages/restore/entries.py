"""How an entry is shown: its icon, and the columns and text of its row."""

import stat
from datetime import UTC, datetime, timedelta

from app.domain.backup import Entry, Presence
from app.domain.file_kinds import FileKind, kind_of
from app.domain.paths import split
from ui.gui.pages.restore.rows import ColumnSpec, RowDisplay
from ui.text import formats
from ui.text.translate import _

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LONGEST_NAME = 44
_ICONS = {
    FileKind.FOLDER: "folder",
    FileKind.DOCUMENT: "file-text",
    FileKind.PICTURE: "file-image",
    FileKind.VIDEO: "file-play",
    FileKind.SOUND: "file-music",
    FileKind.ARCHIVE: "file-archive",
    FileKind.CODE: "file-code",
    FileKind.LINK: "file-symlink",
    FileKind.SPECIAL: "file-cog",
    FileKind.OTHER: "file",
}


def icon_of(path: bytes, mode: int = stat.S_IFREG) -> str:
    return _ICONS[kind_of(path, mode)]


def size_column() -> ColumnSpec:
    widest = max(formats.size(888), formats.size(88.8e6), key=len)
    return ColumnSpec(_("Size"), widest, numeric=True)


def entry_columns(last_title: str, now: datetime) -> list[ColumnSpec]:
    long_ago = now.replace(year=now.year - 1, month=12, day=28)
    return [ColumnSpec(_("Name")), size_column(), ColumnSpec(last_title, _deleted(long_ago, now))]


def entry_display(entry: Entry, now: datetime, with_folder: bool = False) -> RowDisplay:
    folder, name = split(entry.path)
    kind = kind_of(entry.path, entry.mode)
    size = "" if kind in (FileKind.LINK, FileKind.SPECIAL) else formats.size(entry.size)
    return RowDisplay(
        (formats.name(name), size, _state(entry, now)),
        icon=_ICONS[kind],
        below=formats.path(folder) if with_folder else "",
        faded=entry.presence is not Presence.PRESENT,
        badge="trash-2" if entry.presence is Presence.DELETED else "",
    )


def short_name(path: bytes) -> str:
    """Shortens a long name, because a label cannot wrap inside a word."""
    name, half = formats.name(split(path)[1]), _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[-half:]}"


def modified(entry: Entry, now: datetime) -> str:
    try:
        return formats.moment(_EPOCH + timedelta(microseconds=entry.mtime_ns // 1000), now)
    except OverflowError:
        return _("Unknown date")


def _state(entry: Entry, now: datetime) -> str:
    if entry.presence is Presence.UNREAD:
        return _("Skipped in this backup")
    if entry.presence is Presence.DELETED:
        return _deleted(entry.deleted, now) if entry.deleted else _("Deleted")
    return modified(entry, now)


def _deleted(when: datetime, now: datetime) -> str:
    days_ago = (now.astimezone().date() - when.astimezone().date()).days
    nearby = {0: _("Deleted today"), 1: _("Deleted yesterday")}
    return nearby.get(days_ago) or _("Deleted {day}").format(day=formats.day(when, now))

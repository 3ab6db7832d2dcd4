"""How an entry is shown: its icon, and the columns and text of its row."""

import stat
from collections.abc import Callable
from datetime import datetime

from app.domain.backup import Entry, Presence, from_nanoseconds
from app.domain.file_kinds import FileKind, kind_of
from app.domain.paths import split
from ui.gui.pages.restore.rows import ColumnSpec, RowDisplay
from ui.text import formats
from ui.text.translate import _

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
_ABSENCES = {
    Presence.DELETED: (_("Deleted recently"), _("Deleted")),
    Presence.UNREAD: (_("Skipped in this backup"), _("Skipped")),
    Presence.MOVED: (_("Moved"), _("Moved")),
    Presence.EXCLUDED: (_("Excluded"), _("Excluded")),
    Presence.BACK: (_("Back again"), _("Back again")),
}
_BADGES = {Presence.DELETED: "trash-2", Presence.MOVED: "file-output", Presence.EXCLUDED: "eye-off"}
_Format = Callable[[datetime, datetime], str]


def icon_of(path: bytes, mode: int = stat.S_IFREG) -> str:
    return _ICONS[kind_of(path, mode)]


def size_column() -> ColumnSpec:
    widest = max(formats.size(888), formats.size(88.8e6), key=len)
    return ColumnSpec(_("Size"), widest, numeric=True)


def entry_columns(last_title: str, now: datetime) -> list[ColumnSpec]:
    long_ago = now.replace(year=now.year - 1, month=12, day=28)
    full = (formats.moment(long_ago, now), _deleted(long_ago, now), _ABSENCES[Presence.DELETED][0])
    brief = (formats.day(long_ago, now), *(brief for _full, brief in _ABSENCES.values()))
    last = ColumnSpec(last_title, max(full, key=len), brief=max(brief, key=len))
    return [ColumnSpec(_("Name")), size_column(), last]


def entry_display(entry: Entry, now: datetime, with_folder: bool = False) -> RowDisplay:
    name, kind = split(entry.path)[1], kind_of(entry.path, entry.mode)
    size = "" if kind in (FileKind.LINK, FileKind.SPECIAL) else formats.size(entry.size)
    state, brief = states(entry, now)
    return RowDisplay(
        (formats.name(name), size, state),
        icon=_ICONS[kind],
        below=place_line(entry.path, entry.moved_to) if with_folder else "",
        note=move_note(entry.path, entry.moved_to, with_folder),
        brief=brief,
        faded=entry.presence not in (Presence.PRESENT, Presence.BACK),
        badge=_BADGES.get(entry.presence, ""),
    )


def place_line(path: bytes, moved_to: bytes | None) -> str:
    """The path's folder or, if it was moved, where to. A name that stayed is not repeated."""
    if not moved_to:
        return formats.place(split(path)[0])
    folder, name = split(moved_to)
    return f"→ {formats.place(folder if name == split(path)[1] else moved_to)}"


def move_note(path: bytes, moved_to: bytes | None, with_folder: bool) -> str:
    """Beside a name in its folder, where it went. Where `place_line` says that, where it was."""
    if not moved_to:
        return ""
    folder, (new_folder, new_name) = split(path)[0], split(moved_to)
    if with_folder:
        return _("It was in {folder}").format(folder=formats.place(folder))
    return f"→ {formats.name(new_name)}" if folder == new_folder else place_line(path, moved_to)


def short_name(path: bytes) -> str:
    """Shortens a long name, because a label cannot wrap inside a word."""
    name, half = formats.name(split(path)[1]), _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[-half:]}"


def modified(entry: Entry, now: datetime, show: _Format = formats.moment) -> str:
    if not entry.has_date:
        return ""
    try:
        return show(from_nanoseconds(entry.mtime_ns), now)
    except OverflowError:
        return _("Unknown date")


def states(entry: Entry, now: datetime) -> tuple[str, str]:
    """In full, and briefly."""
    if entry.presence is Presence.PRESENT:
        return modified(entry, now), _day_or_time(entry, now)
    full, brief = _ABSENCES[entry.presence]
    return _deleted(entry.deleted, now) if entry.deleted else full, brief


def _day_or_time(entry: Entry, now: datetime) -> str:
    day = modified(entry, now, formats.day)
    is_today = day == formats.day(now, now)
    return modified(entry, now, lambda when, _now: formats.clock(when)) if is_today else day


def _deleted(when: datetime, now: datetime) -> str:
    days_ago = (now.astimezone().date() - when.astimezone().date()).days
    nearby = {0: _("Deleted today"), 1: _("Deleted yesterday")}
    return nearby.get(days_ago) or _("Deleted {day}").format(day=formats.day(when, now))

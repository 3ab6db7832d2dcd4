"""The pictures of all backups."""

from app.catalog.reader import IS_HIDDEN, CatalogReader
from app.catalog.search import is_file_of
from app.catalog.timeline import NOWHERE
from app.domain.backup import Entry
from app.domain.file_kinds import SUFFIXES, FileKind
from app.domain.paths import innermost_holding, prefix_of

_DRAWINGS = {b"svg", b"ico", b"xbm", b"xpm"}
_SUFFIXES = sorted(SUFFIXES[FileKind.PICTURE] - _DRAWINGS)


def photos(reader: CatalogReader) -> list[Entry]:
    """The last version of each, newest first. Programs keep their icons in hidden folders, so
    those are left out, unless a source itself is or lies in one."""
    timeline, now = reader.timeline, reader.timeline.last_rank
    roots = {root.path for backup in timeline.backups for root in backup.roots}
    rows = reader.db.execute(
        "SELECT folder, name, mode, size, mtime, first, last FROM version"
        f" WHERE series = ? AND {is_file_of(_SUFFIXES)} AND size > 0 AND NOT {IS_HIDDEN}",
        [timeline.series],
    ).fetchall()
    prefixes = {
        number: prefix_of(path)
        for number in {row[0] for row in rows}
        if not _is_hidden(
            path := reader.db.execute("SELECT path FROM folder WHERE id = ?", [number]).get, roots
        )
    }
    newest: dict[bytes, list[int]] = {}
    for folder, name, mode, size, mtime, first, last in rows:
        if folder in prefixes:
            path, seen = prefixes[folder] + name, timeline.newest_in(first, last, now)
            if seen > newest.get(path, [NOWHERE])[-1]:
                newest[path] = [mode, size, mtime, seen]
    found = (reader.entry_of(path, row, now) for path, row in newest.items())
    return sorted(found, key=lambda entry: entry.mtime_ns, reverse=True)


def _is_hidden(folder: bytes, roots: set[bytes]) -> bool:
    top = innermost_holding(folder, roots)
    return b"/." in folder[len(top.rstrip(b"/")) :]

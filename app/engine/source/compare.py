"""Compares a backup with today's disk, by type, permissions, size and modification time."""

import stat
from collections.abc import Callable, Iterator

from app.catalog.items import as_listed
from app.catalog.reader import CatalogReader, Row, read
from app.domain.backup import Change, ChangeKind, Comparison
from app.domain.commands import OUTPUT_FOLDER
from app.domain.paths import parents, prefix_of
from app.engine.runtime.parent import ParentConnection
from app.engine.source.walk import Walk
from app.engine.syscalls import Status
from app.jobs.tasks import CompareWithDisk

_Gone = tuple[bytes, int]


def compare_with_disk(task: CompareWithDisk, parent: ParentConnection) -> Comparison:
    with read(task.catalog, task.series) as reader:
        changes = changes_on_disk(Walk(task.scope), reader, task.backup_id, parent.raise_if_stopped)
        return Comparison.of(changes, task.limit)


def changes_on_disk(
    walk: Walk, reader: CatalogReader, backup_id: str | None, tick: Callable[[], None]
) -> Iterator[Change]:
    gone_files: list[_Gone] = []
    unvisited: set[bytes] = set()
    for folder in walk:
        tick()
        unvisited.discard(folder.path)
        prefix = prefix_of(folder.path)
        rows = reader.children(backup_id, folder.path) if backup_id else []
        unvisited.update(prefix + row[0] for row in rows if stat.S_ISDIR(row[1]))
        stored = {row[0]: row for row in rows if not stat.S_ISDIR(row[1])}
        for name, status in folder.files:
            size = status.st_size if stat.S_ISREG(status.st_mode) else 0
            row = stored.pop(name, None)
            if row is None:
                yield Change(ChangeKind.ADDED, prefix + name, None, size)
            elif _differs(row, status, size):
                yield Change(ChangeKind.CHANGED, prefix + name, row[2], size)
        gone_files += [(prefix + row[0], row[2]) for row in stored.values()]
    unvisited.discard(OUTPUT_FOLDER)  # Only running the commands would tell.
    unread = {note.path for note in walk.notes if note.kind.is_shortfall}
    below = _files_below(reader, backup_id, sorted(unvisited)) if backup_id else ()
    for gone in (gone_files, below):
        for path, size in gone:
            known = not unread or unread.isdisjoint([path, *parents(path)])
            yield Change(ChangeKind.REMOVED if known else ChangeKind.UNREAD, path, size, None)


def _differs(row: Row, status: Status, size: int) -> bool:
    return row[1:4] != (status.st_mode, size, as_listed(status.st_mtime_ns))


def _files_below(reader: CatalogReader, backup_id: str, folders: list[bytes]) -> Iterator[_Gone]:
    while folders:
        folder = folders.pop()
        for name, mode, size, _ in reader.children(backup_id, folder):
            if stat.S_ISDIR(mode):
                folders.append(prefix_of(folder) + name)
            else:
                yield prefix_of(folder) + name, size

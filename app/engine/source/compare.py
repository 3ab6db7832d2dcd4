"""Compares a backup with today's disk, by type, permissions, size and modification time."""

import stat
from collections.abc import Callable, Iterator

from app.catalog.items import as_listed
from app.catalog.reader import CatalogReader, Row, read
from app.domain.backup import Change, ChangeKind, Comparison, DiskChanges
from app.domain.commands import OUTPUT_FOLDER
from app.domain.paths import parents, prefix_of
from app.engine.runtime.parent import ParentConnection
from app.engine.source.walk import Walk
from app.engine.syscalls import Status
from app.jobs.tasks import CompareWithDisk

_Gone = tuple[bytes, int]


def compare_with_disk(task: CompareWithDisk, parent: ParentConnection) -> DiskChanges:
    with read(task.catalog, task.series) as reader:
        walk = Walk(task.scope)
        changes = list(changes_on_disk(walk, reader, task.backup_id, parent.raise_if_stopped))
    removed = {c.path: c.old_size or 0 for c in changes if c.kind is ChangeKind.REMOVED}
    added = (c for c in changes if removed and c.kind is ChangeKind.ADDED)
    limit = None if task.limit is None else task.limit + len(removed)
    listed = Comparison.of(changes, limit)
    return DiskChanges(listed, removed, {c.path: c.new_size or 0 for c in added})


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
        stored = {row[0]: row for row in rows}
        for name, status in folder.files:
            row = stored.pop(name, None)
            if row == (name, status.st_mode, status.st_size, status.st_mtime_ns):
                continue
            size = status.st_size if stat.S_ISREG(status.st_mode) else 0
            if row is None or stat.S_ISDIR(row[1]):
                unvisited.update([prefix + name] if row else ())
                yield Change(ChangeKind.ADDED, prefix + name, None, size)
            elif _differs(row, status, size):
                yield Change(ChangeKind.CHANGED, prefix + name, row[2], size)
        for name, mode, size, _ in stored.values():
            if stat.S_ISDIR(mode):
                unvisited.add(prefix + name)
            else:
                gone_files.append((prefix + name, size))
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

"""The test restore: a random sample is really restored, and compared with its source."""

import contextlib
import filecmp
import os
import shutil
import stat
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

from app.catalog import items
from app.catalog.reader import CatalogReader, read
from app.domain.backup import Backup
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.events import Phase, Progress
from app.domain.paths import prefix_of
from app.domain.restore import Existing, Placement
from app.domain.run import NoteKind
from app.engine.restore.run import restore
from app.engine.runtime.capacity import lower_priority
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import Restore, RunTestRestore, TestRestoreResult
from app.shortages import shortage_in

_MOST_FILES, _MOST_BYTES = 100, 50 * 10**6
_CANDIDATES = 4 * _MOST_FILES
_SETTLING_SECONDS = 4
"""A file that changed this close to its backup may have changed again with the same timestamp."""


class _AsPartOfCheck:
    """Wraps the parent, so that a restore shows as a check's phase, and stops when paused."""

    def __init__(self, parent: ParentConnection):
        self._parent = parent

    def __getattr__(self, name: str) -> object:
        return getattr(self._parent, name)

    def send(self, message: object) -> None:
        if isinstance(message, Progress) and message.phase is not Phase.WAITING_FOR_LOCK:
            message = replace(message, phase=Phase.TRYING_RESTORE, path=b"")
        self._parent.send(message)

    def listen(self, on_pause: Callable[[bool], None] | None = None) -> None:
        self._parent.listen(lambda _: self._parent.request_stop())


def run_test_restore(task: RunTestRestore, parent: ParentConnection) -> TestRestoreResult:
    if task.scheduled:
        lower_priority()
    parent.send(Progress(Phase.TRYING_RESTORE))
    with read(task.repo.local.catalog, task.series) as catalog:
        if not catalog.timeline.backups:
            return TestRestoreResult()
        backup = catalog.timeline.backups[-1]
        room = shutil.disk_usage(os.fsdecode(task.scratch)).free // 2
        room = room if task.allowance is None else min(room, task.allowance)
        sample = _pick_sample(catalog, backup, task.include, room)
    try:
        if not sample:
            return TestRestoreResult()
        return _restore_and_compare(
            task, cast(ParentConnection, _AsPartOfCheck(parent)), backup, sample
        )
    finally:
        shutil.rmtree(task.scratch, ignore_errors=True)


def _restore_and_compare(
    task: RunTestRestore, parent: ParentConnection, backup: Backup, sample: dict[bytes, items.Item]
) -> TestRestoreResult:
    copies = {path: os.path.join(task.scratch, b"%d" % n) for n, path in enumerate(sample)}
    placements = tuple(Placement(backup.id, path, copy) for path, copy in copies.items())
    request = Restore(task.repo, task.series, placements, task.scratch, Existing.KEEP_BOTH)
    restored = restore(replace(request, keeps_units_whole=False), parent)
    if restored.problem:
        raise HaypileError.of(restored.problem)
    for note in restored.notes:
        if note.kind.is_shortfall and note.kind is not NoteKind.DAMAGED:
            unwritable = Problem(
                Reason.LOCAL_STATE_UNWRITABLE, os.path.dirname(task.scratch), detail=note.detail
            )
            raise HaypileError.of(shortage_in(note.detail) or unwritable)
    damaged = {note.path for note in restored.notes if note.kind is NoteKind.DAMAGED}
    suspect_chunks = [sample[path] for path, copy in copies.items() if copy in damaged]
    verdicts = {
        path: _equals_source(copy, path, sample[path], backup)
        for path, copy in copies.items()
        if copy not in damaged
    }
    return TestRestoreResult(
        backup.name,
        restored=len(verdicts),
        compared=sum(verdict is not None for verdict in verdicts.values()),
        different=tuple(sorted(path for path, verdict in verdicts.items() if verdict is False)),
        suspect_chunks=tuple(
            tuple(chunk[0].hex() for chunk in item[b"chunks"]) for item in suspect_chunks
        ),
    )


def _equals_source(copy: bytes, source: bytes, item: items.Item, backup: Backup) -> bool | None:
    """None if the source has changed or cannot be read, and so proves nothing."""
    os.chmod(copy, stat.S_IRUSR)
    with contextlib.suppress(OSError):
        if _looks_unchanged(source, item):
            if filecmp.cmp(copy, source, shallow=False):
                return True
            changed = os.lstat(source).st_ctime
            has_settled = changed < backup.time.timestamp() - _SETTLING_SECONDS
            if has_settled and _looks_unchanged(source, item):
                return False
    return None


def _pick_sample(
    catalog: CatalogReader, backup: Backup, include: Sequence[bytes], room: int
) -> dict[bytes, items.Item]:
    """Random files, preferring those that are unchanged on disk."""
    left = min(room, _MOST_BYTES)
    rows = catalog.db.execute(
        "SELECT path, name FROM (SELECT folder, name FROM version"
        f" WHERE series = ? AND ? BETWEEN first AND last AND mode & {0o170000} = {stat.S_IFREG}"
        " AND size BETWEEN 1 AND ? ORDER BY random() LIMIT ?) JOIN folder ON folder.id = folder",
        (catalog.timeline.series, catalog.timeline.seq(backup.id), left, _CANDIDATES),
    )
    paths = [*include, *(prefix_of(folder) + name for folder, name in rows)]
    found = {path: items.unpack(row[3]) for path in paths if (row := catalog.item(backup.id, path))}
    sample: dict[bytes, items.Item] = {}
    for path in sorted(found, key=lambda path: not _looks_unchanged(path, found[path])):
        item, size = found[path], items.size_of(found[path])
        # Skip zeroed files, which are known, and flagged ones: an immutable copy cannot be removed.
        is_fit = not (b"chunks_healthy" in item or item.get(b"bsdflags"))
        if is_fit and 0 < size <= left and len(sample) < _MOST_FILES:
            sample[path] = item
            left -= size
    return sample


def _looks_unchanged(path: bytes, item: items.Item) -> bool:
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return stat.S_ISREG(status.st_mode) and items.has_times_of(item, status)

"""The test restore: a random sample is really restored, and compared with its source."""

import contextlib
import filecmp
import os
import shutil
import stat
from collections.abc import Callable
from dataclasses import replace
from typing import cast

from app.catalog import items
from app.catalog.reader import read
from app.domain.backup import Backup
from app.domain.errors import HaypileError, Reason
from app.domain.events import Phase, Progress
from app.domain.restore import Existing, Placement
from app.domain.run import NoteKind
from app.engine.check.sample import draw, looks_unchanged
from app.engine.restore.run import restore
from app.engine.runtime.capacity import lower_priority
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import Restore, RunTestRestore, TestRestoreResult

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
        sample = draw(catalog, backup, task.include, room)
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
            raise HaypileError(Reason.LOCAL_STATE_UNWRITABLE, task.scratch, detail=note.detail)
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
        if looks_unchanged(source, item):
            if filecmp.cmp(copy, source, shallow=False):
                return True
            changed = os.lstat(source).st_ctime
            has_settled = changed < backup.time.timestamp() - _SETTLING_SECONDS
            if has_settled and looks_unchanged(source, item):
                return False
    return None

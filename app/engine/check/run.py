"""One stint of a check: the known damage again, then onward, then what all of it affects."""

import contextlib
from dataclasses import replace

from app.domain.checks import CheckPosition
from app.domain.damage import Damage
from app.domain.errors import HaypileError, Reason
from app.domain.events import Phase
from app.engine.check.archive_scan import ArchiveScan
from app.engine.check.budget import CheckBudget
from app.engine.check.chunk_scan import ChunkScan, server_finds_fault
from app.engine.check.pool import PiecePool
from app.engine.check.segment_scan import SegmentScan
from app.engine.check.store import Store, open_remote, open_untouched
from app.engine.repository.session import patience
from app.engine.runtime.capacity import lower_priority, worker_count
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import Check, CheckReport


def check(task: Check, parent: ParentConnection) -> CheckReport:
    if task.scheduled:
        lower_priority()
    pace, waiting = CheckBudget(task, parent), patience(parent)
    if task.repo.server:
        is_thorough = task.seconds is None and task.start == CheckPosition()
        failed = (is_thorough or task.known.on_server) and server_finds_fault(task, pace, waiting)
        with open_remote(task.repo, waiting) as store:
            return _CheckPass(task, pace, store, ChunkScan(store, pace, failed)).run()
    with (
        contextlib.closing(PiecePool(parent, worker_count(task.threads))) as pool,
        open_untouched(task.repo, waiting, pace.tick) as (store, index),
    ):
        return _CheckPass(task, pace, store, SegmentScan(store, index, pool, pace)).run()


class _CheckPass:
    def __init__(self, task: Check, pace: CheckBudget, store: Store, data: SegmentScan | ChunkScan):
        self._known, self._start = task.known, task.start
        self._pace, self._store, self._data = pace, store, data

    def run(self) -> CheckReport:
        try:
            damage, was_stopped = self._trace(self._read_data()), False
        except HaypileError as error:
            if error.reason is not Reason.STOPPED:
                raise
            damage, was_stopped = self._known.joined(self._untraced()), True
        if damage.needs_repair:
            self._store.require_presence()
        return CheckReport(damage, self._pace.reached, was_stopped)

    def _read_data(self) -> CheckPosition | None:
        """Where to go on with the archives, once all the data is read."""
        start, pace = self._start, self._pace
        pace.enter(Phase.CHECKING_DATA)
        self._store.examine(map(bytes.fromhex, self._known.chunks), pace.tick)
        self._data.read_suspects(self._known)
        if start and not start.archives:
            start = CheckPosition(archives=True) if self._data.read_on(start) else None
            if start:
                pace.reach(start)
        self._store.examine(self._data.doubted(), pace.tick)
        return start

    def _trace(self, start: CheckPosition | None) -> Damage:
        known = self._known
        if not self._store.manifest:
            if start:
                self._pace.reach(None)
            return self._untraced()
        self._pace.enter(Phase.CHECKING_LISTS)
        archives = ArchiveScan(self._store, self._pace)
        reached = archives.read_on(start) if start else None
        # Whatever the log or the index has lost, only the archives can tell who needs it.
        is_open = self._untraced().needs_repair or known.needs_repair or known.orphans
        archives.trace(None if is_open else {backup.name for backup in known.backups})
        if start:
            self._pace.reach(reached)
        return archives.add_to(self._untraced())

    def _untraced(self) -> Damage:
        chunks = tuple(sorted(chunk_id.hex() for chunk_id in self._store.bad))
        return replace(self._data.damage(), chunks=chunks, manifest=not self._store.manifest)

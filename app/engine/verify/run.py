"""One stint of a check: the known damage again, then onward, then what all of it affects."""

import contextlib
from dataclasses import replace

from app.borg.verify_tasks import Check, Found
from app.engine.capacity import worker_count
from app.engine.link import Link
from app.engine.priority import lower_priority
from app.engine.session import patience
from app.engine.verify.archives import ArchiveScan
from app.engine.verify.pace import Pace
from app.engine.verify.pool import PiecePool
from app.engine.verify.remote import ChunkScan, server_finds_fault
from app.engine.verify.segments import SegmentScan
from app.engine.verify.store import Store, open_remote, open_untouched
from app.errors import HaypileError, Reason
from app.events import Phase
from app.model.damage import Damage
from app.model.proof import Position


def check(task: Check, link: Link) -> Found:
    if task.scheduled:
        lower_priority()
    pace, waiting = Pace(task, link), patience(link)
    if task.repo.server:
        is_thorough = task.seconds is None and task.start == Position()
        failed = (is_thorough or task.known.on_server) and server_finds_fault(task, pace, waiting)
        with open_remote(task.repo, waiting) as store:
            return _Stint(task, pace, store, ChunkScan(store, pace, failed)).run()
    with (
        contextlib.closing(PiecePool(link, worker_count(task.threads))) as pool,
        open_untouched(task.repo, waiting, pace.tick) as (store, index),
    ):
        return _Stint(task, pace, store, SegmentScan(store, index, pool, pace)).run()


class _Stint:
    def __init__(self, task: Check, pace: Pace, store: Store, data: SegmentScan | ChunkScan):
        self._known, self._start = task.known, task.start
        self._pace, self._store, self._data = pace, store, data

    def run(self) -> Found:
        try:
            damage, was_stopped = self._trace(self._read_data()), False
        except HaypileError as error:
            if error.reason is not Reason.STOPPED:
                raise
            damage, was_stopped = self._known.joined(self._untraced()), True
        if damage.needs_repair:
            self._store.require_presence()
        return Found(damage, self._pace.reached, was_stopped)

    def _read_data(self) -> Position | None:
        """Where to go on with the archives, once all the data is read."""
        start, pace = self._start, self._pace
        pace.enter(Phase.CHECKING_DATA)
        self._store.examine(map(bytes.fromhex, self._known.chunks), pace.tick)
        self._data.read_suspects(self._known)
        if start and not start.archives:
            start = Position(archives=True) if self._data.read_on(start) else None
            if start:
                pace.reach(start)
        self._store.examine(self._data.doubted(), pace.tick)
        return start

    def _trace(self, start: Position | None) -> Damage:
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

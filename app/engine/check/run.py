"""One pass of a check: rereads known damage, continues the round, and finds the harmed files."""

import contextlib
from dataclasses import dataclass, replace

from app.domain.checks import CheckPosition
from app.domain.damage import Damage
from app.domain.errors import HaypileError, Reason
from app.domain.events import Phase
from app.domain.location import Server
from app.engine.check.archive_scan import ArchiveScan
from app.engine.check.budget import CheckBudget
from app.engine.check.chunk_scan import ChunkScan, server_check_fails
from app.engine.check.range_sources import FromCloud, FromFiles, check_ranges
from app.engine.check.segment_scan import SegmentScan
from app.engine.repository.damaged import DamagedRepository, UnlistableError
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.kinds import repository_for
from app.engine.runtime.capacity import lower_priority, worker_count
from app.engine.runtime.parent import ParentConnection
from app.engine.runtime.pool import Pool
from app.jobs.tasks import Check, CheckReport


def check(task: Check, parent: ParentConnection) -> CheckReport:
    if task.scheduled:
        lower_priority()
    budget, wait = CheckBudget(task, parent), parent.lock_waiter()
    repository = repository_for(task.repo)
    with contextlib.ExitStack() as stack:
        pool, failed = None, False
        if isinstance(task.repo.location, Server):
            is_thorough = task.seconds is None and task.start == CheckPosition()
            is_asked = is_thorough or task.known.on_server
            failed = is_asked and server_check_fails(task, repository, budget, wait)
        elif not task.repo.location.is_remote:  # Forked before the repository is open.
            pool = stack.enter_context(Pool(parent, worker_count(task.threads), check_ranges))
        stack.enter_context(repository.connect(wait, as_found=True))
        stack.enter_context(budget.counting(repository.downloaded))
        try:
            damaged = DamagedRepository(repository, budget.tick)
        except UnlistableError:
            return CheckReport(
                task.known.joined(Damage(manifest=True, on_server=True)), None, False
            )
        # With a damaged index, an older manifest may stand in for one that cannot be reached.
        if damaged.has_manifest and not (damaged.index and damaged.index.is_damaged):
            repository.require_newest()
        if task.start == CheckPosition():
            repository.check_stored_index()
        scan: SegmentScan | ChunkScan = ChunkScan(damaged, budget, failed)
        if damaged.index:
            key = KeyCopy.for_decrypting(repository.key) if damaged.has_key else None
            source = (
                FromFiles(pool, key, budget)
                if pool
                else FromCloud(repository.borg.reader, key, budget)
            )
            scan = SegmentScan(damaged, damaged.index, source, budget)
        return _CheckPass(task, budget, damaged, scan).run()


@dataclass
class _CheckPass:
    _task: Check
    _budget: CheckBudget
    _damaged: DamagedRepository
    _scan: SegmentScan | ChunkScan

    def __post_init__(self) -> None:
        self._known, self._start = self._task.known, self._task.start

    def run(self) -> CheckReport:
        try:
            damage, was_stopped = self._trace(self._read_data()), False
        except HaypileError as error:
            if error.reason is not Reason.STOPPED:
                raise
            damage, was_stopped = self._known.joined(self._untraced()), True
        if damage.needs_repair:
            self._damaged.repository.require_present()
        return CheckReport(damage, self._budget.reached, was_stopped)

    def _read_data(self) -> CheckPosition | None:
        """Returns the position at which to continue with the archives, once all data is read."""
        start, budget = self._start, self._budget
        budget.enter(Phase.CHECKING_DATA)
        self._damaged.verify_chunks(map(bytes.fromhex, self._known.chunks))
        self._scan.read_suspects(self._known)
        if start and not start.archives:
            start = CheckPosition(archives=True) if self._scan.read_on(start) else None
            if start:
                budget.reach(start)
        self._damaged.verify_chunks(self._scan.chunks_in_damaged_ranges())
        return start

    def _trace(self, start: CheckPosition | None) -> Damage:
        known = self._known
        if not self._damaged.has_manifest:
            if start:
                self._budget.reach(None)
            return self._untraced()
        self._budget.enter(Phase.CHECKING_LISTS)
        archives = ArchiveScan(self._damaged, self._budget)
        reached = archives.read_on(start) if start else None
        # After any damage, only reading all archives can tell which of them are affected.
        needs_all_archives = self._untraced().needs_repair or known.needs_repair or known.orphans
        archives.trace(None if needs_all_archives else {backup.name for backup in known.backups})
        if start:
            self._budget.reach(reached)
        return archives.add_to(self._untraced())

    def _untraced(self) -> Damage:
        chunks = tuple(sorted(chunk_id.hex() for chunk_id in self._damaged.bad))
        return replace(self._scan.damage(), chunks=chunks, manifest=not self._damaged.has_manifest)

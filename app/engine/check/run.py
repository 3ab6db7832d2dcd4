"""One pass of a check: the known damage again, then onward, then the files that it affects."""

import contextlib
from dataclasses import replace

from app.domain.checks import CheckPosition
from app.domain.damage import Damage
from app.domain.errors import HaypileError, Reason
from app.domain.events import Phase
from app.engine.check.archive_scan import ArchiveScan
from app.engine.check.budget import CheckBudget
from app.engine.check.chunk_scan import ChunkScan, fails_own_check
from app.engine.check.segment_scan import SegmentScan, check_ranges
from app.engine.repository.damaged import DamagedRepository
from app.engine.repository.kinds import repository_for
from app.engine.runtime.capacity import lower_priority, worker_count
from app.engine.runtime.parent import ParentConnection
from app.engine.runtime.pool import Pool
from app.jobs.tasks import Check, CheckReport


def check(task: Check, parent: ParentConnection) -> CheckReport:
    if task.scheduled:
        lower_priority()
    budget, waiting = CheckBudget(task, parent), parent.lock_waiter()
    repository = repository_for(task.repo)
    with contextlib.ExitStack() as stack:
        if task.repo.location.is_remote:
            is_thorough = task.seconds is None and task.start == CheckPosition()
            is_asked = is_thorough or task.known.on_server
            failed = is_asked and fails_own_check(task, repository, budget, waiting)
        else:  # Forked first, so that the workers do not inherit the open repository.
            pool = stack.enter_context(Pool(parent, worker_count(task.threads), check_ranges))
        stack.enter_context(repository.connect(waiting, as_found=True))
        damaged = DamagedRepository(repository, budget.tick)
        # With a damaged index, an older manifest may stand in for one that cannot be reached.
        if damaged.has_manifest and not (damaged.index and damaged.index.is_damaged):
            repository.require_not_rolled_back(waiting)
        scan = (
            SegmentScan(damaged, damaged.index, pool, budget)
            if damaged.index
            else ChunkScan(damaged, budget, failed)
        )
        return _CheckPass(task, budget, damaged, scan).run()


class _CheckPass:
    def __init__(
        self,
        task: Check,
        budget: CheckBudget,
        damaged: DamagedRepository,
        data: SegmentScan | ChunkScan,
    ):
        self._known, self._start = task.known, task.start
        self._budget, self._damaged, self._data = budget, damaged, data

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
        """Where to go on with the archives, once all the data is read."""
        start, budget = self._start, self._budget
        budget.enter(Phase.CHECKING_DATA)
        self._damaged.examine(map(bytes.fromhex, self._known.chunks))
        self._data.read_suspects(self._known)
        if start and not start.archives:
            start = CheckPosition(archives=True) if self._data.read_on(start) else None
            if start:
                budget.reach(start)
        self._damaged.examine(self._data.doubted())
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
        # Whatever the log or the index has lost, only the archives can tell who needs it.
        is_open = self._untraced().needs_repair or known.needs_repair or known.orphans
        archives.trace(None if is_open else {backup.name for backup in known.backups})
        if start:
            self._budget.reach(reached)
        return archives.add_to(self._untraced())

    def _untraced(self) -> Damage:
        chunks = tuple(sorted(chunk_id.hex() for chunk_id in self._damaged.bad))
        return replace(self._data.damage(), chunks=chunks, manifest=not self._damaged.has_manifest)

"""One backup in the engine, from start to finish."""

import contextlib
import sys
import time
from collections import deque
from dataclasses import dataclass, field, replace
from datetime import timedelta

from app.domain.archive import archive_name
from app.domain.errors import HaypileError, Reason, ignoring
from app.domain.events import Phase, Progress
from app.domain.paths import split
from app.domain.run import Totals
from app.engine.backup.atomic_folders import BackupContext
from app.engine.backup.catalog_updater import CatalogUpdater
from app.engine.backup.comment import comment_for, next_order, unused_time
from app.engine.backup.estimate import Estimate
from app.engine.backup.item_builder import ItemBuilder
from app.engine.backup.item_stream import ItemStream
from app.engine.backup.last_backup import LastBackup
from app.engine.backup.outline import Outline
from app.engine.backup.outputs import Outputs
from app.engine.backup.read_pool import ReadPool
from app.engine.backup.recorder import Recorder
from app.engine.backup.scanner import Scanner
from app.engine.backup.space_needed import saying_how_much
from app.engine.backup.steps import EnterFolder, Read, Step, files_kept_by
from app.engine.backup.stopwatch import Stopwatch
from app.engine.pruning import Pruner
from app.engine.repository.archive_writer import ArchiveWriter
from app.engine.repository.base import Repository
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.kinds import repository_for
from app.engine.repository.sealer import Sealer
from app.engine.runtime.capacity import lower_priority, worker_count
from app.engine.runtime.meter import ProgressMeter
from app.engine.runtime.parent import BACKUP_LOCK_SECONDS, ParentConnection
from app.engine.source.moves import moved_notes
from app.jobs.tasks import BackUp, BackupResult, DeleteBackups, LogLine, TaskResult

MAX_FILES_AHEAD = 20_000
MAX_PASSES = 3
MOST_ADDED_TO_WAIT = 1 << 30


def back_up(task: BackUp, parent: ParentConnection) -> BackupResult | int:
    """If it has sent its result already and waited, it returns the bytes that pruning freed."""
    sys.argv = ["haypile", "backup", task.settings.name]  # Borg stores it in the archive.
    if task.options.scheduled or task.settings.gentle:
        lower_priority()
    parent.send(Progress(Phase.PREPARING))
    is_stock = task.options.stock_borg or task.settings.stock_borg
    if is_stock and task.damaged:
        parent.send(LogLine("Stock Borg is not used: it would refer to the damaged data."))
        is_stock = False
    repository = repository_for(task.repo)
    if is_stock and not repository.can_use_stock_borg:
        parent.send(LogLine("Stock Borg is not used: it cannot reach this destination."))
        is_stock = False
    with saying_how_much(task, repository, parent), repository.backing_up(is_stock):
        if is_stock:
            from app.engine.backup.stock import back_up_with_borg_create

            return back_up_with_borg_create(task, repository, parent)
        so_far = _PassTotals()
        while True:
            with contextlib.ExitStack() as closing:
                this_pass = _Pass(task, repository, parent, closing)
                if this_pass.run(so_far):
                    return this_pass.commit(so_far)
            # The next pass needs a later name than the checkpoint, and must not reread everything.
            options = replace(task.options, reread=False)
            task = replace(task, time=task.time + timedelta(microseconds=1), options=options)


@dataclass
class _PassTotals:
    """Totals over the passes. If files moved during a pass, it ends in a checkpoint and repeats."""

    count: int = 0
    files_read: int = 0
    added: int = 0
    healed: set[bytes] = field(default_factory=set)


class _Pass:
    def __init__(
        self,
        task: BackUp,
        repository: Repository,
        parent: ParentConnection,
        closing: contextlib.ExitStack,
    ):
        self._task, self._parent, enter = task, parent, closing.enter_context
        workers = worker_count(task.settings.threads, task.settings.gentle)
        self._scanner = scanner = enter(Scanner(task, parent))
        self._pool = pool = enter(ReadPool(parent, workers))
        self._estimate = enter(Estimate(task, parent))
        self._last = last = enter(LastBackup(task, repository))
        self._catalog = catalog = enter(CatalogUpdater(task, parent))
        # Last, so that no worker inherits the open repository or its key.
        wait = parent.lock_waiter(BACKUP_LOCK_SECONDS)
        self._repository = enter(repository.open(wait, writing=True))
        repository.report_waiting(self._while_uploading)
        last_indexed = catalog.open()
        if not (task.options.reread or task.damaged or repository.lost_chunks()):
            last.load(last_indexed)
        scanner.rely_on(last.id)
        self._estimate.last_backup = last.id
        self._time = unused_time(task, repository)
        self._name = archive_name(task.plan_id, self._time)
        self._walk = scanner.walk
        self._stopwatch = Stopwatch(parent, scanner.worker, pool.workers, catalog.worker)
        self._meter = ProgressMeter(parent, Phase.BACKING_UP)
        self._order = next_order(task, repository)
        self._writer = ArchiveWriter(repository, self._name, task, pool.known_chunks)
        pool.prepare(repository, task.settings.compression)
        sealer = Sealer(KeyCopy.for_hashing(repository.key), task.settings.compression)
        self._builder = ItemBuilder(self._writer, sealer, self._walk, self._meter, self._tick)
        context = BackupContext(self._walk, self._builder, self._writer, {}, task, self._tick)
        self._stream = stream = ItemStream(self._writer, last)
        results = pool.results(self._tick)
        self._recorder = Recorder(context, results, stream, catalog, last.folders, self._meter)
        self._last_checkpoint = time.monotonic()
        self._read_at_checkpoint = 0

    def run(self, so_far: _PassTotals) -> bool:
        """False if it has ended in a checkpoint, and another pass must follow."""
        outputs = Outputs(self._task, self._parent, self._meter, self._walk.notes)
        outputs.store(self._writer, self._repository.key.chunk_seed)
        self._record_everything()
        self._estimate.close()  # It has the files cache open too.
        self._last.close_files_cache()
        moved = self._scanner.moved(self._tick)
        so_far.count += 1
        so_far.files_read += self._builder.files_read
        if moved and so_far.count < MAX_PASSES:
            self._recorder.checkpoint()
            so_far.added += self._writer.added
            so_far.healed |= self._writer.chunks.healed
            return False
        self._walk.notes += moved_notes(moved)
        outputs.list_in(self._catalog)
        self._walk.confirm_sources()
        self._parent.send(Progress(Phase.FINISHING, 1.0, self._meter.files, self._meter.bytes))
        return True

    def _record_everything(self) -> None:
        """Requests each read as soon as it is planned, and records steps once the pool is full."""
        pool, record, tick = self._pool, self._recorder.record, self._tick
        ahead: deque[Step] = deque()
        files_ahead = 0
        for step in self._scanner.steps(tick):
            if isinstance(step, EnterFolder):
                folder = step.folder
            elif isinstance(step, Read):
                pool.ask(folder, step.names, step.sizes)
            ahead.append(step)
            files_ahead += files_kept_by(step) or 1
            while ahead and (
                not isinstance(ahead[0], Read) or pool.is_full or files_ahead > MAX_FILES_AHEAD
            ):
                files_ahead -= files_kept_by(ahead[0]) or 1
                record(ahead.popleft())
            tick()
        pool.flush()
        for step in ahead:
            record(step)
            tick()

    def _tick(self) -> None:
        """May checkpoint, so every stored chunk must belong to an item or the file being read."""
        if not self._meter.is_due():
            return
        self._estimate.update(self._meter)
        self._meter.path = self._recorder.path
        self._meter.files_at_least = self._scanner.files_compared
        self._meter.report()
        self._parent.listen(self._pause)
        overdue = time.monotonic() - self._last_checkpoint >= self._task.checkpoint_seconds
        if (overdue or self._parent.stopping) and self._meter.bytes > self._read_at_checkpoint:
            self._recorder.checkpoint()
            self._last_checkpoint, self._read_at_checkpoint = time.monotonic(), self._meter.bytes
        if self._parent.stopping:
            raise HaypileError(Reason.STOPPED)

    def _while_uploading(self) -> None:
        self._meter.report()
        self._parent.listen(self._pause)

    def _pause(self, paused: bool) -> None:
        self._pool.pause_flag.pause(paused)
        self._repository.pause(paused)

    def commit(self, so_far: _PassTotals) -> BackupResult | int:
        """Pruning can follow at little cost, since Borg's index and cache are written only once."""
        task, repository = self._task, self._repository
        with repository.holding_indexes():
            result = self._save(so_far)
            # Or a crash while waiting would make Borg read all that was added again.
            waits = task.may_wait and self._writer.added <= MOST_ADDED_TO_WAIT
            waits = waits and repository.has_room_to_spare()
            pruner = self._prune_if_asked(result) if waits else None
        self._catalog.reconcile(repository)
        if waits:
            return pruner.freed() if pruner else 0
        return result

    def _prune_if_asked(self, result: BackupResult) -> Pruner | None:
        self._catalog.reconcile(self._repository)
        task = None
        with ignoring(Reason.STOPPED):
            task = self._parent.ask(TaskResult(result, waits=True))
        if not isinstance(task, DeleteBackups):
            return None
        pruner = Pruner(task, self._repository, self._parent)
        self._repository.report_waiting(lambda: None)  # It would report a backup's progress.
        pruner.remove(pruner.names())
        pruner.compact(completely=False)
        return pruner

    def _save(self, so_far: _PassTotals) -> BackupResult:
        walk, files, size = self._walk, self._catalog.files, self._catalog.size
        findings = self._scanner.findings
        noted = (path for note in walk.notes for path in (note.path, split(note.path)[0]))
        folders = self._stream.finish(findings, walk.irregular.union(noted))
        comment = comment_for(self._task, walk, self._order, so_far.added + self._writer.added)
        self._catalog.finish(comment.gaps)
        archive_id = self._writer.finish(comment.to_text(), self._time)
        self._catalog.publish(
            comment.describe(archive_id, self._name, self._time, files, size),
            Outline(archive_id, folders, findings.surroundings),
        )
        read, added = so_far.files_read, so_far.added + self._writer.added
        stored, timing = self._repository.size_of_all_archives(), self._stopwatch.timing()
        for worker in (self._scanner.worker, *self._pool.workers):
            worker.kill()
        free = self._repository.free_space()
        totals = Totals(files, size, read, added, stored=stored, timing=timing, free=free)
        healed = tuple(chunk_id.hex() for chunk_id in so_far.healed | self._writer.chunks.healed)
        return BackupResult(self._name, totals, tuple(walk.notes), comment.mounts, healed)

"""One restore in the engine, from start to finish."""

import contextlib
import os
import time

from app.catalog.reader import CatalogReader, read
from app.catalog.undo_record import Began
from app.desktop.mount_table import MountTable
from app.desktop.trash import Trash
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.events import Phase, Progress
from app.domain.paths import is_within_any, split
from app.domain.run import NoteKind
from app.engine.repository.base import Repository
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.kinds import repository_for
from app.engine.restore.file_writer import FileWriter, WriterSetup
from app.engine.restore.files import FileRestorer
from app.engine.restore.folders import FolderMaker
from app.engine.restore.journal import Journal
from app.engine.restore.log import RestoreLog
from app.engine.restore.nearer_destination import NearerDestination, open_nearer
from app.engine.restore.tree import TreeWalk
from app.engine.restore.write_pool import WORK_FOR_A_FILE, WritePool
from app.engine.runtime.capacity import worker_count
from app.engine.runtime.meter import ProgressMeter
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import Downloaded, Restore, RestoreReport

_TARGETS_RECORDED = 20


def restore(task: Restore, parent: ParentConnection) -> RestoreReport:
    parent.send(Progress(Phase.PREPARING))
    return _RestoreRun(task, parent).run()


class _RestoreRun:
    def __init__(self, task: Restore, parent: ParentConnection):
        self._task, self._parent = task, parent
        self._meter = ProgressMeter(parent, Phase.RESTORING)
        self._log = RestoreLog(task)
        self._journal = Journal(task.record)
        self._folders = FolderMaker(os.umask(0o077), self._log, self._journal)
        self._repository = repository_for(task.repo)
        threads = worker_count(task.threads)
        workers = min(threads, self._repository.max_readers or threads)
        self._pool = WritePool(parent, workers, threads, self._meter, self._log, self._tick)

    def run(self) -> RestoreReport:
        repo, meter = self._task.repo, self._meter
        has_result = False
        try:
            with (
                self._pool,
                self._repository.open(self._parent.lock_waiter()) as repository,
                read(repo.local.catalog, self._task.series) as catalog,
                contextlib.ExitStack() as closing,
            ):
                self._prepare(catalog, repository)
                nearer = open_nearer(self._task.nearer, self._task.series, closing)
                self._write_files(catalog, repository, nearer)
                if repository.is_older_copy():
                    self._log.warn(Problem(Reason.DESTINATION_ROLLED_BACK, repo.address))
                has_result = True
                self._parent.send(Downloaded(repository.downloaded()))
        except Exception:
            # If the drive is gone, releasing Borg's lock fails. The result is still valid.
            if not (has_result and self._repository.is_gone()):
                raise
        self._parent.send(Progress(Phase.FINISHING, 1.0, meter.files, meter.bytes))
        report = self._log.close(meter.files, meter.bytes)
        self._journal.sync()
        return report

    def _prepare(self, catalog: CatalogReader, repository: Repository) -> None:
        placements = self._task.placements
        parts = [part for p in placements for part in ((p.backup_id, p.path), *p.older)]
        repository.require_backups({backup_id for backup_id, _ in parts})
        amounts = [catalog.amount(*part) for part in parts]
        self._meter.total_bytes = sum(size for _, size in amounts)
        self._meter.total_work = sum(size + files * WORK_FOR_A_FILE for files, size in amounts)

    def _write_files(
        self, catalog: CatalogReader, repository: Repository, nearer: NearerDestination | None
    ) -> None:
        task, log = self._task, self._log
        trash = Trash(os.fsencode(task.repo.folders.data_home))
        chunks = repository.chunk_reader()
        self._begin_record(chunks.key)
        setup = WriterSetup(chunks, nearer.chunks if nearer else None, trash, task.record)
        writer = FileWriter(setup, 1, lambda _: self._tick())
        if (self._meter.total_work or 0) < chunks.source.bytes_worth_a_worker:
            chunks.source.reconnects = True
            self._pool.start_without_workers(writer)
        else:
            self._pool.start(setup)
        files = FileRestorer(repository, nearer, self._pool, writer, log, self._meter)
        try:
            TreeWalk(task, catalog, self._folders, files, log, trash, self._tick).run()
            log.start_syncing(at_once=True)  # While the folders get their attributes.
            if any(note.kind is NoteKind.DAMAGED for note in self._log.notes):
                self._repository.require_present()
        except BaseException as error:
            self._pool.stop()
            if not isinstance(error, HaypileError) or error.reason is Reason.CATALOG_DAMAGED:
                raise
            self._log.cut_short(error.problem)
        finally:
            self._pool.close()  # First: removing temporary files changes folders' times.
            self._folders.finish()
            self._journal.settle()
            chunks.source.close()

    def _begin_record(self, key: KeyCopy) -> None:
        targets, table = [each.target for each in self._task.placements], MountTable()
        folders = {os.path.realpath(folder) for folder in {split(each)[0] for each in targets}}
        mounts = {table.holding(folder).folder for folder in folders}
        tops = set(targets)
        mounts.update(each for each in table.relied_on_by(b"/") if is_within_any(each, tops))
        first = targets[:_TARGETS_RECORDED]
        began = Began(time.time_ns(), first, len(targets), sorted(mounts - {b"/"}), key.stored)
        self._journal.append(began, is_change=False)

    def _tick(self) -> None:
        if self._meter.is_due():
            self._meter.report()
            self._log.start_syncing()
            self._parent.listen(self._pool.pause_flag.pause)
            if self._parent.stopping:
                raise HaypileError(Reason.STOPPED)
            notes = self._log.notes
            if notes and notes[-1].kind is NoteKind.DAMAGED:
                self._repository.require_present()

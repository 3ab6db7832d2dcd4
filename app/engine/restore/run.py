"""One restore from start to finish."""

import contextlib
import os

from app.borg.tasks import Restore, Restored
from app.catalog.reader import Reader, read
from app.desktop.trash import Trash
from app.engine.capacity import worker_count
from app.engine.failures import is_gone
from app.engine.link import Link
from app.engine.meter import Meter
from app.engine.restore.chunks import ChunkSource, require_backups
from app.engine.restore.file_writer import FileWriter, Means
from app.engine.restore.files import FileOrders
from app.engine.restore.folders import FolderMaker
from app.engine.restore.ledger import Ledger
from app.engine.restore.nearer import Nearer, open_nearer
from app.engine.restore.tree import TreeWalk
from app.engine.restore.write_pool import WORK_FOR_A_FILE, WritePool
from app.engine.session import Session, open_session, patience
from app.errors import HaypileError, Reason
from app.events import Phase, Progress
from app.model.run import NoteKind

MOST_CONNECTIONS = 3
"""Each worker has its own, and hosts allow about ten."""


def restore(task: Restore, link: Link) -> Restored:
    link.send(Progress(Phase.PREPARING))
    return _Run(task, link).run()


class _Run:
    def __init__(self, task: Restore, link: Link):
        self._task, self._link = task, link
        self._meter = Meter(link, Phase.RESTORING)
        self._ledger = Ledger(task)
        self._folders = FolderMaker(os.umask(0o077), self._ledger)
        workers = worker_count(task.threads)
        if task.repo.server:
            workers = min(workers, MOST_CONNECTIONS)
        self._pool = WritePool(link, workers, self._meter, self._ledger, self._tick)

    def run(self) -> Restored:
        repo, meter = self._task.repo, self._meter
        is_accounted_for = False
        try:
            with (
                self._pool,
                open_session(repo, patience(self._link)) as session,
                read(repo.local.catalog, self._task.series) as catalog,
                contextlib.ExitStack() as closing,
            ):
                self._prepare(catalog, session)
                nearer = open_nearer(self._task.nearer, self._task.series, closing)
                self._write_what_can_be(catalog, session, nearer)
                is_accounted_for = True
        except Exception:
            # Once the drive is gone, even Borg's lock cannot be released. The result still counts.
            if not (is_accounted_for and is_gone(repo)):
                raise
        self._link.send(Progress(Phase.FINISHING, 1.0, meter.files, meter.bytes))
        return self._ledger.close(meter.files, meter.bytes)

    def _prepare(self, catalog: Reader, session: Session) -> None:
        placements = self._task.placements
        parts = [part for p in placements for part in ((p.backup_id, p.path), *p.older)]
        require_backups(session, {backup_id for backup_id, _ in parts})
        amounts = [catalog.amount(*part) for part in parts]
        self._meter.total_bytes = sum(size for _, size in amounts)
        self._meter.total_work = sum(size + files * WORK_FOR_A_FILE for files, size in amounts)

    def _write_what_can_be(self, catalog: Reader, session: Session, nearer: Nearer | None) -> None:
        task, ledger = self._task, self._ledger
        trash = Trash(os.fsencode(task.repo.folders.data_home))
        means = Means(ChunkSource.of(session), nearer.source if nearer else None, trash)
        self._pool.prepare(means)
        own = means._replace(source=ChunkSource.of(session))
        writer = FileWriter(own, 1, lambda _: self._tick())
        files = FileOrders(session, nearer, self._pool, writer, ledger, self._meter)
        try:
            TreeWalk(task, catalog, self._folders, files, ledger, trash, self._tick).run()
            if any(note.kind is NoteKind.DAMAGED for note in self._ledger.notes):
                self._require_destination()
        except BaseException as error:
            self._pool.stop()
            if not isinstance(error, HaypileError) or error.reason is Reason.CATALOG_DAMAGED:
                raise
            self._ledger.cut_short(error.problem)
        finally:
            self._pool.close()  # First, since removing a dead worker's file moves a folder's time.
            self._folders.finish()

    def _tick(self) -> None:
        if self._meter.is_due():
            self._meter.report()
            self._ledger.hurry_the_disk()
            self._link.listen(self._pool.brake.pause)
            if self._link.stopping:
                raise HaypileError(Reason.STOPPED)
            notes = self._ledger.notes
            if notes and notes[-1].kind is NoteKind.DAMAGED:
                self._require_destination()

    def _require_destination(self) -> None:
        """To a worker, a drive that was pulled looks like damage."""
        if is_gone(self._task.repo):
            raise HaypileError(Reason.DESTINATION_ABSENT, self._task.repo.folder)

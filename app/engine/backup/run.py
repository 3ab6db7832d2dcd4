"""One backup from start to finish."""

import os
import sys
import time
from collections import deque
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from app.borg.tasks import BackUp, Stored
from app.engine.backup import planner, segment_file
from app.engine.backup.archive_writer import ArchiveWriter, stored_bytes
from app.engine.backup.books import Books
from app.engine.backup.catalog_feed import CatalogFeed
from app.engine.backup.clerk import Clerk
from app.engine.backup.estimate import Estimate
from app.engine.backup.file_reader import FileReader
from app.engine.backup.outputs import Outputs
from app.engine.backup.read_pool import ReadPool
from app.engine.backup.recorder import Recorder
from app.engine.backup.scanner import Scanner
from app.engine.backup.stopwatch import Stopwatch
from app.engine.capacity import worker_count
from app.engine.keys import KeyCopy
from app.engine.link import Link
from app.engine.meter import Meter
from app.engine.priority import lower_priority
from app.engine.reserve import Reserve
from app.engine.session import SECONDS_TO_WAIT_FOR_A_TURN, Session, open_session, patience
from app.engine.source.roots import mounts_now
from app.errors import HaypileError, Reason
from app.events import Phase, Progress
from app.model.archive import Comment, archive_name
from app.model.run import Totals

MAX_FILES_AHEAD = 20_000


def back_up(task: BackUp, link: Link) -> Stored:
    sys.argv = ["haypile", "backup", task.settings.name]  # Borg stores it in the archive.
    if task.options.scheduled or task.settings.gentle:
        lower_priority()
    link.send(Progress(Phase.PREPARING))
    stored = _back_up(task, link)
    if not task.repo.server:
        Reserve(Path(os.fsdecode(task.repo.folder))).keep()
    return stored


def _back_up(task: BackUp, link: Link) -> Stored:
    if task.options.stock_borg or task.settings.stock_borg:
        from app.engine.backup.stock import back_up_with_borg_create

        return back_up_with_borg_create(task, link)
    if not task.repo.server:
        segment_file.use_for(task.repo.folder)
    with (
        Scanner(task, link) as scanner,
        ReadPool(link, worker_count(task.settings.threads, task.settings.gentle)) as pool,
        Estimate(task, link) as estimate,
        Clerk(task, link) as clerk,
        open_session(
            task.repo, patience(link, SECONDS_TO_WAIT_FOR_A_TURN), writing=True
        ) as session,
    ):
        return _Run(task, link, session, scanner, pool, estimate, clerk).run()


def unused_time(task: BackUp, manifest: Any) -> datetime:
    """A clock that was set back can give the same microsecond twice."""
    moment = task.time
    while archive_name(task.plan_id, moment) in manifest.archives:
        moment += timedelta(microseconds=1)
    return moment


def _files_in(step: planner.Step) -> int:
    return planner.files_in(step) or 1


class _Run:
    def __init__(
        self,
        task: BackUp,
        link: Link,
        session: Session,
        scanner: Scanner,
        pool: ReadPool,
        estimate: Estimate,
        clerk: Clerk,
    ):
        self._task, self._link, self._session = task, link, session
        self._pool, self._estimate, self._clerk = pool, estimate, clerk
        self._feed = CatalogFeed(task, clerk)
        self._time = unused_time(task, session.manifest)
        self._name = archive_name(task.plan_id, self._time)
        self._scanner, self._walk = scanner, scanner.walk
        self._stopwatch = Stopwatch(link, scanner.worker, pool.workers, clerk.worker)
        self._meter = Meter(link, Phase.BACKING_UP)
        self._writer = ArchiveWriter(session, self._name, task.settings.compression, pool.held)
        self._recorder = Recorder(self._writer, self._feed, clerk, self._walk, self._meter)
        self._last_checkpoint = time.monotonic()
        self._read_at_checkpoint = 0

    def run(self) -> Stored:
        key, compression = KeyCopy.for_hashing(self._session.key), self._task.settings.compression
        self._pool.prepare(key, compression, self._session.cache.chunks)
        reader = FileReader(key, compression, threads=1)
        self._recorder.connect(self._pool.results(self._tick), reader, self._tick)
        outputs = Outputs(self._task, self._link, self._meter, self._walk.notes)
        outputs.store(self._session.key, self._writer)
        self._record_everything()
        outputs.list_in(self._feed)
        self._walk.confirm_sources()
        self._link.send(Progress(Phase.FINISHING, 1.0, self._meter.files, self._meter.bytes))
        return self._commit()

    def _record_everything(self) -> None:
        pool, record, tick = self._pool, self._recorder.record, self._tick
        ahead: deque[planner.Step] = deque()
        files_ahead = 0
        for step in self._scanner.steps(tick):
            if step[0] == planner.ENTER:
                place = step[1]
            elif step[0] == planner.READ:
                pool.ask(place, step[1], step[2])
            ahead.append(step)
            files_ahead += _files_in(step)
            while ahead and (
                ahead[0][0] != planner.READ or pool.is_full or files_ahead > MAX_FILES_AHEAD
            ):
                files_ahead -= _files_in(ahead[0])
                record(ahead.popleft())
            tick()
        pool.flush()
        for step in ahead:
            record(step)
            tick()

    def _tick(self) -> None:
        """Called only where every stored chunk belongs to an item or to the file being read."""
        if not self._meter.is_due():
            return
        self._estimate.pass_on(self._meter)
        self._meter.path = self._recorder.path
        self._meter.report()
        self._link.listen(self._pool.brake.pause)
        overdue = time.monotonic() - self._last_checkpoint >= self._task.checkpoint_seconds
        if (overdue or self._link.stopping) and self._meter.bytes > self._read_at_checkpoint:
            self._recorder.checkpoint()
            self._last_checkpoint, self._read_at_checkpoint = time.monotonic(), self._meter.bytes
        if self._link.stopping:
            raise HaypileError(Reason.STOPPED)

    def _commit(self) -> Stored:
        self._feed.leave_to(0)
        self._writer.flush()
        walk, files, size = self._walk, self._feed.files, self._feed.size
        comment = Comment.of_run(
            self._task.settings,
            walk.roots,
            walk.notes,
            self._writer.added,
            self._task.pinned,
            self._task.origin,
        )
        self._clerk.tell(0, Books.forget_seen, self._recorder.visited, comment.gaps)
        self._clerk.hand_over()
        archive_id = self._writer.finish(comment.to_text(), self._time)
        self._feed.publish(
            comment.describe(archive_id, self._name, self._time, files, size), self._session
        )
        read, added = self._recorder.files_read, self._writer.added
        stored, timing = stored_bytes(self._session), self._stopwatch.timing()
        totals = Totals(files, size, read, added, stored=stored, timing=timing)
        mounts = mounts_now(self._task.scope, walk.roots, walk.table)
        return Stored(self._name, totals, tuple(walk.notes), mounts)

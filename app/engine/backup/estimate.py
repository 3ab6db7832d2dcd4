"""Counts what a backup has to read, in a process of its own, to give its progress a total."""

import contextlib
import sqlite3
import stat
import time
from collections.abc import Callable

from app.borg.tasks import BackUp
from app.catalog import database, seen
from app.engine.backup.stamps import Stampers
from app.engine.link import Link
from app.engine.meter import Meter
from app.engine.source.walk import Walk
from app.engine.workers import Mailbox, Worker
from app.errors import HaypileError

WORK_TO_READ_A_FILE = 20_000
WORK_TO_KEEP_A_FILE = 2_000
# A backup with little to read is over soon, needs no total, and is spared a second walk.
_COUNT_AFTER_BYTES, _COUNT_AFTER_SECONDS = 8 << 20, 5


class Estimate(contextlib.AbstractContextManager["Estimate"]):
    def __init__(self, task: BackUp, link: Link):
        self._worker = Worker(link, lambda mailbox: _count(task, mailbox))
        self._begun = time.monotonic()
        self._counting = self._counted = False

    def __exit__(self, *_: object) -> None:
        self._worker.close()

    def pass_on(self, meter: Meter) -> None:
        with contextlib.suppress(HaypileError):  # A backup does without its total.
            if not self._counting:
                is_slow = time.monotonic() - self._begun > _COUNT_AFTER_SECONDS
                if is_slow or meter.bytes > _COUNT_AFTER_BYTES:
                    self._counting = True
                    self._worker.send(None)
            elif not self._counted and self._worker.connection.poll():
                self._counted = True
                meter.total_bytes, meter.total_work = self._worker.receive()


def _count(task: BackUp, mailbox: Mailbox) -> None:
    mailbox.receive()
    records_of = _earlier_reads(task)
    stampers = Stampers()
    linked: set[tuple[int, int]] = set()
    size = work = 0
    for folder in Walk(task.scope):
        records = records_of(folder.path) if folder.files else {}
        stamp = stampers.on(folder.mount).stamp
        for name, status in folder.files:
            record = records.get(name)
            is_read = stat.S_ISREG(status.st_mode) and not (record and record[1] == stamp(status))
            if status.st_nlink > 1:
                is_read = is_read and (status.st_dev, status.st_ino) not in linked
                linked.add((status.st_dev, status.st_ino))
            size += status.st_size if is_read else 0
            work += WORK_TO_READ_A_FILE if is_read else WORK_TO_KEEP_A_FILE
    mailbox.send((size, size + work))


def _earlier_reads(task: BackUp) -> Callable[[bytes], dict[bytes, seen.Record]]:
    path = task.repo.folders.seen(task.repo.id, task.plan_id)
    with contextlib.suppress(sqlite3.Error):
        if not task.options.reread:
            connection = database.connect_existing(path)
            connection.execute("BEGIN")
            if connection.execute("SELECT 1 FROM seen").fetchone():
                return lambda folder: seen.read_folder(connection, folder)
    return lambda _: {}

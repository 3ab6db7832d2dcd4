"""Passes a backup's items on to the catalog and the files cache, in the order of the walk.

A worker writes them, which spares the main process nearly half its work. If it dies, its
transactions are undone and the backup goes on.
"""

import contextlib
import logging
from functools import partial

from app.catalog.files_cache import Block
from app.catalog.writer import FolderEntry
from app.domain.backup import Backup
from app.domain.errors import HaypileError, Reason
from app.engine.backup import catalog_worker
from app.engine.backup.catalog_worker import Message, Reply
from app.engine.backup.outline import Folders, Outline
from app.engine.index import open_catalog, reconcile
from app.engine.repository.base import Repository
from app.engine.runtime.parent import ParentConnection
from app.engine.runtime.workers import Worker
from app.jobs.tasks import BackUp

log = logging.getLogger(__name__)

_FILES_TO_FLUSH, _MAX_UNANSWERED = 2000, 4


class CatalogUpdater(contextlib.AbstractContextManager["CatalogUpdater"]):
    def __init__(self, task: BackUp, parent: ParentConnection):
        self._task = task
        self.worker = Worker(parent, partial(catalog_worker.serve, task))
        self._outbox: list[Message] = []
        self._files_in_outbox = self._unanswered = 0
        self._is_running = self._has_failed = False
        self.files = self.size = 0

    def __exit__(self, *_: object) -> None:
        try:
            self._outbox = [catalog_worker.Close()]
            self._flush(0)
        finally:
            self.worker.close()

    def open(self) -> str | None:
        """Returns the id of the backup that the catalog indexed last, if it still has that."""
        self._is_running = True
        return self._flush(0).last_indexed

    def enter(self, path: bytes, depth: int, packed: bytes | None) -> None:
        self._send(catalog_worker.Enter(path, depth, packed))

    def keep(self, last: Folders, places: range, names: list[bytes]) -> None:
        """For subfolders that are, with all below them, as in the backup indexed last."""
        same = slice(places.start, places.stop)
        self.files += sum(last.files[same])
        self.size += (size := sum(last.sizes[same]))
        self._send(catalog_worker.Keep(last.depths[places.start], names, last.paths[same], size))

    def add(self, block: Block, cached_as: tuple[bytes, bytes] | None) -> None:
        """`cached_as` is the range of names that the block is to replace in the files cache."""
        self.files += len(block.names)
        self.size += sum(block.sizes)
        if block.names or cached_as:
            self._send(catalog_worker.AddBlock(block.pack(), cached_as), len(block.names))

    def add_uncached(self, file: FolderEntry) -> None:
        self.files += 1
        self.size += file[2]
        self._send(catalog_worker.AddFile(file))

    def cache(self, block: Block, cached_as: tuple[bytes, bytes]) -> None:
        """For a checkpoint, before the block is complete."""
        self._send(catalog_worker.CacheBlock(block.pack(), cached_as))

    def commit_files_cache(self) -> None:
        self._send(catalog_worker.CommitFilesCache())
        self._flush(0)

    def finish(self, unread: tuple[bytes, ...]) -> None:
        self._send(catalog_worker.Finish(unread))
        self._flush(_MAX_UNANSWERED)  # The worker does this while Borg commits.

    def publish(self, backup: Backup, outline: Outline) -> None:
        """Call once Borg has committed, and then `reconcile`."""
        self._send(catalog_worker.Publish(backup, outline))
        self._flush(_MAX_UNANSWERED)

    def reconcile(self, repository: Repository) -> None:
        self._flush(0)
        try:
            if not self._has_failed:
                with open_catalog(self._task.repo, self._task.plan_id) as catalog:
                    reconcile(catalog, repository, self._task.plan_id)
            self._send(catalog_worker.Close())  # That takes a while, so it begins now.
            self._flush(_MAX_UNANSWERED)
        except (HaypileError, OSError) as error:
            self._fail(error)

    def _send(self, message: Message, files: int = 0) -> None:
        """The message is pickled later, so its contents must not be changed."""
        self._outbox.append(message)
        self._files_in_outbox += files + 1
        if self._files_in_outbox >= _FILES_TO_FLUSH:
            self._flush(_MAX_UNANSWERED)

    def _flush(self, may_stay_unanswered: int) -> Reply:
        messages, self._outbox, self._files_in_outbox = self._outbox, [], 0
        reply = Reply(None)
        if not self._is_running:
            return reply
        try:
            self.worker.send(messages)
            self._unanswered += 1
            while self._unanswered > may_stay_unanswered:
                reply = self.worker.receive()
                self._unanswered -= 1
                if reply.failure is not None:
                    self._fail(reply.failure)
        except HaypileError as error:
            self._is_running = False
            if error.reason is not Reason.ENGINE_DIED:
                raise
            self._fail(error)
        return reply

    def _fail(self, why: object) -> None:
        if not self._has_failed:
            log.warning("The list of files will be rebuilt: %s", why)
        self._has_failed = True

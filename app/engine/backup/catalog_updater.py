"""Passes a backup's items on to the catalog and the files cache, a folder at a time.

A worker writes them, which spares the main process nearly half its work. If it dies, its
transactions are undone and the backup goes on.
"""

import contextlib
import logging
from dataclasses import dataclass, field
from functools import partial

from app.catalog import items
from app.catalog.files_cache import Block
from app.catalog.writer import FolderEntry
from app.domain.backup import Backup
from app.domain.errors import HaypileError, Reason
from app.domain.paths import split
from app.engine.backup import catalog_worker
from app.engine.backup.catalog_worker import Message, Reply
from app.engine.backup.outline import Outline
from app.engine.index import open_catalog, reconcile
from app.engine.repository.base import Repository
from app.engine.runtime.parent import ParentConnection
from app.engine.runtime.workers import Worker
from app.jobs.tasks import BackUp

log = logging.getLogger(__name__)

MOST_FILES_HELD = 10_000
_FILES_TO_FLUSH, _MAX_UNANSWERED = 2000, 4


@dataclass(slots=True)
class _OpenFolder:
    path: bytes
    packed: bytes
    files: list[FolderEntry] = field(default_factory=list)
    folders: list[FolderEntry] = field(default_factory=list)
    kept: list[bytes] = field(default_factory=list)
    size: int = 0


class CatalogUpdater(contextlib.AbstractContextManager["CatalogUpdater"]):
    def __init__(self, task: BackUp, parent: ParentConnection):
        self._task = task
        self.worker = Worker(parent, partial(catalog_worker.serve, task))
        self._outbox: list[Message] = []
        self._files_in_outbox = self._unanswered = 0
        self._is_running = self._has_failed = False
        self._open: list[_OpenFolder] = []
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

    def enter(self, path: bytes, depth: int, packed: bytes | None) -> list[FolderEntry]:
        """Opens a folder, and returns the list to which its files are to be appended."""
        self.close_folders_to_depth(depth)
        self._open.append(_OpenFolder(path, packed or items.implied_folder(path)))
        self._send(catalog_worker.CacheFolder(path, packed or b""))
        return self._open[-1].files

    def keep(
        self, depth: int, names: list[bytes], paths: list[bytes], files: int, size: int
    ) -> None:
        """For subfolders that are as in the backup indexed last. `paths` has all below too."""
        self.close_folders_to_depth(depth)
        self._open[-1].kept += names
        self._open[-1].size += size
        self.files += files
        self._send(catalog_worker.KeepFolders(paths))

    def send_partial_folder(self) -> None:
        """Sends a huge folder in parts, so it is neither one huge message nor in memory twice."""
        folder = self._open[-1]
        if len(folder.files) > MOST_FILES_HELD:
            self._count(folder)
            files = folder.files.copy()
            self._send(catalog_worker.AddEarlyFiles(folder.path, files), len(files))
            folder.files.clear()

    def close_folders_to_depth(self, depth: int) -> None:
        while len(self._open) > depth:
            folder = self._open.pop()
            path, files, folders = folder.path, folder.files, folder.folders
            self._count(folder)
            self.size = folder.size
            if self._open:
                self._open[-1].folders.append((split(path)[1], folder.packed, folder.size))
                self._open[-1].size += folder.size
            self._send(
                catalog_worker.PutFolder(path, files, folders, folder.kept),
                len(files) + len(folders),
            )

    def cache_files(self, folder: bytes, after: bytes, last: bytes, block: Block) -> None:
        self._send(catalog_worker.CacheFiles(folder, after, last, block), len(block.names))

    def commit_files_cache(self) -> None:
        self._send(catalog_worker.CommitFilesCache())
        self._flush(0)

    def forget_unvisited(self, keeping: tuple[bytes, ...]) -> None:
        self._send(catalog_worker.ForgetUnvisited(keeping))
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

    def _count(self, folder: _OpenFolder) -> None:
        self.files += len(folder.files)
        folder.size += sum([child[2] for child in folder.files])

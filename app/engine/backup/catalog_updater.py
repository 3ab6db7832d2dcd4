"""Passes a backup's items on to the catalog, a folder at a time, unless it has them already."""

import contextlib
from dataclasses import dataclass, field

from app.catalog.writer import Digest, FolderEntry, SeriesWriter
from app.domain.backup import Backup
from app.domain.errors import HaypileError
from app.domain.paths import split
from app.engine.backup.catalog_worker import Books
from app.engine.backup.clerk import Clerk
from app.engine.index import reconcile
from app.engine.repository.session import Session
from app.jobs.tasks import BackUp

MOST_FILES_HELD = 10_000


@dataclass(slots=True)
class _OpenFolder:
    path: bytes
    packed: bytes
    digest: Digest
    files: list[FolderEntry] = field(default_factory=list)
    folders: list[FolderEntry] = field(default_factory=list)
    size: int = 0
    has_early_files: bool = False


class CatalogFeed:
    def __init__(self, task: BackUp, clerk: Clerk):
        self._task, self._clerk = task, clerk
        self._known = clerk.open()
        self._unchanged: list[bytes] = []
        self._open: list[_OpenFolder] = []
        self.files = self.size = 0

    def enter(self, path: bytes, depth: int, packed: bytes) -> list[FolderEntry]:
        """Returns the list to which the folder's files are to be appended."""
        self.leave_to(depth)
        self._open.append(_OpenFolder(path, packed, Digest(path)))
        return self._open[-1].files

    def lighten(self) -> None:
        """So that a huge folder is neither one huge message, nor in memory twice."""
        folder = self._open[-1]
        if len(folder.files) > MOST_FILES_HELD:
            self._count(folder)
            files = folder.files.copy()
            self._clerk.tell(len(files), Books.add_early_files, folder.path, files)
            folder.files.clear()
            folder.has_early_files = True

    def leave_to(self, depth: int) -> None:
        while len(self._open) > depth:
            folder = self._open.pop()
            path, files, folders = folder.path, folder.files, folder.folders
            self._count(folder)
            self.size = folder.size
            if self._open:
                self._open[-1].folders.append((split(path)[1], folder.packed, folder.size))
                self._open[-1].size += folder.size
            digest = folder.digest.finish(folders)
            if digest not in self._known:
                self._clerk.tell(len(files) + len(folders), Books.put_folder, path, files, folders)
                continue
            self._unchanged.append(digest)
            if folder.has_early_files:
                self._clerk.tell(0, Books.drop_early_files, path)

    def publish(self, backup: Backup, session: Session) -> None:
        repo, series = self._task.repo, self._task.plan_id
        if self._clerk.ask(Books.publish, backup, self._unchanged):
            try:
                with contextlib.closing(SeriesWriter(repo.local.catalog, series)) as it:
                    reconcile(it, repo, session, series)
            except (HaypileError, OSError) as error:
                self._clerk.complain(str(error))

    def _count(self, folder: _OpenFolder) -> None:
        folder.digest.add(folder.files)
        self.files += len(folder.files)
        folder.size += sum([child[2] for child in folder.files])

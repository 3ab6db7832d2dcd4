"""Passes a backup's items on to the catalog, a folder at a time."""

import contextlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass, field

from app.borg.tasks import Repo
from app.catalog.writer import Child, SeriesWriter
from app.engine.index import reconcile
from app.engine.session import Session
from app.errors import HaypileError
from app.model.backup import Backup
from app.model.paths import split

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _OpenFolder:
    path: bytes
    packed: bytes
    files: list[Child] = field(default_factory=list)
    folders: list[Child] = field(default_factory=list)


class CatalogFeed:
    """A catalog that cannot be written never fails a backup: it is indexed again later."""

    def __init__(self, repo: Repo, series: str):
        self._repo = repo
        self._series = series
        self._open: list[_OpenFolder] = []
        self._writer: SeriesWriter | None = None
        self.files = self.size = 0
        with self._or_give_up():
            self._writer = SeriesWriter(repo.folders.catalog(repo.id), series)
            self._writer.begin()

    def enter(self, path: bytes, depth: int, packed: bytes) -> list[Child]:
        """Returns the list to which the folder's files are to be appended."""
        self.leave_to(depth)
        self._open.append(_OpenFolder(path, packed))
        return self._open[-1].files

    def leave_to(self, depth: int) -> None:
        while len(self._open) > depth:
            folder = self._open.pop()
            self.files += len(folder.files)
            self.size = sum([child[2] for child in folder.files + folder.folders])
            if self._open:
                self._open[-1].folders.append((split(folder.path)[1], folder.packed, self.size))
            if self._writer:
                with self._or_give_up():
                    self._writer.put_folder(folder.path, folder.files, folder.folders)

    def publish(self, backup: Backup, session: Session) -> None:
        if self._writer:
            with self._or_give_up():
                self._writer.publish(backup)
                reconcile(self._writer, self._repo, session, self._series)

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer = None

    @contextlib.contextmanager
    def _or_give_up(self) -> Iterator[None]:
        try:
            yield
        except (HaypileError, OSError) as error:
            log.warning("The list of files will be rebuilt: %s", error)
            self.close()

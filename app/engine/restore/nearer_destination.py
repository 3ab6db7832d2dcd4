"""A nearer destination, whose latest backup saves fetching the files that it has unchanged."""

import contextlib
import logging

from app.catalog import items
from app.catalog.reader import CatalogReader, read
from app.engine.repository.base import Repository
from app.engine.repository.kinds import repository_for
from app.engine.restore.file_writer import Chunks
from app.jobs.locks import RepositoryLock, fail_if_busy
from app.jobs.tasks import RepoSpec

log = logging.getLogger(__name__)


class NearerDestination:
    def __init__(self, repository: Repository, catalog: CatalogReader):
        self._repository, self._catalog = repository, catalog
        self._backup_id = catalog.timeline.backups[-1].id
        self.chunks = repository.chunk_reader()

    def chunks_for(self, path: bytes, item: items.Item) -> Chunks | None:
        """Finds the same file by size and time. FileWriter verifies that guess afterwards."""
        found = self._catalog.item(self._backup_id, path)
        theirs = items.unpack(found[3]) if found and found[2] == items.size_of(item) else {}
        if theirs.get(b"chunks") and theirs[b"mtime"] == item[b"mtime"]:
            return theirs[b"chunks"], self._repository.locate(theirs[b"chunks"])
        return None


def open_nearer(
    repo: RepoSpec | None, series: str, closing: contextlib.ExitStack
) -> NearerDestination | None:
    """None if the repository is busy or fails in any way: the restore does not need it."""
    if repo is None:
        return None
    try:
        with contextlib.ExitStack() as stack:
            stack.enter_context(
                RepositoryLock(repo.folders.lock(repo.id)).held(False, fail_if_busy)
            )
            repository = stack.enter_context(repository_for(repo).open(fail_if_busy))
            nearer = NearerDestination(
                repository, stack.enter_context(read(repo.local.catalog, series))
            )
            closing.callback(_close, stack.pop_all())
    except Exception as error:
        log.warning("A nearer destination cannot be used: %r", error)
        return None
    return nearer


def _close(stack: contextlib.ExitStack) -> None:
    with contextlib.suppress(Exception):  # Its drive may be gone, and its lock with it.
        stack.close()

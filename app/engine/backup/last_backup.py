"""The last backup, as far as its unchanged folders are repeated in the next."""

import contextlib
import hashlib

from app.catalog.files_cache import FilesCacheReader, forget_outline
from app.engine.backup.outline import Folders, Outline
from app.engine.repository.base import Repository
from app.engine.repository.chunks import ids_in
from app.jobs.tasks import BackUp

DIGEST_BYTES = 16


class LastBackup(contextlib.AbstractContextManager["LastBackup"]):
    def __init__(self, task: BackUp, repository: Repository):
        self._file = task.repo.local.files_cache(task.plan_id)
        self._repository = repository
        self._files_cache: FilesCacheReader | None = None
        self._is_cache_wrong = False
        self.id: str | None = None
        self.folders = Folders.empty()

    def __exit__(self, *_: object) -> None:
        self.close_files_cache()
        if self._is_cache_wrong:
            forget_outline(self._file)

    def load(self, last_indexed: str | None) -> None:
        """Takes the outline only if the catalog and the repository still have its backup.

        That backup then refers to every chunk that its folders need.
        """
        outline = Outline.load(self._reader()) if last_indexed else None
        present = {archive.id.hex() for archive in self._repository.archives()}
        if outline and outline.backup_id == last_indexed and last_indexed in present:
            self.id, self.folders = outline.backup_id, outline.folders

    def items(self, start: int, stop: int) -> bytes:
        """The part of its item stream that those folders of one span make up."""
        folders, files_cache = self.folders, self._reader()
        parts = [files_cache.items(path) for path in folders.paths[start:stop]]
        digests = [hashlib.sha256(part).digest()[:DIGEST_BYTES] for part in parts]
        if digests == folders.digests[start:stop]:
            return b"".join(parts)
        self._is_cache_wrong = True
        first = folders.start_of_span(start)
        span = b"".join(self._repository.read_many(ids_in(folders.pieces[first])))
        return span[sum(folders.lengths[first:start]) : sum(folders.lengths[first:stop])]

    def close_files_cache(self) -> None:
        if self._files_cache:
            self._files_cache.close()
        self._files_cache = None

    def _reader(self) -> FilesCacheReader:
        self._files_cache = self._files_cache or FilesCacheReader(self._file)
        return self._files_cache

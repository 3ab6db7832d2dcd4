"""Reads chunks of stored files, and opens the repository only when the first one is needed."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from app.catalog import items
from app.catalog.reader import CatalogReader
from app.domain.backup import Backup
from app.engine.repository.base import Repository
from app.engine.repository.chunks import ChunkRef
from app.engine.repository.kinds import repository_for
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import RepoSpec


class Difference(NamedTuple):
    """The first chunks in which two files differ."""

    old: ChunkRef
    new: ChunkRef
    is_beginning: bool
    growth: int
    """How many bytes the whole file grew."""


class StoredContents(contextlib.ExitStack):
    def __init__(self, repo: RepoSpec, catalog: CatalogReader, parent: ParentConnection):
        super().__init__()
        self._repo, self._catalog, self._parent = repo, catalog, parent
        self._repository: Repository | None = None

    def first_chunk(self, backup: Backup, path: bytes) -> ChunkRef | None:
        return next(iter(self._chunks(backup, path)), None)

    def difference(
        self, old: Backup, path: bytes, new: Backup, new_path: bytes
    ) -> Difference | None:
        before, after = self._chunks(old, path), self._chunks(new, new_path)
        growth = sum(chunk[1] for chunk in after) - sum(chunk[1] for chunk in before)
        pairs = enumerate(zip(before, after, strict=False))
        return next(
            (Difference(a, b, not at, growth) for at, (a, b) in pairs if a[0] != b[0]), None
        )

    def _chunks(self, backup: Backup, path: bytes) -> Sequence[ChunkRef]:
        found = self._catalog.item(backup.id, path)
        return items.chunks_of(found[3]) if found else ()

    def beginning(self, backup: Backup, path: bytes) -> bytes:
        chunk = self.first_chunk(backup, path)
        return b"".join(self.read([chunk[0]])) if chunk else b""

    def read(self, chunk_ids: Sequence[bytes]) -> Iterator[bytes]:
        if not chunk_ids:
            return
        if self._repository is None:
            self._repository = self.enter_context(
                repository_for(self._repo).open(self._parent.lock_waiter())
            )
        for data in self._repository.read_many(chunk_ids):
            self._parent.raise_if_stopped()
            yield bytes(data)

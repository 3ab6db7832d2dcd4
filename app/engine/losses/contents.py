"""Chunks of stored files, for which the repository is opened only once one is needed."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from app.borg.tasks import Repo
from app.catalog import items
from app.catalog.reader import Reader
from app.engine.backup.archive_writer import Reference
from app.engine.link import Link
from app.engine.session import Session, open_session, patience
from app.model.backup import Backup


class Difference(NamedTuple):
    """The first chunks in which two files differ."""

    old: Reference
    new: Reference
    is_beginning: bool
    growth: int
    """Of the whole file."""


class Contents(contextlib.ExitStack):
    def __init__(self, repo: Repo, catalog: Reader, link: Link):
        super().__init__()
        self._repo, self._catalog, self._link = repo, catalog, link
        self._session: Session | None = None

    def first_chunk(self, backup: Backup, path: bytes) -> Reference | None:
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

    def _chunks(self, backup: Backup, path: bytes) -> Sequence[Reference]:
        found = self._catalog.item(backup.id, path)
        return items.chunks_of(found[3]) if found else ()

    def beginning(self, backup: Backup, path: bytes) -> bytes:
        chunk = self.first_chunk(backup, path)
        return b"".join(self.read([chunk[0]])) if chunk else b""

    def read(self, chunk_ids: Sequence[bytes]) -> Iterator[bytes]:
        if not chunk_ids:
            return
        if self._session is None:
            self._session = self.enter_context(open_session(self._repo, patience(self._link)))
        stored = self._session.repository.get_many(list(chunk_ids))
        for chunk_id, data in zip(chunk_ids, stored, strict=True):
            self._link.check()
            yield bytes(self._session.key.decrypt(chunk_id, data))

"""The beginnings of stored files, read from the repository only where sizes do not tell."""

import contextlib
from collections.abc import Iterator, Sequence

from app.borg.tasks import Repo
from app.catalog import items
from app.catalog.reader import Reader
from app.engine.backup.archive_writer import Reference
from app.engine.link import Link
from app.engine.session import Session, open_session, patience
from app.model.backup import Backup


class Contents(contextlib.ExitStack):
    def __init__(self, repo: Repo, catalog: Reader, link: Link):
        super().__init__()
        self._repo, self._catalog, self._link = repo, catalog, link
        self._session: Session | None = None

    def first_chunk(self, backup: Backup, path: bytes) -> Reference | None:
        found = self._catalog.item(backup.id, path)
        chunks = items.chunks_of(found[3]) if found else ()
        return chunks[0] if chunks else None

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

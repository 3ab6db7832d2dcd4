"""Makes thumbnails of stored pictures for as long as the parent names some, and caches them."""

import contextlib
import os
import stat
from collections.abc import Iterator, Sequence
from concurrent import futures
from typing import cast

from app.catalog import items
from app.catalog.reader import CatalogReader, read
from app.decoder.pool import Decoders
from app.domain.decoded import UndecodableError
from app.domain.errors import HaypileError
from app.engine.repository.base import Repository
from app.engine.repository.chunks import ChunkRef, UnreadableError
from app.engine.repository.kinds import repository_for
from app.engine.runtime.capacity import worker_count
from app.engine.runtime.parent import ParentConnection
from app.engine.source.opening import open_current
from app.jobs.tasks import MakeThumbnails, StoredFile, ThumbnailsMade

SIDE = 300
MAX_FILE_BYTES = 100_000_000
_MAX_DECODERS = 4
_SECONDS_BETWEEN_QUESTIONS = 0.1


def make_thumbnails(task: MakeThumbnails, parent: ParentConnection) -> None:
    count = min(worker_count(None), _MAX_DECODERS)
    with contextlib.ExitStack() as stack:
        threads = futures.ThreadPoolExecutor(count)
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        decoders = stack.enter_context(contextlib.closing(Decoders()))
        with contextlib.ExitStack() as borrowed:  # They start while the repository opens.
            for _ in range(count):
                borrowed.enter_context(decoders.borrow()).start()
        repository = stack.enter_context(repository_for(task.repo).open(parent.lock_waiter()))
        catalog = stack.enter_context(read(task.repo.local.catalog, task.series))
        pictures = _Pictures(catalog, repository)
        under_way: dict[futures.Future[bytes | None], tuple[StoredFile, int]] = {}
        jpegs: dict[StoredFile, bytes | None] = {}
        while True:
            answer = parent.ask(ThumbnailsMade(jpegs, 2 * count - len(under_way), not under_way))
            if answer is None:
                return
            for file, content, data in pictures.read(cast(list[StoredFile], answer)):
                under_way[threads.submit(_thumbnail, decoders, data)] = file, content
            done, _rest = futures.wait(under_way, _SECONDS_BETWEEN_QUESTIONS, "FIRST_COMPLETED")
            made = [(*under_way.pop(future), future.result()) for future in done]
            jpegs = {file: jpeg for file, _content, jpeg in made}
            if new := {content: jpeg for _file, content, jpeg in made if jpeg}:
                with contextlib.suppress(HaypileError):  # They can be shown even on a full disk.
                    task.cache.add(new)


def _thumbnail(decoders: Decoders, data: bytes) -> bytes | None:
    with contextlib.suppress(UndecodableError), decoders.borrow() as decoder:
        return decoder.thumbnail(data, SIDE).jpeg
    return None


class _Pictures:
    def __init__(self, catalog: CatalogReader, repository: Repository):
        self._catalog, self._repository = catalog, repository
        self._reader = repository.chunk_reader()

    def read(self, files: list[StoredFile]) -> Iterator[tuple[StoredFile, int, bytes]]:
        """Each file with its content key and its bytes, which are empty if they cannot be had."""
        expected = []
        for file in files:
            row = self._catalog.item(*file)
            item = items.unpack(row[3]) if row else {}
            chunks = item.get(b"chunks")
            if not chunks or b"chunks_healthy" in item or items.size_of(item) > MAX_FILE_BYTES:
                yield file, 0, b""
            elif self._repository.spec.location.is_remote and (
                data := self._at_hand(file[1], chunks)
            ):
                yield file, items.content_key(item), data
            else:
                positions = self._reader.source.expect(chunks, self._repository.locate(chunks))
                expected.append((file, items.content_key(item), chunks, positions))
        for file, content, chunks, positions in expected:
            try:
                yield file, content, b"".join(map(self._reader.read, chunks, positions))
            except UnreadableError:
                self._repository.require_present()
                self._reader.source.drop(positions)
                yield file, content, b""

    def _at_hand(self, path: bytes, chunks: Sequence[ChunkRef]) -> bytes | None:
        """The current file, if it has the very same contents. That saves a download."""
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            if stat.S_ISREG(status.st_mode) and status.st_size == sum(one[1] for one in chunks):
                with open_current(path) as file:
                    parts = [file.read(chunk[1]) for chunk in chunks]
                if list(map(self._repository.key.id_hash, parts)) == [one[0] for one in chunks]:
                    return b"".join(parts)
        return None

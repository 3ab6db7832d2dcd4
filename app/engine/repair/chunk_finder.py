"""Looks for the content of lost chunks in the current files and in other repositories.

A chunk's id is a keyed hash of its content, so whatever matches is right, wherever it came from.
"""

import contextlib
import functools
import logging
import os
import stat
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import accumulate, chain
from typing import Any, BinaryIO

from app.catalog.items import Item
from app.domain.errors import HaypileError, Reason
from app.engine.repair.missing_chunks import ChunkUse
from app.engine.repository.base import Repository
from app.engine.repository.chunks import UnreadableError
from app.engine.repository.item_streams import ItemStreams, UnfinishedItemError
from app.engine.repository.kinds import repository_for
from app.engine.repository.primitives import Chunker
from app.engine.runtime.parent import ParentConnection
from app.jobs.locks import RepositoryLock
from app.jobs.tasks import RepoSpec

log = logging.getLogger(__name__)

FoundChunks = Generator[tuple[bytes, bytes], None, None]


class ChunkFinder:
    def __init__(self, wanted: dict[bytes, set[ChunkUse]], key: Any, tick: Callable[[], None]):
        """Each chunk that is found is taken out of `wanted`."""
        self._wanted, self._key, self._tick = wanted, key, tick
        self._by_path: dict[bytes, list[tuple[ChunkUse, bytes]]] = defaultdict(list)
        for chunk_id, uses in wanted.items():
            for use in uses:
                self._by_path[use.path].append((use, chunk_id))
        self.unsearched: list[str] = []

    def in_source(self) -> FoundChunks:
        for path in sorted(self._by_path):
            with contextlib.suppress(OSError, ValueError):
                # Opening a device or a pipe has effects of its own.
                if any(self._uses(path)) and stat.S_ISREG(os.stat(b"/" + path).st_mode):
                    with open(b"/" + path, "rb") as file:
                        yield from self._in_file(path, file)

    def in_repository(self, repo: RepoSpec, parent: ParentConnection) -> FoundChunks:
        if not self._wanted:
            return
        try:
            with (
                RepositoryLock(repo.folders.lock(repo.id)).held(False, parent.lock_waiter()),
                repository_for(repo).open(parent.lock_waiter()) as repository,
            ):
                yield from self._in_archives(repository)
        except Exception as error:  # An error there must not end this repair.
            if isinstance(error, HaypileError) and error.reason is Reason.STOPPED:
                raise
            log.warning("%r could not be searched: %r", os.fsdecode(repo.address), error)
            self.unsearched.append(repo.id)

    def _uses(self, path: bytes) -> Iterator[ChunkUse]:
        uses = sorted(self._by_path[path])
        return (use for use, chunk_id in uses if chunk_id in self._wanted)

    def _if_wanted(self, data: bytes) -> FoundChunks:
        self._tick()
        if self._wanted.pop(chunk_id := self._key.id_hash(data), None) is not None:
            yield chunk_id, data

    def _in_file(self, path: bytes, file: BinaryIO) -> FoundChunks:
        for use in self._uses(path):
            yield from self._if_wanted(os.pread(file.fileno(), use.size, use.offset))
        if any(self._uses(path)):  # An edit may have shifted the chunk to another offset.
            for data in Chunker(self._key.chunk_seed).cut(file):
                yield from self._if_wanted(bytes(data))

    def _in_archives(self, repository: Repository) -> FoundChunks:
        read = functools.lru_cache(2)(repository.read)
        streams, tried = ItemStreams(repository, self._versions_among), set()
        for info in reversed(repository.archives()):
            with contextlib.suppress(UnreadableError, UnfinishedItemError):
                ids = repository.record(info).item_chunks
                for version in chain.from_iterable(streams.summaries(ids, lambda _: self._tick())):
                    if version not in tried:
                        tried.add(version)
                        yield from self._in_version(*version, read)
                        if not self._wanted:
                            return

    def _versions_among(self, found: list[Item]) -> list[tuple[bytes, Sequence[Any]]]:
        """The path and chunks of each file that may hold what is wanted."""
        wanted = (item for item in found if item[b"path"] in self._by_path)
        return [(item[b"path"], item[b"chunks"]) for item in wanted if item.get(b"chunks")]

    def _in_version(
        self, path: bytes, chunks: Sequence[Any], read: Callable[[bytes], bytes | memoryview]
    ) -> FoundChunks:
        """Reads by offset, since a repository with another key cuts the file at other places."""
        starts = list(accumulate((chunk[1] for chunk in chunks), initial=0))
        for use in self._uses(path):
            end = use.offset + use.size
            if end <= starts[-1]:
                first, after = bisect_right(starts, use.offset) - 1, bisect_right(starts, end - 1)
                try:
                    data = b"".join(read(chunk[0]) for chunk in chunks[first:after])
                except UnreadableError:
                    continue
                yield from self._if_wanted(data[use.offset - starts[first] :][: use.size])

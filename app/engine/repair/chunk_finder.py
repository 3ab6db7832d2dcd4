"""Looks for the content of lost chunks in today's files and in other repositories.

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
from itertools import accumulate
from typing import Any, BinaryIO

from borg.chunker import get_chunker
from borg.constants import CHUNKER_PARAMS

from app.domain.errors import HaypileError, Reason
from app.engine.repair.missing_chunks import ChunkUse
from app.engine.repair.reading import ChunkLostError, Reader
from app.engine.repository.session import open_session, patience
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
        for chunk_id, spots in wanted.items():
            for spot in spots:
                self._by_path[spot.path].append((spot, chunk_id))
        self.unasked: list[str] = []

    def in_source(self) -> FoundChunks:
        for path in sorted(self._by_path):
            with contextlib.suppress(OSError, ValueError):
                # Opening a device or a pipe has effects of its own.
                if any(self._spots(path)) and stat.S_ISREG(os.stat(b"/" + path).st_mode):
                    with open(b"/" + path, "rb") as file:
                        yield from self._in_file(path, file)

    def in_repository(self, repo: RepoSpec, parent: ParentConnection) -> FoundChunks:
        if not self._wanted:
            return
        try:
            with (
                RepositoryLock(repo.folders.lock(repo.id)).held(False, patience(parent)),
                open_session(repo, patience(parent)) as session,
            ):
                yield from self._in_archives(Reader(session.repository, session.key), session)
        except Exception as error:  # Its trouble must not end the repair of another.
            if isinstance(error, HaypileError) and error.reason is Reason.STOPPED:
                raise
            log.warning("%r could not be searched: %r", os.fsdecode(repo.address), error)
            self.unasked.append(repo.id)

    def _spots(self, path: bytes) -> Iterator[ChunkUse]:
        spots = sorted(self._by_path[path])
        return (spot for spot, chunk_id in spots if chunk_id in self._wanted)

    def _if_wanted(self, data: bytes) -> FoundChunks:
        self._tick()
        if self._wanted.pop(chunk_id := self._key.id_hash(data), None) is not None:
            yield chunk_id, data

    def _in_file(self, path: bytes, file: BinaryIO) -> FoundChunks:
        for spot in self._spots(path):
            yield from self._if_wanted(os.pread(file.fileno(), spot.size, spot.offset))
        if any(self._spots(path)):  # An edit may only have moved it.
            chunker = get_chunker(*CHUNKER_PARAMS, seed=self._key.chunk_seed, sparse=False)
            for chunk in chunker.chunkify(file):
                yield from self._if_wanted(bytes(chunk.data or chunk.meta["size"]))

    def _in_archives(self, reader: Reader, session: Any) -> FoundChunks:
        read = functools.lru_cache(2)(reader.read)
        tried = set()
        for info in session.manifest.archives.list(sort_by=["ts"], reverse=True):
            with contextlib.suppress(ChunkLostError):
                for item in reader.items(reader.lists_of(info.id)):
                    self._tick()
                    path, chunks = item[b"path"], item.get(b"chunks")
                    if chunks and path in self._by_path and (path, hash(chunks)) not in tried:
                        tried.add((path, hash(chunks)))
                        yield from self._in_version(path, chunks, read)
                        if not self._wanted:
                            return

    def _in_version(
        self, path: bytes, chunks: Sequence[Any], read: Callable[[bytes], bytes]
    ) -> FoundChunks:
        """Another key cuts a file in other places."""
        starts = list(accumulate((chunk[1] for chunk in chunks), initial=0))
        for spot in self._spots(path):
            end = spot.offset + spot.size
            if end <= starts[-1]:
                first, after = bisect_right(starts, spot.offset) - 1, bisect_right(starts, end - 1)
                try:
                    data = b"".join(read(chunk[0]) for chunk in chunks[first:after])
                except ChunkLostError:
                    continue
                yield from self._if_wanted(data[spot.offset - starts[first] :][: spot.size])

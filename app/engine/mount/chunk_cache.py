"""Serves ranges of stored files, from chunks that other threads fetch."""

import bisect
import itertools
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import trio

from app.engine.mount.lease import Data, RepositoryLease
from app.engine.mount.prefetcher import Prefetcher, weight
from app.engine.repository.chunks import ChunkRef
from app.engine.runtime.capacity import worker_count

_BYTES_BEHIND = 20 << 20
_BYTES_AHEAD, _BYTES_AHEAD_IF_REMOTE = 12 << 20, 40 << 20
_THREADS_IF_REMOTE = 6

_Fetching = Future[Data | None]
"""Gives None if the chunk was to be read ahead, and was not."""


class OpenFile:
    def __init__(
        self,
        chunks: Sequence[ChunkRef],
        folder: Hashable,
        in_later_files: Callable[[], Iterator[ChunkRef]],
    ):
        self.chunks, self.folder, self._in_later_files = chunks, folder, in_later_files
        self.starts = [0, *itertools.accumulate(chunk[1] for chunk in chunks)]
        self.last_chunk = -1

    def following(self) -> Iterator[ChunkRef]:
        """The chunks from the one that is being read on."""
        yield from map(self.chunks.__getitem__, range(self.last_chunk, len(self.chunks)))
        yield from self._in_later_files()


class ChunkCache:
    """Only the file system's trio thread may use it."""

    def __init__(self, lease: RepositoryLease):
        self._lease = lease
        threads = _THREADS_IF_REMOTE if lease.is_remote else worker_count(None)
        self._most_ahead = _BYTES_AHEAD_IF_REMOTE if lease.is_remote else _BYTES_AHEAD
        self._executor = ThreadPoolExecutor(threads)
        self._cache: OrderedDict[bytes, tuple[int, _Fetching]] = OrderedDict()
        self.forget()

    async def read(self, file: OpenFile, offset: int, size: int) -> bytes:
        end = min(offset + size, file.starts[-1])
        self._prefetcher.count(max(end - offset, 0))
        parts = []
        while offset < end:
            index = bisect.bisect_right(file.starts, offset) - 1
            chunk = file.chunks[index]
            # The kernel's own requests for one reader may come slightly out of order.
            if not 0 <= file.last_chunk - index <= 1:
                file.last_chunk = index
                self._prefetcher.reach(file.folder, chunk, file.following)
            while (data := await _outcome(self._fetch(chunk))) is None:
                pass
            start = file.starts[index]
            parts.append(memoryview(data)[offset - start : end - start])
            offset = file.starts[index + 1]
        return b"".join(parts)

    def forget(self) -> None:
        """Empties the cache, so that an idle mount keeps neither memory nor decrypted data."""
        self._cache.clear()
        self._cached_bytes = 0
        self._prefetcher = Prefetcher(self._fetch_ahead, self._most_ahead)

    def _fetch(self, chunk: ChunkRef) -> _Fetching:
        return self._cached(chunk) or self._keep(
            chunk, self._executor.submit(self._lease.read, chunk)
        )

    def _fetch_ahead(self, chunks: Sequence[ChunkRef]) -> None:
        batch: dict[ChunkRef, _Fetching] = {c: Future() for c in chunks if not self._cached(c)}

        def fetch() -> None:
            found = self._lease.read_ahead(list(batch))
            for future, data in itertools.zip_longest(batch.values(), found):
                future.set_result(data)

        if batch:
            self._executor.submit(fetch)
        # Only now: if no thread could be started, a read would wait for these for ever.
        for chunk, future in batch.items():
            self._keep(chunk, future)

    def _cached(self, chunk: ChunkRef) -> _Fetching | None:
        if chunk[0] not in self._cache:
            return None
        self._cache.move_to_end(chunk[0])
        future = self._cache[chunk[0]][1]
        has_failed = future.done() and (future.exception() or future.result() is None)
        return None if has_failed else future

    def _keep(self, chunk: ChunkRef, future: _Fetching) -> _Fetching:
        self._cached_bytes += 0 if chunk[0] in self._cache else weight(chunk)
        self._cache[chunk[0]] = weight(chunk), future
        while self._cached_bytes > self._most_ahead + _BYTES_BEHIND:
            self._cached_bytes -= self._cache.popitem(last=False)[1][0]
        return future


async def _outcome(future: _Fetching) -> Data | None:
    if not future.done():
        done, loop = trio.Event(), trio.lowlevel.current_trio_token()
        future.add_done_callback(lambda _: loop.run_sync_soon(done.set))
        await done.wait()
    return future.result()

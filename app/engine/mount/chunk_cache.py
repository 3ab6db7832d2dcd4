"""Serves ranges of stored files, fetching ahead on other cores while one is read in order."""

import bisect
import itertools
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import trio

from app.engine.mount.lease import RepositoryLease
from app.engine.runtime.capacity import worker_count

MAX_CACHED_BYTES = 64 << 20
MAX_CACHED_CHUNKS = 256
MAX_CHUNKS_AHEAD = 4

Data = bytes | memoryview


class OpenFile:
    def __init__(self, chunks: Sequence[Any]):
        self.chunks = chunks
        self.starts = [0, *itertools.accumulate(chunk[1] for chunk in chunks)]
        self.last_chunk = 0


class ChunkCache:
    """Only the file system's trio thread may use it."""

    def __init__(self, lease: RepositoryLease):
        self._lease = lease
        # With a server, each waiting thread adds a request, and those are sent together.
        threads = 1 + MAX_CHUNKS_AHEAD if lease.is_remote else worker_count(None)
        self._executor = ThreadPoolExecutor(threads)
        self._cache: OrderedDict[bytes, tuple[int, Future[Data]]] = OrderedDict()
        self._cached_bytes = 0

    async def read(self, file: OpenFile, offset: int, size: int) -> bytes:
        end = min(offset + size, file.starts[-1])
        parts = []
        while offset < end:
            index = bisect.bisect_right(file.starts, offset) - 1
            wanted = self._fetch(file.chunks[index])
            if index == file.last_chunk + 1:
                for chunk in file.chunks[index + 1 : index + 1 + MAX_CHUNKS_AHEAD]:
                    self._fetch(chunk)
            file.last_chunk = index
            if not wanted.done():
                await trio.to_thread.run_sync(wanted.result, abandon_on_cancel=True)
            data = wanted.result()
            start = file.starts[index]
            parts.append(memoryview(data)[offset - start : end - start])
            offset = file.starts[index + 1]
        return b"".join(parts)

    def forget(self) -> None:
        """Empties the cache, so that an idle mount keeps neither memory nor decrypted data."""
        self._cache.clear()
        self._cached_bytes = 0

    def _fetch(self, chunk: Any) -> Future[Data]:
        size, future = self._cache.pop(chunk[0], (0, None))
        if future is None or (future.done() and future.exception()):
            future = self._executor.submit(self._lease.read, chunk)
        self._cache[chunk[0]] = chunk[1], future
        self._cached_bytes += chunk[1] - size
        while self._cached_bytes > MAX_CACHED_BYTES or len(self._cache) > MAX_CACHED_CHUNKS:
            self._cached_bytes -= self._cache.popitem(last=False)[1][0]
        return future

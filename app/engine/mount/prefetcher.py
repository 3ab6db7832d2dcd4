"""Decides what to fetch before it is asked for: the rest of a file, and the files after it.

Reading earns *credit*, and what was fetched in vain costs it. So a copy soon runs far ahead, while
a program that only peeks into files downloads little more than it reads.
"""

import math
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence

from app.engine.repository.chunks import ChunkRef

CHUNK_OVERHEAD = 16 << 10
"""Handling a chunk costs about as much as this many bytes of it."""
_BATCHES_AHEAD = 4
_ALWAYS_ALLOWED = 8 << 20
_FOLDERS = 8


def weight(chunk: ChunkRef) -> int:
    return chunk[1] + CHUNK_OVERHEAD


class _Stream:
    """The chunks that a reader of one folder will probably want, in order."""

    def __init__(self, chunks: Iterator[ChunkRef]):
        self._chunks = chunks
        self.next = next(chunks, None)
        self.ahead: deque[ChunkRef] = deque()
        self.weight_ahead = 0

    def skip_to(self, chunk: ChunkRef) -> int | None:
        """Returns the weight of those before it, or None if it is not ahead."""
        if chunk not in self.ahead:
            return None
        skipped = sum(map(weight, iter(self.ahead.popleft, chunk)))
        self.weight_ahead -= skipped + weight(chunk)
        return skipped

    def take(self, window: float, largest: float) -> list[ChunkRef]:
        batch, end = [], self.weight_ahead + largest
        while self.next and self.weight_ahead < end:
            if self.weight_ahead + weight(self.next) > window:
                break
            batch.append(self.next)
            self.weight_ahead += weight(self.next)
            self.next = next(self._chunks, None)
        self.ahead += batch
        return batch


class Prefetcher:
    def __init__(self, fetch: Callable[[Sequence[ChunkRef]], None], most_bytes: int):
        self._fetch, self._most = fetch, most_bytes
        self._streams: OrderedDict[Hashable, _Stream] = OrderedDict()
        self._credit = 0
        self._rate, self._time = 0.0, time.monotonic()

    def count(self, size: int) -> None:
        """Notes that so many bytes were read."""
        before, self._time = self._time, time.monotonic()
        self._rate = self._rate * math.exp(before - self._time) + size
        self._credit = min(self._credit + size, self._most)

    def reach(
        self, folder: Hashable, chunk: ChunkRef, following: Callable[[], Iterator[ChunkRef]]
    ) -> None:
        """A reader has come to this chunk, with which `following` begins."""
        stream = self._streams.pop(folder, None)
        wasted = stream.skip_to(chunk) if stream else None
        is_new = wasted is None
        if stream is None or wasted is None:
            wasted = stream.weight_ahead if stream else 0
            stream = _Stream(following())
        if len(self._streams) == _FOLDERS:
            wasted += self._streams.popitem(last=False)[1].weight_ahead
        self._credit = max(self._credit - wasted, 0)
        # About a second's worth, since a waiting backup gets its turn only after what is under way.
        window = min(self._credit, max(self._rate, _ALWAYS_ALLOWED))
        size = window / _BATCHES_AHEAD
        while stream.weight_ahead + size <= window and (batch := stream.take(window, size)):
            self._fetch(batch)
        if is_new:  # It went with the first batch, which saves a server's round trip.
            stream.skip_to(chunk)
        if stream.next or stream.ahead:
            self._streams[folder] = stream
        self.count(CHUNK_OVERHEAD)

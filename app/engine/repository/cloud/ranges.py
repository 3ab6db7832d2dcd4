"""Reads parts of segments with few requests, since each one costs a round trip and often money.

What is announced is sorted by segment and offset, merged into ranges, and fetched in parallel. A
read near an earlier one fetches more, as a kernel's read-ahead does. All of it stays in memory.
"""

import threading
from collections import OrderedDict, deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from app.domain.errors import HaypileError, Reason
from app.engine.repository.cloud.storage import ChangedFileError, Storage

BYTES_AHEAD = 64 << 20
LARGEST_RANGE = 12_100_000
"""Below the size from which the engine's memory is mapped afresh each time."""
_STEP = 20 << 20
"""Requests wait for this much room, so that there is much to merge."""
_BYTES_KEPT, _RANGES_KEPT = 76 << 20, 1000
_GAP = 256 << 10
"""Downloading this much in vain is about as dear as another request."""
_NEAR, _GROWTH = 1 << 20, 4
_THREADS = 6


@dataclass(eq=False)
class _Range:
    segment: int
    start: int
    end: int
    data: Future[bytes] | None = None
    readers: int = 0

    @property
    def size(self) -> int:
        return self.end - self.start


@dataclass(eq=False, slots=True)
class Wanted:
    segment: int
    start: int
    end: int
    is_exact: bool = False
    """Whether not to read beyond it."""
    within: _Range | None = None
    is_done: bool = False


class RangeReader:
    """Thread-safe. Sent to a worker, it starts empty."""

    def __init__(self, storage: Storage, per_folder: int, sizes: dict[int, int], index: int | None):
        """`index` is the newest at the start. With a newer one, another program has compacted."""
        self._storage, self._per_folder = storage, per_folder
        self.sizes, self.index = sizes, index
        self._guard = threading.Lock()
        self._executor = ThreadPoolExecutor(_THREADS)
        self._ranges: OrderedDict[_Range, None] = OrderedDict()
        self._by_segment: dict[int, list[_Range]] = {}
        self._announced: deque[Wanted] = deque()
        self._bytes_kept = self._bytes_ahead = self._reads_ahead = 0

    def __reduce__(self) -> tuple[object, ...]:
        return RangeReader, (self._storage, self._per_folder, self.sizes, self.index)

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)

    def name_of(self, segment: int) -> str:
        return f"data/{segment // self._per_folder}/{segment}"

    def expect(self, wanted: Iterable[Wanted]) -> None:
        """Each must later be passed to `take` or `drop`."""
        self._announced += wanted

    def take(self, wanted: Wanted) -> memoryview:
        """It is short where the segment is, and empty if that is certainly gone."""
        with self._guard:
            has_room = self._bytes_ahead <= BYTES_AHEAD - _STEP
            is_due = has_room and len(self._announced) > self._reads_ahead // 4
            if is_due or not wanted.within:
                self._request(wanted)
            within = wanted.within
        assert within is not None
        assert within.data is not None
        try:
            data = within.data.result()
        except BaseException:
            with self._guard:
                self._forget(within)
            raise
        finally:
            self.drop(wanted)
        return memoryview(data)[wanted.start - within.start : wanted.end - within.start]

    def drop(self, wanted: Wanted) -> None:
        with self._guard:
            wanted.is_done = True
            if within := wanted.within:
                wanted.within = None
                within.readers -= 1
                self._reads_ahead -= 1
                self._bytes_ahead -= 0 if within.readers else within.size

    def read(self, segment: int, start: int, end: int) -> memoryview:
        return self.take(Wanted(segment, start, end))

    def download(self, segment: int, start: int, end: int) -> bytes:
        """Like `read`, but always with a request of its own."""
        while True:
            size = self.sizes.get(segment)
            try:
                if size is None:  # The first listing may have crossed its upload.
                    raise ChangedFileError(self._storage.everything())
                return self._storage.read(self.name_of(segment), start, min(end, size), size)
            except ChangedFileError as change:
                if (change.listing.index or 0) > (self.index or 0):
                    address = self._storage.cloud.address
                    raise HaypileError(Reason.DESTINATION_CHANGED, address) from None
                self.sizes[segment] = change.listing.segments.get(segment, 0)

    def start_download(self, segment: int, start: int, end: int) -> Future[bytes]:
        return self._executor.submit(self.download, segment, start, end)

    def _request(self, needed: Wanted) -> None:
        """Requests what is needed now, and as much of what is announced as there is room for."""
        room, window = BYTES_AHEAD - self._bytes_ahead, [] if needed.within else [needed]
        left = room
        while self._announced and left > 0:
            wanted = self._announced.popleft()
            if not (wanted.is_done or wanted.within or wanted is needed):
                window.append(wanted)
                left -= wanted.end - wanted.start
        while True:
            lacking = [each for each in window if not self._covering(each)]
            merged = _merged(lacking)
            for new, readers in merged:  # A small backup's record and lists share a segment.
                if not readers[0].is_exact and 0 < self.sizes.get(new.segment, 0) <= _GAP:
                    new.start, new.end = 0, max(new.end, self.sizes[new.segment])
            if (size := sum(each.size for each, _ in merged)) <= room or len(window) < 2:
                break
            self._announced.extendleft(reversed(window[len(window) // 2 :]))
            del window[len(window) // 2 :]
        for wanted in window:
            if within := self._covering(wanted):
                self._bind(wanted, within)
        order = {wanted: number for number, wanted in enumerate(lacking)}
        for new, readers in sorted(merged, key=lambda pair: min(map(order.__getitem__, pair[1]))):
            size += 0 if readers[0].is_exact else self._widen(new, max(room - size, 0))
            self._start(new)
            for wanted in readers:
                self._bind(wanted, new)
        self._make_room()

    def _covering(self, wanted: Wanted) -> _Range | None:
        end = min(wanted.end, self.sizes.get(wanted.segment) or wanted.end)  # It may be a guess.
        for each in self._by_segment.get(wanted.segment, ()):
            if each.start <= wanted.start and end <= each.end:
                return each
        return None

    def _widen(self, new: _Range, room: int) -> int:
        """Reads on, away from a range nearby that has arrived. Returns the bytes that it adds."""
        neighbours = self._by_segment.get(new.segment, ())
        for old in reversed(neighbours):
            distance = max(new.start - old.end, old.start - new.end)
            if distance <= _NEAR and old.data and old.data.done():
                more = min(min(max(_GROWTH * old.size, _GAP), LARGEST_RANGE) - new.size, room)
                before = new.size
                if more > 0 and new.start >= old.start:
                    starts = (each.start for each in neighbours if each.start >= new.end)
                    new.end = min([new.end + more, *starts])
                elif more > 0:
                    ends = (each.end for each in neighbours if each.end <= new.start)
                    new.start = max([new.start - more, 0, *ends])
                return new.size - before
        return 0

    def _start(self, new: _Range) -> None:
        new.data = self.start_download(new.segment, new.start, new.end)
        self._ranges[new] = None
        self._by_segment.setdefault(new.segment, []).append(new)
        self._bytes_kept += new.size

    def _bind(self, wanted: Wanted, within: _Range) -> None:
        self._bytes_ahead += 0 if within.readers else within.size
        self._reads_ahead += 1
        within.readers += 1
        wanted.within = within
        self._ranges.move_to_end(within)

    def _make_room(self) -> None:
        if self._bytes_kept > _BYTES_KEPT or len(self._ranges) > _RANGES_KEPT:
            for old in [each for each in self._ranges if not each.readers]:
                if self._bytes_kept > _BYTES_KEPT or len(self._ranges) > _RANGES_KEPT // 2:
                    self._forget(old)

    def _forget(self, old: _Range) -> None:
        if old in self._ranges:
            del self._ranges[old]
            self._by_segment[old.segment].remove(old)
            self._bytes_kept -= old.size


def _merged(wanted: Sequence[Wanted]) -> list[tuple[_Range, list[Wanted]]]:
    merged: list[tuple[_Range, list[Wanted]]] = []
    last = None
    for each in sorted(wanted, key=lambda each: (each.segment, each.start)):
        if (
            last
            and last.segment == each.segment
            and each.start - last.end <= _GAP
            and (each.end <= last.end or each.end - last.start <= LARGEST_RANGE)
        ):
            last.end = max(last.end, each.end)
            merged[-1][1].append(each)
        else:
            merged.append((last := _Range(each.segment, each.start, each.end), [each]))
    return merged

"""Reads and verifies ranges of segments: from files in workers, or downloaded from a cloud."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

from app.engine.check.budget import CheckBudget
from app.engine.repository.chunks import Decoder
from app.engine.repository.cloud.ranges import RangeReader, Wanted
from app.engine.repository.folder import segment_ranges
from app.engine.repository.folder.segment_ranges import RangeResult, SegmentRange
from app.engine.repository.key_copy import KeyCopy
from app.engine.runtime.pool import Pool, PoolWorker

_AHEAD_FOR_EACH_WORKER = 4
_DOWNLOADS_AHEAD = 4

Results = Iterator[tuple[SegmentRange, RangeResult]]


class RangeSource(Protocol):
    def read(self, wanted: Iterable[SegmentRange]) -> Results: ...


def check_ranges(worker: PoolWorker[KeyCopy | None, SegmentRange, RangeResult]) -> None:
    decoder = Decoder(worker.setup) if worker.setup else None
    while True:
        worker.reply(segment_ranges.read(worker.next_request(), decoder))


@dataclass
class FromFiles:
    _pool: Pool[KeyCopy | None, SegmentRange, RangeResult]
    _key: KeyCopy | None
    _budget: CheckBudget

    def __post_init__(self) -> None:
        self._pool.start(self._key)

    def read(self, wanted: Iterable[SegmentRange]) -> Results:
        pool, parts = self._pool, iter(wanted)
        while True:
            room = _AHEAD_FOR_EACH_WORKER * len(pool.workers) - len(pool.pending)
            for part in islice(parts, room):
                pool.submit(part)
            if not pool.pending:
                return
            self._budget.tick()
            asked, result = pool.next_reply(self._budget.tick)
            yield asked.request, result


@dataclass
class FromCloud:
    _reader: RangeReader
    _key: KeyCopy | None
    _budget: CheckBudget

    def read(self, wanted: Iterable[SegmentRange]) -> Results:
        reader, parts = self._reader, iter(wanted)
        decoder = Decoder(self._key) if self._key else None
        ahead: deque[tuple[SegmentRange, Wanted]] = deque()
        while True:
            for part in islice(parts, _DOWNLOADS_AHEAD - len(ahead)):
                self._budget.requested += part.end - part.start
                ahead.append((part, Wanted(part.segment, part.start, part.end, is_exact=True)))
                reader.expect([ahead[-1][1]])
            if not ahead:
                return
            self._budget.tick()
            part, asked = ahead.popleft()
            result = segment_ranges.judge(reader.take(asked), part, decoder)
            if result.fault:  # It may have been garbled on its way.
                again = reader.download(part.segment, part.start, part.end)
                result = segment_ranges.judge(again, part, decoder)
            yield part, result

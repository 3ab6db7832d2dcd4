"""Worker processes that read pieces of segments."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from app.engine.check.decoding import Decoder
from app.engine.repository import segment_ranges
from app.engine.repository.key_copy import KeyCopy
from app.engine.runtime.meter import SECONDS_BETWEEN_REPORTS
from app.engine.runtime.parent import ParentConnection
from app.engine.runtime.workers import Channel, Worker

_AHEAD = 4


class PiecePool:
    def __init__(self, parent: ParentConnection, size: int):
        self._workers = [Worker(parent, _serve) for _ in range(size)]

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def prepare(self, key: KeyCopy | None) -> None:
        for worker in self._workers:
            worker.send(key)

    def read(
        self, wanted: Iterable[segment_ranges.SegmentRange], tick: Callable[[], None]
    ) -> Iterator[tuple[segment_ranges.SegmentRange, segment_ranges.RangeResult]]:
        """In order."""
        asked: deque[tuple[segment_ranges.SegmentRange, Worker]] = deque()

        def answer() -> tuple[segment_ranges.SegmentRange, segment_ranges.RangeResult]:
            piece, worker = asked.popleft()
            tick()
            while not worker.connection.poll(SECONDS_BETWEEN_REPORTS):
                tick()
            return piece, worker.receive()

        for piece, worker in zip(wanted, itertools.cycle(self._workers)):
            worker.send(piece)
            asked.append((piece, worker))
            if len(asked) >= _AHEAD * len(self._workers):
                yield answer()
        while asked:
            yield answer()


def _serve(channel: Channel) -> None:
    key = channel.receive()
    decoder = Decoder(key) if key else None
    while True:
        channel.send(segment_ranges.read(channel.receive(), decoder))

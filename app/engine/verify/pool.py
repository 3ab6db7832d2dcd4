"""Worker processes that read pieces of segments."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from app.engine.keys import KeyCopy
from app.engine.link import Link
from app.engine.meter import SECONDS_BETWEEN_REPORTS
from app.engine.verify import pieces
from app.engine.verify.decoding import Decoder
from app.engine.workers import Mailbox, Worker

_AHEAD = 4


class PiecePool:
    def __init__(self, link: Link, size: int):
        self._workers = [Worker(link, _serve) for _ in range(size)]

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def prepare(self, key: KeyCopy | None) -> None:
        for worker in self._workers:
            worker.send(key)

    def read(
        self, wanted: Iterable[pieces.Piece], tick: Callable[[], None]
    ) -> Iterator[tuple[pieces.Piece, pieces.Reading]]:
        """In order."""
        asked: deque[tuple[pieces.Piece, Worker]] = deque()

        def answer() -> tuple[pieces.Piece, pieces.Reading]:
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


def _serve(mailbox: Mailbox) -> None:
    key = mailbox.receive()
    decoder = Decoder(key) if key else None
    while True:
        mailbox.send(pieces.read(mailbox.receive(), decoder))

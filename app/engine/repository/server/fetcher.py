"""Requests chunks from a server long before they are needed, to hide the network's latency."""

import contextlib
import itertools
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Iterable
from typing import Any

from borg.helpers import Error
from borg.remote import RemoteRepository

from app.domain.errors import HaypileError, Problem, Reason
from app.engine.repository.chunks import (
    ChunkPosition,
    ChunkSource,
    UnreadableError,
)
from app.engine.repository.server.connection import (
    Connection,
    connect,
    error_number,
    is_damage_there,
)
from app.engine.repository.server.failures import problem_of_server
from app.jobs.locks import fail_if_busy
from app.jobs.tasks import RepoSpec
from app.shortages import NO_PERMISSION

_BYTES_FOR_A_REQUEST = 400
_PAUSES_BEFORE_RECONNECTING = (0, 2, 5)
_TEMPORARY = (Reason.CONNECTION_LOST, Reason.SERVER_UNREACHABLE, Reason.DESTINATION_BUSY)


class Fetcher(ChunkSource):
    """Thread-safe. In a worker it makes its own connection, under the main process's lock.

    A position is the number under which a chunk is expected, or None if it is not.
    """

    bytes_ahead = 16 << 20
    bytes_worth_a_worker = 16 << 20

    def __init__(self, repo: RepoSpec, connection: Connection | None = None):
        self._repo = repo
        self._connection = self._borrowed = connection
        self.reconnects = connection is None
        self._guard = threading.Lock()
        self._numbers = itertools.count()
        self._announced: deque[tuple[int, Any]] = deque()
        self._not_requested: OrderedDict[int, Any] = OrderedDict()
        self._requested: dict[int, tuple[Any, int]] = {}
        self._bytes_under_way = 0

    def __reduce__(self) -> tuple[object, ...]:
        return Fetcher, (self._repo,)

    def expect(self, chunks: Iterable[Any], positions: object) -> list[ChunkPosition]:
        """Only queues the chunks, so it never blocks."""
        numbered = [(next(self._numbers), chunk) for chunk in chunks]
        self._announced += numbered
        return [number for number, _ in numbered]

    def fetch(self, chunk: Any, position: ChunkPosition) -> bytes:
        number = self.expect([chunk], [])[0] if position is None else position
        with self._guard:
            pauses = iter(_PAUSES_BEFORE_RECONNECTING if self.reconnects else ())
            is_retry = False
            while True:
                try:
                    return self._fetch(self._connected(is_retry), chunk, number)
                except HaypileError as error:
                    if error.reason not in _TEMPORARY or (pause := next(pauses, None)) is None:
                        raise
                    self._start_over()
                    time.sleep(pause)
                    is_retry = True

    def drop(self, positions: list[ChunkPosition]) -> None:
        with self._guard:
            self._take_in_announced()
            for number in positions:
                self._not_requested.pop(number, None)
                if number in self._requested and self._connection:
                    with contextlib.suppress(UnreadableError, HaypileError):
                        self._collect(self._connection, number)

    def close(self) -> None:
        if self._connection and self._connection is not self._borrowed:
            self._connection.close()

    def _connected(self, is_retry: bool) -> Connection:
        """A retry takes Borg's lock itself: the main process's connection probably broke too."""
        try:
            self._connection = self._connection or connect(
                self._repo, fail_if_busy if is_retry else None
            )
        except (Error, RemoteRepository.RPCError) as error:
            address = self._repo.address
            failing = Problem(Reason.SERVER_FAILING, address, detail=error.get_message())
            raise HaypileError.of(problem_of_server(error, address) or failing) from None
        return self._connection

    def _fetch(self, connection: Connection, chunk: Any, number: int) -> bytes:
        self._take_in_announced()
        if number not in self._requested:
            self._not_requested.pop(number, None)
            self._request(connection, number, chunk)
        if self._not_requested and self._bytes_under_way < self.bytes_ahead * 3 // 4:
            while self._not_requested and self._bytes_under_way < self.bytes_ahead:
                self._request(connection, *self._not_requested.popitem(last=False))
            connection.send_requests()
        return self._collect(connection, number)

    def _take_in_announced(self) -> None:
        while self._announced:
            number, chunk = self._announced.popleft()
            self._not_requested[number] = chunk

    def _request(self, connection: Connection, number: int, chunk: Any) -> None:
        self._requested[number] = chunk, connection.request(chunk[0])
        self._bytes_under_way += _weight(chunk)

    def _collect(self, connection: Connection, number: int) -> bytes:
        chunk, ticket = self._requested.pop(number)
        self._bytes_under_way -= _weight(chunk)
        try:
            return connection.collect(chunk[0], ticket)
        except (Error, RemoteRepository.RPCError) as error:
            if is_damage_there(error):
                raise UnreadableError(chunk[0], error.get_message()) from None
            is_denied = error_number(error) in NO_PERMISSION
            reason = Reason.DESTINATION_UNREADABLE if is_denied else Reason.SERVER_FAILING
            raise HaypileError(reason, self._repo.address, detail=error.get_message()) from None

    def _start_over(self) -> None:
        for number in sorted(self._requested, reverse=True):
            self._not_requested[number] = self._requested.pop(number)[0]
            self._not_requested.move_to_end(number, last=False)
        self._bytes_under_way = 0
        self._connection = None


def _weight(chunk: Any) -> int:
    """Uses the uncompressed size: the stored size in an item may be missing or outdated."""
    return int(chunk[1]) + _BYTES_FOR_A_REQUEST

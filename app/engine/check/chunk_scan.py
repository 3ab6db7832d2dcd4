"""Reads the data on a server. The key stays here, so every chunk has to be fetched."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from app.domain.checks import CheckPosition
from app.domain.damage import Damage
from app.domain.events import Phase
from app.engine.check.budget import CheckBudget
from app.engine.check.store import Store, fetch, is_unreadable
from app.engine.repository.session import open_repository
from app.jobs.tasks import Check

log = logging.getLogger(__name__)

_ID_BYTES, _POSITION_BYTES = 32, 6
_POSITIONS = 256**_POSITION_BYTES
# What was asked for has to arrive before a check can give way.
_SECONDS_FOR_A_BATCH, _SMALLEST_BATCH, _LARGEST_BATCH = 1.0, 2, 1000


def server_finds_fault(task: Check, pace: CheckBudget, while_waiting: Callable[[], None]) -> bool:
    """Only the server sees its segments and its index. It cannot be interrupted meanwhile."""
    pace.enter(Phase.CHECKING_DATA)
    pace.tick()
    with open_repository(task.repo, while_waiting, exclusive=True) as repository:
        failed = not repository.check(repair=False)
    pace.is_held |= failed
    if task.start == CheckPosition():
        pace.reach(CheckPosition(minor=1), 0)
    return failed


class ChunkScan:
    """In the order of the ids, which neither backups nor compaction disturb."""

    def __init__(self, store: Store, pace: CheckBudget, server_failed: bool):
        self._store, self._pace, self._server_failed = store, pace, server_failed

    def read_suspects(self, known: Damage) -> None:
        """The bad chunks are all that is known of a server's damage."""

    def doubted(self) -> Iterator[bytes]:
        return iter(())

    def damage(self) -> Damage:
        return Damage(on_server=self._server_failed)

    def read_on(self, start: CheckPosition) -> bool:
        """Whether it came to the end."""
        pace, ids, size = self._pace, self._ids_from(start.major), _SMALLEST_BATCH
        while batch := list(islice(ids, size)):
            if pace.is_over:
                return False
            pace.tick()
            began = time.monotonic()
            self._read(batch)
            fits = int(len(batch) * _SECONDS_FOR_A_BATCH / (time.monotonic() - began))
            size = max(_SMALLEST_BATCH, min(fits, 2 * size, _LARGEST_BATCH))
            place = _place(batch[-1])
            pace.is_held |= bool(self._store.bad)
            pace.show(place / _POSITIONS)
            pace.reach(CheckPosition(False, place, 1), place / _POSITIONS)
        return True

    def _ids_from(self, first: int) -> Iterator[bytes]:
        """Sorted a heap at a time, since a list of them all would be large."""
        heaps: dict[int, bytearray] = defaultdict(bytearray)
        for chunk_id, _ in self._store.present.iteritems():
            if _place(chunk_id) >= first:
                heaps[chunk_id[0]] += chunk_id
        for number in sorted(heaps):
            heap = bytes(heaps.pop(number))
            yield from sorted(heap[at : at + _ID_BYTES] for at in range(0, len(heap), _ID_BYTES))

    def _read(self, batch: list[bytes]) -> None:
        store = self._store
        for chunk_id, stored in zip(batch, _answers(store.repository, batch), strict=True):
            if stored is None or (store.decoder and not store.decoder.accepts(chunk_id, stored)):
                log.warning("Chunk %s is damaged or missing", chunk_id.hex())
                store.bad.add(chunk_id)
            self._pace.count(len(stored or b""))
            self._pace.meter.bytes += len(stored or b"")


def _answers(repository: Any, batch: list[bytes]) -> Iterator[bytes | None]:
    """None for each that the server cannot read."""
    done = 0
    try:
        for stored in repository.get_many(batch):
            done += 1
            yield stored
    except Exception as error:
        if not is_unreadable(error):
            raise
    # Borg gives up at the first bad chunk. One at a time, the next strands no answers.
    for chunk_id in batch[done:]:
        yield fetch(repository, chunk_id)
    repository.responses.clear()


def _place(chunk_id: bytes) -> int:
    return int.from_bytes(chunk_id[:_POSITION_BYTES])

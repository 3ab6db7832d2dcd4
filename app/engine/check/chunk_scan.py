"""Checks the data of a remote repository. The server lacks the key, so every chunk is fetched."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from app.domain.checks import CheckPosition
from app.domain.damage import Damage
from app.domain.events import Phase
from app.engine.check.budget import CheckBudget
from app.engine.repository.base import Repository, Wait
from app.engine.repository.damaged import DamagedRepository
from app.jobs.tasks import Check

log = logging.getLogger(__name__)

_ID_BYTES, _POSITION_BYTES = 32, 6
_POSITIONS = 256**_POSITION_BYTES
# Batches are short, since a check can give way only after the requested chunks have arrived.
_SECONDS_FOR_A_BATCH, _SMALLEST_BATCH, _LARGEST_BATCH = 1.0, 2, 1000


def server_check_fails(
    task: Check, repository: Repository, budget: CheckBudget, wait: Wait
) -> bool:
    """Has the server check its segments and index, which only it sees. Cannot be interrupted."""
    budget.enter(Phase.CHECKING_DATA)
    budget.tick()
    with repository.connect(wait, exclusive=True):
        failed = not repository.check_itself()
    budget.has_unreported_damage |= failed
    if task.start == CheckPosition():
        budget.reach(CheckPosition(minor=1), 0)
    return failed


class ChunkScan:
    """Reads the chunks in the order of their ids, which backups and compaction do not disturb."""

    def __init__(self, damaged: DamagedRepository, budget: CheckBudget, server_failed: bool):
        self._damaged, self._budget, self._server_failed = damaged, budget, server_failed

    def read_suspects(self, known: Damage) -> None:
        """Nothing to do: a server shows no segments, and the bad chunks were reread already."""

    def chunks_in_damaged_ranges(self) -> Iterator[bytes]:
        return iter(())

    def damage(self) -> Damage:
        return Damage(on_server=self._server_failed)

    def read_on(self, start: CheckPosition) -> bool:
        """Checks chunks until the time is up. Returns whether it reached the end."""
        budget, ids, size = self._budget, self._ids_from(start.major), _SMALLEST_BATCH
        while batch := list(islice(ids, size)):
            if budget.is_over:
                return False
            budget.tick()
            began = time.monotonic()
            self._read(batch)
            fits = int(len(batch) * _SECONDS_FOR_A_BATCH / (time.monotonic() - began))
            size = max(_SMALLEST_BATCH, min(fits, 2 * size, _LARGEST_BATCH))
            position = _position_of(batch[-1])
            budget.has_unreported_damage |= bool(self._damaged.bad)
            budget.show(position / _POSITIONS)
            budget.reach(CheckPosition(False, position, 1), position / _POSITIONS)
        return True

    def _ids_from(self, first: int) -> Iterator[bytes]:
        """Sorts the ids one bucket at a time, since a list of them all would be large."""
        buckets: dict[int, bytearray] = defaultdict(bytearray)
        for chunk_id, _ in self._damaged.present.iteritems():
            if _position_of(chunk_id) >= first:
                buckets[chunk_id[0]] += chunk_id
        for number in sorted(buckets):
            bucket = bytes(buckets.pop(number))
            yield from sorted(
                bucket[at : at + _ID_BYTES] for at in range(0, len(bucket), _ID_BYTES)
            )

    def _read(self, batch: list[bytes]) -> None:
        damaged, repository = self._damaged, self._damaged.repository
        for chunk_id, stored in zip(batch, repository.fetch_many(batch), strict=True):
            if not (repository.decoder.accepts(chunk_id, stored) if damaged.has_key else stored):
                log.warning("Chunk %s is damaged or missing", chunk_id.hex())
                damaged.bad.add(chunk_id)
            self._budget.count(len(stored or b""))
            self._budget.meter.bytes += len(stored or b"")


def _position_of(chunk_id: bytes) -> int:
    return int.from_bytes(chunk_id[:_POSITION_BYTES])

"""Works out how much room the next backup takes.

Backups may be removed on this figure. So if the changes might not fit, they are read as a backup
would read them: a moved folder, or one block changed in a disk image, takes next to nothing.
"""

import contextlib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from app.catalog import items
from app.catalog.reader import CatalogReader, read
from app.domain.backup import Backup, Change, ChangeKind, Usage
from app.domain.commands import OUTPUT_FOLDER
from app.domain.events import Phase
from app.domain.storage import Need
from app.engine.repository.base import Repository
from app.engine.repository.compression import Compression
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.kinds import repository_for
from app.engine.repository.primitives import ONE_CHUNK_UP_TO, Chunker, new_id_table
from app.engine.repository.reference_counts import ENTRY_HEADER_BYTES, open_with_counts
from app.engine.runtime.capacity import lower_priority
from app.engine.runtime.meter import ProgressMeter
from app.engine.runtime.parent import ParentConnection
from app.engine.source.compare import changes_on_disk
from app.engine.source.walk import Walk
from app.engine.storage.holdings import lists_of
from app.jobs.tasks import EstimateBackup

_MARGIN = 1.02
_ITEM_BYTES = 150
"""What a file adds to the list of files, compressed."""
_CHUNK_OVERHEAD = 100
_USUAL_CHUNK_BYTES = 2 << 20
_MUCH = 0.25
_SAME_WITHIN = 0.01


def estimate(task: EstimateBackup, parent: ParentConnection) -> Need | None:
    lower_priority()
    repository = repository_for(task.repo)
    with (
        open_with_counts(repository, parent.lock_waiter(), task.may_write) as counts,
        read(task.repo.local.catalog, task.plan_id) as reader,
    ):
        if counts is None:
            return None
        return _Estimating(task, repository, counts, reader, parent).need()


@dataclass
class _Estimating:
    _task: EstimateBackup
    _repository: Repository
    _counts: Any
    _reader: CatalogReader
    _parent: ParentConnection

    def __post_init__(self) -> None:
        self._last: Backup | None = next(reversed(self._reader.timeline.backups), None)
        self._meter = ProgressMeter(self._parent, Phase.PREPARING)

    def need(self) -> Need:
        changes = files = size = 0
        largest = Usage(b"", False, 0)
        for change in self._changes():
            changes += 1
            files += change.new_size is not None
            size += change.new_size or 0
            if (change.new_size or 0) > largest.size:
                largest = Usage(change.path, False, change.new_size or 0)
        chunks = files + size // _USUAL_CHUNK_BYTES
        besides = self._new_lists(changes) + files * _ITEM_BYTES + self._outputs()
        at_most = int((size + chunks * _CHUNK_OVERHEAD) * _MARGIN) + besides
        need = Need(at_most, at_most, self._repository.room_to_commit(chunks), is_exact=False)
        room, known = self._task.room, self._task.known
        if room is None or at_most + need.spare <= room:
            return need
        if known and known.is_exact and abs(at_most - known.at_most) < at_most * _SAME_WITHIN:
            size = known.size + max(at_most - known.at_most, 0)
            return replace(known, size=size, at_most=max(at_most, known.at_most))
        self._meter.total_work = size
        stored = list(self._new_chunks())
        spare = self._repository.room_to_commit(len(stored))
        exact = int(sum(stored) * _MARGIN) + besides
        # A larger one may be a file that is stored already, or compresses well.
        stands_out = exact * _MUCH <= largest.size <= exact
        return Need(exact, at_most, spare, True, largest if stands_out else None)

    def _changes(self) -> Iterator[Change]:
        last = self._last.id if self._last else None
        walk = Walk(self._task.scope)
        for change in changes_on_disk(walk, self._reader, last, self._meter.tick):
            if change.kind is not ChangeKind.UNREAD:
                yield change

    def _new_lists(self, changes: int) -> int:
        """Each change renews a chunk of the list of files, and every backup its first."""
        if not self._last:
            return 0
        (chunk_ids,) = lists_of(self._repository, [self._last.id])
        sizes = sorted(entry[2] for entry in filter(None, map(self._counts.get, chunk_ids)))
        return sum(sizes[-2 * (changes + 1) :])

    def _outputs(self) -> int:
        """Only running the commands would tell, so each is taken to print as much as last time."""
        rows = self._reader.items(self._last.id, OUTPUT_FOLDER) if self._last else ()
        return sum(chunk[2] for row in rows for chunk in items.chunks_of(row[3]))

    def _new_chunks(self) -> Iterator[int]:
        """The stored size of each chunk that the repository lacks."""
        key, seen = self._repository.key, new_id_table()
        chunker, compression = Chunker(key.chunk_seed), Compression(self._task.compression)
        overhead = KeyCopy.for_hashing(key).overhead + ENTRY_HEADER_BYTES
        for change in self._changes():
            for data in _chunks_of(change.path, chunker) if change.new_size else ():
                self._meter.work += len(data)
                self._meter.tick()
                chunk_id = key.id_hash(data)
                if chunk_id not in self._counts and chunk_id not in seen:
                    seen[chunk_id] = 0, 0
                    yield sum(map(len, compression.compress(data))) + overhead


def _chunks_of(path: bytes, chunker: Chunker) -> Iterator[bytes]:
    """A file that cannot be read takes no room: the backup will skip it."""

    def opener(name: str, flags: int) -> int:
        return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY)

    with contextlib.suppress(OSError), open(path, "rb", opener=opener) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            return
        if status.st_size <= ONE_CHUNK_UP_TO:
            yield file.read(ONE_CHUNK_UP_TO)
        else:
            yield from map(bytes, chunker.cut(file))

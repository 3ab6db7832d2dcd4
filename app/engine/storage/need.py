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
from app.domain.retention import Keep
from app.domain.run import NoteKind
from app.domain.storage import Need
from app.engine.repository.base import Repository
from app.engine.repository.compression import Compression
from app.engine.repository.entries import HEADER_BYTES
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.kinds import repository_for
from app.engine.repository.primitives import ONE_CHUNK_UP_TO, Chunker, new_id_table
from app.engine.repository.reference_counts import open_with_counts
from app.engine.runtime.capacity import lower_priority
from app.engine.runtime.meter import ProgressMeter
from app.engine.runtime.parent import ParentConnection
from app.engine.source.compare import changes_on_disk
from app.engine.source.opening import open_current
from app.engine.source.walk import Walk
from app.engine.storage.holdings import held_by_older, lists_of
from app.engine.storage.scrambling import Scrambling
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
        self._chunker = Chunker(self._repository.key.chunk_seed)
        self._reused = new_id_table()

    def need(self) -> Need:
        count = files = size = 0
        for change in self._changes(Walk(self._task.scope)):
            count += 1
            files += change.new_size is not None
            size += change.new_size or 0
        chunks = files + size // _USUAL_CHUNK_BYTES
        besides = self._new_lists(count) + files * _ITEM_BYTES + self._outputs()
        at_most = int((size + chunks * _CHUNK_OVERHEAD) * _MARGIN) + besides
        need = Need(at_most, at_most, self._repository.room_to_commit(chunks), is_exact=False)
        room, known = self._task.room, self._task.known
        if room is None or at_most + need.spare <= room:
            return need
        changes = list(self._changes(walk := Walk(self._task.scope)))
        doubt = self._doubt(walk, changes)
        if known and known.is_exact and abs(at_most - known.at_most) < at_most * _SAME_WITHIN:
            size = known.size + max(at_most - known.at_most, 0)
            return replace(known, size=size, at_most=max(at_most, known.at_most), doubt=doubt)
        self._meter.total_work = size
        stored = list(self._new_chunks(changes))
        spare = self._repository.room_to_commit(len(stored))
        exact = int(sum(stored) * _MARGIN) + besides
        reused = None
        if self._last and len(self._reused):
            reused = held_by_older(
                self._reused, self._repository, self._counts, self._reader, self._meter.tick
            )
        return Need(exact, at_most, spare, True, _standing_out(changes, exact), reused, doubt)

    def _changes(self, walk: Walk) -> Iterator[Change]:
        last = self._last.id if self._last else None
        for change in changes_on_disk(walk, self._reader, last, self._meter.tick):
            if change.kind is not ChangeKind.UNREAD:
                yield change

    def _doubt(self, walk: Walk, changes: list[Change]) -> Keep | None:
        if any(note.kind is NoteKind.SOURCE_MISSING for note in walk.notes):
            return Keep.SOURCE_MISSING
        if self._last is None:
            return None
        scrambling = Scrambling(self._repository, self._reader, self._last, self._new_beginning)
        return Keep.MASS_CHANGE if scrambling.is_in(changes) else None

    def _new_beginning(self, path: bytes) -> bytes:
        self._meter.tick()
        data = next(_chunks_of(path, self._chunker), b"")
        return b"" if self._repository.key.id_hash(data) in self._counts else data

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

    def _new_chunks(self, changes: list[Change]) -> Iterator[int]:
        """The stored size of each chunk that the repository lacks."""
        key, seen = self._repository.key, new_id_table()
        compression = Compression(self._task.compression)
        overhead = KeyCopy.for_hashing(key).overhead + HEADER_BYTES
        for change in changes:
            for data in _chunks_of(change.path, self._chunker) if change.new_size else ():
                self._meter.work += len(data)
                self._meter.tick()
                chunk_id = key.id_hash(data)
                if chunk_id in self._counts:
                    self._reused[chunk_id] = 0, 0
                elif chunk_id not in seen:
                    seen[chunk_id] = 0, 0
                    yield len(compression.compress(data)) + overhead


def _standing_out(changes: list[Change], need: int) -> Usage | None:
    """A file larger than the need may be stored already, or compress well."""
    size, path = max(((each.new_size or 0, each.path) for each in changes), default=(0, b""))
    return Usage(path, False, size) if need * _MUCH <= size <= need else None


def _chunks_of(path: bytes, chunker: Chunker) -> Iterator[bytes]:
    """A file that cannot be read takes no room: the backup will skip it."""
    with contextlib.suppress(OSError), open_current(path) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            return
        if status.st_size <= ONE_CHUNK_UP_TO:
            yield file.read(ONE_CHUNK_UP_TO)
        else:
            yield from map(bytes, chunker.cut(file))

"""Finds the lost chunks that archives need, and where in which files they belong."""

import contextlib
import stat
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import chain, filterfalse
from typing import NamedTuple

from app.catalog.items import Item
from app.domain.archive import is_checkpoint
from app.domain.damage import MAX_LISTED_FILES
from app.domain.repair import DataLoss, LostFile
from app.engine.repository.archives import Record, parse_record
from app.engine.repository.chunks import UnreadableError
from app.engine.repository.damaged import DamagedRepository
from app.engine.repository.item_streams import ItemStreams, UnfinishedItemError
from app.engine.repository.read_ahead import ReadAhead

_MAX_USES_OF_A_CHUNK = 16


class ChunkUse(NamedTuple):
    path: bytes
    """As in an archive, without the leading slash."""
    offset: int
    size: int


class _Suspect(NamedTuple):
    """A file that has lost chunks, or a hard link, whose master may have."""

    path: bytes
    lost: frozenset[bytes] = frozenset()
    master: bytes | None = None


class MissingChunks:
    def __init__(self, damaged: DamagedRepository, tick: Callable[[], None]):
        self._repository, self._has, self._tick = damaged.repository, damaged.has, tick
        self.wanted: dict[bytes, set[ChunkUse]] = defaultdict(set)
        """The missing chunks and their uses. ChunkFinder removes each one that it finds."""
        self.in_use: set[bytes] = set()
        """The missing chunks that no earlier repair has replaced with zeros."""
        self.can_heal = False
        self.unsigned: list[str] = []
        self._streams = ItemStreams(self._repository, self._suspects_among)
        self._lost_records: set[bytes] = set()
        self._partial: list[str] = []
        self._whole: list[str] = []
        self._backup_counts: Counter[tuple[bytes, frozenset[bytes]]] = Counter()

    def survey(self) -> None:
        """Reads the archives newest first, since their paths are the likeliest to exist today."""
        archives = self._repository.archives()[::-1]
        records = ReadAhead(self._repository, (info.id for info in archives))
        for info in archives:
            names = self._whole
            try:
                record = parse_record(data := records.read(info.id))
                if not self._repository.is_signed(data):
                    self.unsigned.append(info.name)
                names = self._partial
                self._lost_records.update(filterfalse(self._has, record.item_chunks))
                self._visit(record, not is_checkpoint(info.name))
            except UnreadableError as error:
                self._lost_records.add(error.chunk_id)
                if not is_checkpoint(info.name):
                    names.append(info.name)

    def loss(self) -> DataLoss:
        lacking = self.in_use.intersection(self.wanted)
        backups: Counter[bytes] = Counter()
        for (path, chunks), count in self._backup_counts.items():
            if not lacking.isdisjoint(chunks):
                backups[path] += count
        listed = sorted(backups.items())[:MAX_LISTED_FILES]
        return DataLoss(
            frozenset(lacking | self._lost_records),
            tuple(LostFile(b"/" + path, count) for path, count in listed),
            len(backups),
            tuple(self._partial[::-1]),
            tuple(self._whole[::-1]),
        )

    def _visit(self, record: Record, is_backup: bool) -> None:
        harmed: dict[bytes, frozenset[bytes]] = {}
        suspects = self._streams.summaries(record.item_chunks, lambda _: self._tick())
        try:
            with contextlib.suppress(UnfinishedItemError):  # It has no file to lose.
                for path, lost, master in chain.from_iterable(suspects):
                    if lost := harmed.get(master, lost) if master else lost:
                        harmed[path] = lost
        finally:
            self._backup_counts.update(harmed.items() if is_backup else ())

    def _suspects_among(self, found: list[Item]) -> list[_Suspect]:
        suspects = []
        for item in found:
            if b"chunks" in item:
                if (lost := self._lost_in(item)) and b"part" not in item:
                    suspects.append(_Suspect(item[b"path"], lost))
            elif b"source" in item and stat.S_ISREG(item[b"mode"]):
                suspects.append(_Suspect(item[b"path"], master=item[b"source"]))
        return suspects

    def _lost_in(self, item: Item) -> frozenset[bytes]:
        lost, offset, now = [], 0, item[b"chunks"]
        healthy = item.get(b"chunks_healthy") or now
        for current, (chunk_id, size, *_) in zip(now, healthy, strict=False):
            is_zeroed = current[0] != chunk_id
            if self._has(chunk_id):
                self.can_heal |= is_zeroed
            else:
                if len(uses := self.wanted[chunk_id]) < _MAX_USES_OF_A_CHUNK:
                    uses.add(ChunkUse(item[b"path"], offset, size))
                if not is_zeroed:
                    lost.append(chunk_id)
            offset += size
        self.in_use.update(lost)
        return frozenset(lost)

"""Finds the lost chunks that archives need, and where in which files they belong."""

import stat
from collections import Counter, defaultdict
from collections.abc import Callable, Container
from typing import Any, NamedTuple

from borg.helpers import IntegrityError

from app.domain.archive import is_checkpoint
from app.domain.damage import MAX_LISTED_FILES
from app.domain.repair import DataLoss, LostFile
from app.engine.repair.reading import ChunkLostError, Item, Reader

_MAX_USES_OF_A_CHUNK = 16


class ChunkUse(NamedTuple):
    path: bytes
    """As in an archive, without the leading slash."""
    offset: int
    size: int


class MissingChunks:
    def __init__(self, reader: Reader, good: Container[bytes], tick: Callable[[], None]):
        self._reader, self._good, self._tick = reader, good, tick
        self.wanted: dict[bytes, set[ChunkUse]] = defaultdict(set)
        """Whoever finds a chunk takes it out."""
        self.in_use: set[bytes] = set()
        """Of those, the ones that no earlier repair has replaced with zeros."""
        self.can_heal = False
        self.unsigned: list[str] = []
        self._lost_records: set[bytes] = set()
        self._partial: list[str] = []
        self._whole: list[str] = []
        self._holders: Counter[tuple[bytes, frozenset[bytes]]] = Counter()

    def survey(self, manifest: Any) -> None:
        """Newest first, since their paths are the likeliest to exist."""
        for info in manifest.archives.list(sort_by=["ts"], reverse=True):
            names = self._whole
            try:
                lists = self._reader.lists_of(info.id)
                self._require_signature(info)
                names = self._partial
                self._lost_records.update(each for each in lists if each not in self._good)
                self._visit(lists, not is_checkpoint(info.name))
            except ChunkLostError as error:
                self._lost_records.add(error.chunk_id)
                if not is_checkpoint(info.name):
                    names.append(info.name)

    def loss(self) -> DataLoss:
        lacking = self.in_use.intersection(self.wanted)
        backups: Counter[bytes] = Counter()
        for (path, chunks), holders in self._holders.items():
            if not lacking.isdisjoint(chunks):
                backups[path] += holders
        listed = sorted(backups.items())[:MAX_LISTED_FILES]
        return DataLoss(
            frozenset(lacking | self._lost_records),
            tuple(LostFile(b"/" + path, holders) for path, holders in listed),
            len(backups),
            tuple(self._partial[::-1]),
            tuple(self._whole[::-1]),
        )

    def _require_signature(self, info: Any) -> None:
        try:
            self._reader.key.unpack_and_verify_archive(self._reader.read(info.id))
        except IntegrityError:
            self.unsigned.append(info.name)

    def _visit(self, lists: list[bytes], is_backup: bool) -> None:
        harmed: dict[bytes, frozenset[bytes]] = {}
        try:
            for item in self._reader.items(lists):
                self._tick()
                if b"chunks" in item:
                    if (lost := self._lost_in(item)) and b"part" not in item:
                        harmed[item[b"path"]] = lost
                elif item.get(b"source") in harmed and stat.S_ISREG(item[b"mode"]):
                    harmed[item[b"path"]] = harmed[item[b"source"]]
        finally:
            self._holders.update(harmed.items() if is_backup else ())

    def _lost_in(self, item: Item) -> frozenset[bytes]:
        lost, offset, now = [], 0, item[b"chunks"]
        healthy = item.get(b"chunks_healthy") or now
        for current, (chunk_id, size, *_) in zip(now, healthy, strict=False):
            is_zeroed = current[0] != chunk_id
            if chunk_id in self._good:
                self.can_heal |= is_zeroed
            else:
                if len(spots := self.wanted[chunk_id]) < _MAX_USES_OF_A_CHUNK:
                    spots.add(ChunkUse(item[b"path"], offset, size))
                if not is_zeroed:
                    lost.append(chunk_id)
            offset += size
        self.in_use.update(lost)
        return frozenset(lost)

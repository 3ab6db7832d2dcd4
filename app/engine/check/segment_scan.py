"""Reads the stored data of a folder or drive, and compares it with the index."""

import logging
from collections.abc import Iterable, Iterator

from app.domain.checks import CheckPosition
from app.domain.damage import Damage
from app.engine.check.budget import CheckBudget
from app.engine.check.pool import PiecePool
from app.engine.check.store import Store
from app.engine.repository import segment_ranges
from app.engine.repository.local_index import LocalIndex, agrees_with_log, has_damaged_counter
from app.engine.repository.segment_ranges import RangeResult, SegmentRange

log = logging.getLogger(__name__)


class SegmentScan:
    def __init__(self, store: Store, index: LocalIndex, pool: PiecePool, pace: CheckBudget):
        self._store, self._pool, self._pace = store, pool, pace
        self._index, self._places = index, index.places
        self._pieces = segment_ranges.cut(index)
        self._spoilt: set[tuple[int, int]] = set()
        self._undeleted: set[bytes] = set()
        self._read_already: set[int] = set()
        self.segments: set[int] = set()
        self.disagrees_with_index = False
        pool.prepare(store.key_copy)

    def damage(self) -> Damage:
        lost = self._index.lost_commit
        return Damage(
            segments=tuple(sorted(self.segments if lost is None else {*self.segments, lost})),
            index=self._index.is_damaged or self.disagrees_with_index,
            commit=lost is not None,
            config=has_damaged_counter(self._store.repository),
        )

    def read_suspects(self, known: Damage) -> None:
        """The segments that were damaged, those of bad chunks, and the missing or short ones."""
        if known.index and not self._index.is_damaged:
            agrees = agrees_with_log(self._store.repository, self._index, self._pace.tick)
            self.disagrees_with_index = not agrees
        suspects = {
            *known.segments,
            *(self._places[bad][0] for bad in self._store.bad if bad in self._places),
            *(piece.segment for piece in self._pieces if piece.is_cut_off),
        }
        wanted = (piece for piece in self._pieces if piece.segment in suspects)
        for piece, reading in self._pool.read(wanted, self._pace.tick):
            self._judge(piece, reading)
        self._read_already = suspects

    def read_on(self, start: CheckPosition) -> bool:
        """Whether it came to the end."""
        pace = self._pace
        ahead = [
            piece
            for piece in self._pieces
            if CheckPosition(False, piece.segment, piece.end) > start
            and piece.segment not in self._read_already
        ]
        is_whole_log = len(ahead) == len(self._pieces)
        pace.meter.total_bytes = total = _size(self._pieces) or 1
        pace.meter.bytes = total - _size(ahead)
        left = len(ahead)
        for piece, reading in self._pool.read(pace.in_time(ahead), pace.tick):
            self._judge(piece, reading)
            left -= 1
            pace.meter.bytes += piece.end - piece.start
            pace.show(pace.meter.bytes / total)
            pace.reach(CheckPosition(False, piece.segment, piece.end), pace.meter.bytes / total)
        if is_whole_log and not left and not self.segments and self._undeleted:
            log.warning("The index lacks %d chunks that were never deleted", len(self._undeleted))
            self.disagrees_with_index = True
        return not left

    def doubted(self) -> Iterator[bytes]:
        """The chunks in spoilt pieces. Most are still good, since each is found by the index."""
        if self._spoilt:
            for chunk_id, (segment, offset) in self._places.iteritems():
                if (segment, offset // segment_ranges.SPAN) in self._spoilt:
                    yield chunk_id

    def _judge(self, piece: SegmentRange, reading: RangeResult) -> None:
        if reading.refusal:
            raise reading.refusal
        self._pace.count(piece.end - piece.start)
        find, good = self._places.get, 0
        for chunk_id, offset, kind in segment_ranges.ENTRY.iter_unpack(reading.entries):
            place, indexed = (piece.segment, offset), find(chunk_id)
            if indexed == place:
                good += kind == segment_ranges.STORED
            elif indexed is None and kind == segment_ranges.DELETED:
                self._undeleted.discard(chunk_id)
            elif indexed is None:
                self._undeleted.add(chunk_id)
            elif indexed < place:
                log.warning("The index names an outdated place for chunk %s", chunk_id.hex())
                self.disagrees_with_index = self._pace.is_held = True
        if reading.fault or good != piece.live:
            self._store.require_presence()
            fault = reading.fault or f"{piece.live - good} chunks are absent or not authentic"
            log.warning("Segment %d: %s", piece.segment, fault)
            self.segments.add(piece.segment)
            self._spoilt.add((piece.segment, piece.span))
            self._pace.is_held = True


def _size(some: Iterable[SegmentRange]) -> int:
    return sum(piece.end - piece.start for piece in some)

"""Reads the stored data of a folder, a drive or a cloud, and compares it with the index."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from app.domain.checks import CheckPosition
from app.domain.damage import Damage
from app.engine.check.budget import CheckBudget
from app.engine.check.range_sources import RangeSource
from app.engine.repository.damaged import DamagedRepository
from app.engine.repository.folder import segment_ranges
from app.engine.repository.folder.local_index import (
    agrees_with_log,
    has_damaged_counter,
)
from app.engine.repository.folder.segment_ranges import RangeResult, SegmentRange
from app.engine.repository.segment_index import SegmentIndex

log = logging.getLogger(__name__)


@dataclass
class SegmentScan:
    _damaged: DamagedRepository
    _index: SegmentIndex
    _ranges_at: RangeSource
    _budget: CheckBudget

    def __post_init__(self) -> None:
        self._positions = self._index.positions
        self._ranges = segment_ranges.cut(
            self._index, self._damaged.repository.borg.io.segment_size
        )
        self._damaged_ranges: set[tuple[int, int]] = set()
        self._not_in_index: set[bytes] = set()
        self._read_already: set[int] = set()
        self.segments: set[int] = set(self._index.suspects)
        self.disagrees_with_index = False

    def damage(self) -> Damage:
        lost = self._index.lost_commit
        return Damage(
            segments=tuple(sorted(self.segments if lost is None else {*self.segments, lost})),
            index=self._index.is_damaged or self.disagrees_with_index,
            commit=lost is not None,
            config=has_damaged_counter(self._damaged.repository.borg),
        )

    def read_suspects(self, known: Damage) -> None:
        """Reads the segments that were damaged, hold bad chunks, or are missing or too short."""
        if known.index and not self._index.is_damaged:
            agrees = agrees_with_log(self._damaged.repository.borg, self._index, self._budget.tick)
            self.disagrees_with_index = not agrees
        suspects = {
            *known.segments,
            *self._index.suspects,
            *(self._positions[bad][0] for bad in self._damaged.bad if bad in self._positions),
            *(part.segment for part in self._ranges if part.is_cut_off),
        }
        wanted = (part for part in self._ranges if part.segment in suspects)
        for part, result in self._ranges_at.read(wanted):
            self._judge(part, result)
        self._read_already = suspects

    def read_on(self, start: CheckPosition) -> bool:
        """Checks segments until the time is up. Returns whether it reached the end."""
        budget = self._budget
        ahead = [
            part
            for part in self._ranges
            if CheckPosition(False, part.segment, part.end) > start
            and part.segment not in self._read_already
        ]
        is_whole_log = len(ahead) == len(self._ranges)
        budget.meter.total_bytes = total = _size(self._ranges) or 1
        budget.meter.bytes = total - _size(ahead)
        left = len(ahead)
        for part, result in self._ranges_at.read(budget.in_time(ahead)):
            self._judge(part, result)
            left -= 1
            budget.meter.bytes += part.end - part.start
            budget.show(budget.meter.bytes / total)
            budget.reach(CheckPosition(False, part.segment, part.end), budget.meter.bytes / total)
        if is_whole_log and not left and not self.segments and self._not_in_index:
            log.warning(
                "The index lacks %d chunks that were never deleted", len(self._not_in_index)
            )
            self.disagrees_with_index = True
        return not left

    def chunks_in_damaged_ranges(self) -> Iterator[bytes]:
        """The chunks in damaged ranges, to be read one by one. Most are usually still good."""
        if self._damaged_ranges:
            for chunk_id, (segment, offset) in self._positions.iteritems():
                if (segment, offset // segment_ranges.SPAN) in self._damaged_ranges:
                    yield chunk_id

    def _judge(self, part: SegmentRange, result: RangeResult) -> None:
        if result.refusal:
            raise result.refusal
        self._budget.count(part.end - part.start)
        find, good = self._positions.get, 0
        for chunk_id, offset, kind in segment_ranges.ENTRY.iter_unpack(result.entries):
            position, indexed = (part.segment, offset), find(chunk_id)
            if indexed == position:
                good += kind == segment_ranges.STORED
            elif indexed is None and kind == segment_ranges.DELETED:
                self._not_in_index.discard(chunk_id)
            elif indexed is None:
                self._not_in_index.add(chunk_id)
            elif indexed < position:
                log.warning("The index names an outdated place for chunk %s", chunk_id.hex())
                self.disagrees_with_index = self._budget.has_unreported_damage = True
        if result.fault or good != part.live:
            self._damaged.repository.require_present()
            fault = result.fault or f"{part.live - good} chunks are absent or not authentic"
            log.warning("Segment %d: %s", part.segment, fault)
            self.segments.add(part.segment)
            self._damaged_ranges.add((part.segment, part.span))
            self._budget.has_unreported_damage = True


def _size(some: Iterable[SegmentRange]) -> int:
    return sum(part.end - part.start for part in some)

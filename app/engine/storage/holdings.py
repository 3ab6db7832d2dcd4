"""Measures which of a plan's backups hold which stored bytes.

The catalog tells which backups refer to a chunk. If Borg counts more references than that, the
newest backup or another archive has the chunk too, and it stays. So the files that the newest
backup shares with the one before it, which are most, need not be looked at.
"""

import functools
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Any

from app.catalog import items
from app.catalog.reader import IS_FOLDER, CatalogReader, read
from app.catalog.schema import OPEN
from app.domain.events import Phase
from app.domain.storage import Holdings, Spans
from app.engine.repository.archives import ARCHIVE_DAMAGE, parse_record
from app.engine.repository.base import Repository
from app.engine.repository.chunks import ChunkRef
from app.engine.repository.entries import HEADER_BYTES
from app.engine.repository.kinds import repository_for
from app.engine.repository.reference_counts import open_with_counts
from app.engine.runtime.meter import ProgressMeter
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import MeasureBackups

_Span = tuple[int, int]
_ROWS_BETWEEN_TICKS = 5000


def measure(task: MeasureBackups, parent: ParentConnection) -> Holdings | None:
    repository, tick = repository_for(task.repo), ProgressMeter(parent, Phase.PREPARING).tick
    with (
        open_with_counts(repository, parent.lock_waiter(), task.may_write) as counts,
        read(task.repo.local.catalog, task.series) as reader,
    ):
        if counts is None or not reader.timeline.backups:
            return None
        repository.require_backups({backup.id for backup in reader.timeline.backups})
        return _Measuring(repository, counts, reader, tick).holdings()


def held_by_older(
    chunk_ids: Container[bytes],
    repository: Repository,
    counts: Any,
    reader: CatalogReader,
    tick: Callable[[], None],
) -> Holdings | None:
    """Those of the chunks that removing backups could free. None if there are none."""
    return _Measuring(repository, counts, reader, tick).holdings_among(chunk_ids)


def lists_of(repository: Repository, backup_ids: Sequence[str]) -> Iterator[list[bytes]]:
    """For each backup, the chunks of its record and of its list of files."""
    ids = list(map(bytes.fromhex, backup_ids))
    for archive_id, stored in zip(ids, repository.fetch_many(ids), strict=True):
        try:
            record = parse_record(repository.decoder.decode(archive_id, stored))
        except ARCHIVE_DAMAGE:
            yield []
        else:
            yield [archive_id, *record.item_chunks]


class _Measuring:
    """A backup's place is its position in the catalog's order, in which versions have spans."""

    def __init__(
        self, repository: Repository, counts: Any, reader: CatalogReader, tick: Callable[[], None]
    ):
        self._repository, self._counts, self._reader, self._tick = repository, counts, reader, tick
        timeline = reader.timeline
        self._seqs = sorted(timeline.seqs)
        self._backups = sorted(timeline.backups, key=lambda backup: timeline.seq(backup.id))
        newest = ([each for each in timeline.backups if each.complete] or timeline.backups)[-1]
        self._newest = self._backups.index(newest)
        self._span_of = functools.cache(self._span_between)

    def holdings(self) -> Holdings:
        repository, counts = self._repository, self._counts
        lists = list(lists_of(repository, [backup.id for backup in self._backups]))
        groups = self._groups(self._references(lists))
        total = int(counts.summarize()[3]) + len(counts) * HEADER_BYTES
        others = 0
        if len(repository.archive_names()) > len(self._backups):
            older = sum(size for spans, size in groups.items() if not self._has_newest(spans))
            others = max(total - older - self._size_of_newest(lists[self._newest]), 0)
        on_disk, is_append_only = repository.stored_size(), repository.is_append_only
        return Holdings(
            tuple(backup.name for backup in self._backups),
            self._backups[self._newest].name,
            tuple(groups.items()),
            total,
            others,
            0 if on_disk is None or is_append_only else max(on_disk - total, 0),
            is_append_only,
            repository.told_space(),
        )

    def holdings_among(self, chunk_ids: Container[bytes]) -> Holdings | None:
        found = self._groups(each for each in self._references([]) if each[1] in chunk_ids)
        groups = tuple(each for each in found.items() if not self._has_newest(each[0]))
        names, total = tuple(each.name for each in self._backups), sum(size for _, size in groups)
        return Holdings(names, names[self._newest], groups, total) if groups else None

    def _groups(self, references: Iterable[tuple[_Span, bytes]]) -> dict[Spans, int]:
        look_up = self._counts.get
        by_span: defaultdict[_Span, int] = defaultdict(int)
        shared: defaultdict[bytes, list[_Span]] = defaultdict(list)
        for span, chunk_id in references:
            if entry := look_up(chunk_id):
                if entry[0] == span[1] - span[0]:
                    by_span[span] += entry[2] + HEADER_BYTES
                else:
                    shared[chunk_id].append(span)
        groups: Counter[Spans] = Counter({(span,): size for span, size in by_span.items()})
        for chunk_id, spans in shared.items():
            count, _, size = look_up(chunk_id)
            if count == sum(end - start for start, end in spans):
                groups[_merged(spans)] += size + HEADER_BYTES
        only_newest = ((self._newest, self._newest + 1),)
        return {
            s: size for s, size in groups.items() if s == only_newest or not self._has_newest(s)
        }

    def _references(self, lists: list[list[bytes]]) -> Iterator[tuple[_Span, bytes]]:
        """Each counts once for every backup in its span."""
        yield from _in_spans(lists)
        before, newest, after = [0, *self._seqs, OPEN + 1][self._newest : self._newest + 3]
        unshared = f"last < {newest} OR first > {newest} OR (first > {before} AND last < {after})"
        for first, last, chunks in self._files(unshared):
            span = self._span_of(first, last)
            for chunk in chunks if span[0] < span[1] else ():
                yield span, chunk[0]

    def _size_of_newest(self, its_list: list[bytes]) -> int:
        files = self._files(f"{self._seqs[self._newest]} BETWEEN first AND last")
        chunk_ids = {chunk[0] for _, _, chunks in files for chunk in chunks}.union(its_list)
        entries = filter(None, map(self._counts.get, chunk_ids))
        return sum(entry[2] + HEADER_BYTES for entry in entries)

    def _files(self, condition: str) -> Iterator[tuple[int, int, Sequence[ChunkRef]]]:
        """In the order in which their items are stored, so that each block is read once."""
        rows = self._reader.db.execute(
            "SELECT first, last, item, name FROM version WHERE series = ?"
            f" AND size AND NOT {IS_FOLDER} AND ({condition}) ORDER BY item",
            [self._reader.timeline.series],
        )
        for number, (first, last, *which) in enumerate(rows):
            packed = self._reader.item_store.get(*which)
            if not number % _ROWS_BETWEEN_TICKS:
                self._tick()
            if b"source" not in (item := items.unpack(packed)):  # Only a link's master counts.
                yield first, last, item.get(b"chunks", ())

    def _span_between(self, first: int, last: int) -> _Span:
        return bisect_left(self._seqs, first), bisect_right(self._seqs, last)

    def _has_newest(self, spans: Spans) -> bool:
        return any(start <= self._newest < end for start, end in spans)


def _in_spans(lists: list[list[bytes]]) -> Iterator[tuple[_Span, bytes]]:
    """Each chunk once for a run of lists that have it: they share most of their many pieces."""
    since: dict[bytes, int] = {}
    for place, chunk_ids in enumerate([*lists, []]):
        present = set(chunk_ids)
        for chunk_id in since.keys() - present:
            yield (since.pop(chunk_id), place), chunk_id
        since |= dict.fromkeys(present.difference(since), place)
        if len(present) < len(chunk_ids):
            for repeated in (Counter(chunk_ids) - Counter(present)).elements():
                yield (place, place + 1), repeated


def _merged(spans: Iterable[_Span]) -> Spans:
    merged: list[_Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return tuple(merged)

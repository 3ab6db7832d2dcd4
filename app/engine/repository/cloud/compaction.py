"""Rewrites a cloud's segments: to free their space, or to be rid of damaged ones.

Each batch is committed, and its index uploaded, before any segment is removed.
"""

from collections.abc import Callable, Iterable, Iterator

from borg.helpers import IntegrityError
from borg.repository import TAG_COMMIT, FreeSpace

from app.engine.repository.cloud.borg_repository import CloudBorg
from app.engine.repository.entries import HEADER_BYTES

_WASTE = 0.5
"""Compacting downloads and uploads what stays, so it waits until half of a segment is unused."""
_WORTH_FREEING, _SHARE_WORTH_FREEING = 256 << 20, 0.1
_SMALL_SEGMENT, _MANY_SEGMENTS = 1 << 20, 200
_SEGMENTS_IN_A_BATCH, _INDEXES_IN_A_BATCH = 16, 8


def compact(borg: CloudBorg, completely: bool) -> None:
    """`completely` leaves nothing that was deleted, and needs as little free space as it can."""
    borg.prepare_txn()
    chosen = _all_with_waste(borg) if completely else _worthwhile(borg)
    roomy = max(_SEGMENTS_IN_A_BATCH * borg.io.limit, _INDEXES_IN_A_BATCH * borg.index.size())
    for batch in _batches(borg, chosen, None if completely else roomy):
        _compact(borg, batch)
    if borg.io.doomed:  # Left by a compaction that was cut short.
        borg.commit()


def _waste(borg: CloudBorg) -> dict[int, tuple[int, int]]:
    """The unused and the total bytes of each segment that is sound, as far as is known."""
    sizes, lost = borg.known.sizes, borg.lost_segments()
    return {
        segment: (
            min(borg.compact.get(segment, 0), sizes[segment]) if used else sizes[segment],
            sizes[segment],
        )
        for segment, used in borg.segments.items()
        if segment not in lost
    }


def _all_with_waste(borg: CloudBorg) -> list[int]:
    return [segment for segment, (unused, _) in _waste(borg).items() if unused >= HEADER_BYTES]


def _worthwhile(borg: CloudBorg) -> list[int]:
    waste = _waste(borg)
    sparse = {n: unused for n, (unused, size) in waste.items() if unused >= size * _WASTE}
    small = {n for n, (_, size) in waste.items() if size < min(_SMALL_SEGMENT, borg.io.limit / 16)}
    if len(small | sparse.keys()) >= _MANY_SEGMENTS:  # Each listing pays for every one.
        return [*small | sparse.keys()]
    enough = min(_WORTH_FREEING, _SHARE_WORTH_FREEING * sum(size for _, size in waste.values()))
    return [*sparse] if sum(sparse.values()) >= max(enough, _SMALL_SEGMENT) else []


def _batches(borg: CloudBorg, chosen: Iterable[int], room: int | None) -> Iterator[set[int]]:
    """The cheapest first. Without `room`, each copies only what those before it have freed."""
    waste = _waste(borg)
    batch: set[int] = set()
    left, freed = room or 0, 0
    for cost, segment in sorted((waste[n][1] - waste[n][0], n) for n in chosen):
        if batch and cost > left:
            yield batch
            batch, left = set(), room or freed
        batch.add(segment)
        left, freed = left - cost, freed + waste[segment][0]
    if batch:
        yield batch


def _compact(borg: CloudBorg, batch: set[int]) -> None:
    others = {n: borg.compact[n] for n in borg.compact.keys() - batch}
    borg.compact = FreeSpace({segment: borg.known.sizes[segment] for segment in batch})
    borg.io.unread = {n for n in batch & borg.known.without_deletions if not borg.segments[n]}
    _unshadow(borg, borg.io.unread)
    borg.io.expect(sorted(batch - borg.io.unread))
    borg.compact_segments(0)
    for segment, unused in others.items():
        borg.compact[segment] += unused
    borg.publish()


def _unshadow(borg: CloudBorg, going: set[int]) -> None:
    """What Borg would note on meeting the deleted entries of these segments."""
    if going:
        for shadowed in borg.shadow_index.values():
            shadowed[:] = (segment for segment in shadowed if segment not in going)


def salvage(borg: CloudBorg, suspects: Iterable[int] | None, tick: Callable[[], None]) -> None:
    """Moves the sound chunks out of damaged segments, drops the others, and removes the segments.

    Borg's own repair would download everything, and change segments in place. Without `suspects`,
    the index is built anew from all segments.
    """
    borg.load(from_log=suspects is None)
    borg.prepare_txn()
    lost = borg.lost_segments() | borg.damaged
    damaged = lost | {
        n for n in suspects or () if n in borg.segments and not _is_sound(borg, n, tick)
    }
    moving = sorted((at, chunk_id) for chunk_id, at in borg.index.iteritems() if at[0] in damaged)
    for _, chunk_id in moving:
        tick()
        try:
            borg.put(chunk_id, borg.get(chunk_id))
        except IntegrityError:
            borg.delete(chunk_id)
    if damaged:  # They may have held deletions, without which older entries would come back.
        for chunk_id, shadowed in borg.shadow_index.items():
            if chunk_id not in borg.index and not damaged.issuperset(shadowed):
                segment, size = borg.io.write_delete(chunk_id)
                borg.segments.setdefault(segment, 0)
                borg.compact[segment] += size
    _unshadow(borg, damaged)
    for segment in damaged:
        borg.segments.pop(segment, None)
        borg.compact.pop(segment, None)
    borg.io.doomed |= damaged & borg.listing.segments.keys()
    borg.damaged, borg.is_index_due = set(), True
    borg.commit()


def _is_sound(borg: CloudBorg, segment: int, tick: Callable[[], None]) -> bool:
    in_use = 0
    try:
        for tag, chunk_id, offset, _ in borg.io.iter_objects(segment):
            tick()
            in_use += tag != TAG_COMMIT and borg.index.get(chunk_id) == (segment, offset)
    except IntegrityError:
        return False
    return in_use == borg.segments[segment]

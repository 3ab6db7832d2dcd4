"""Finds the moved and the excluded among the files that a comparison calls removed."""

from collections.abc import Iterator

from app.catalog import changes
from app.domain.backup import Backup, Change, ChangeKind, Comparison, DiskChanges, Presence
from app.operations.restore.judge import Judge
from app.operations.restore.source_disks import OnDisk


def between_backups(judge: Judge, old: Backup, gone: list[bytes]) -> Iterator[changes.Explanation]:
    """Of the files of an older backup that the one in view lacks."""
    step = old.id, judge.at.id
    moves = judge.known_moves.between(judge.reader, [step])[step]
    targets = {path: moves.target_of(path) for path in gone}
    yield from ((path, ChangeKind.MOVED, to) for path, to in targets.items() if to)
    states = judge.states(rest := [path for path, target in targets.items() if not target])
    then = judge.exclusions.of(judge.at)
    lasts = [
        last
        for path in rest
        if ((then and then.top(path, False)) or judge.is_excluded(path, False, states.get(path)))
        and (last := judge.reader.last_entry(path, judge.now))
    ]
    for one in judge.of_last(lasts):
        if one.presence is Presence.EXCLUDED:
            yield one.path, ChangeKind.EXCLUDED, None


def with_disk(judge: Judge, old: Backup, found: DiskChanges, limit: int | None) -> Comparison:
    gone, listed = list(_gone(judge, old, found)), found.listed
    arrivals = {one.moved_to for one in gone if one.moved_to}
    others = (c for c in listed.changes if c.kind is not ChangeKind.REMOVED)
    explained = Comparison.of([*(c for c in others if c.path not in arrivals), *gone], limit)
    for kind in (ChangeKind.ADDED, ChangeKind.CHANGED, ChangeKind.UNREAD):
        explained.counts[kind], explained.sizes[kind] = listed.counts[kind], listed.sizes[kind]
    explained.counts[ChangeKind.ADDED] -= len(arrivals)
    explained.sizes[ChangeKind.ADDED] -= sum(found.added[path] for path in arrivals)
    return explained


def _gone(judge: Judge, old: Backup, found: DiskChanges) -> Iterator[Change]:
    states, unclaimed = judge.states(found.removed), set(found.added)
    step = old.id, judge.newest.id
    moves = judge.known_moves.between(judge.reader, [step])[step] if unclaimed else None
    for path, size in found.removed.items():
        target = None
        if moves is not None:
            is_held = old.id == judge.newest.id or judge.reader.entry(judge.newest.id, path)
            then = path if is_held else moves.target_of(path)
            target = then and ((judge.disks and judge.since.target_of(then)) or then)
        if target and states.get(path, OnDisk.GONE) is OnDisk.GONE and target in unclaimed:
            unclaimed.remove(target)
            yield Change(ChangeKind.MOVED, path, size, found.added[target], target)
        elif _is_passed_over(judge, path, states):
            yield Change(ChangeKind.EXCLUDED, path, size, None)
        else:
            yield Change(ChangeKind.REMOVED, path, size, None)


def _is_passed_over(judge: Judge, path: bytes, states: dict[bytes, OnDisk]) -> bool:
    """Whether the walk missed a file because it is excluded."""
    state = states.get(path)
    return state is not OnDisk.GONE and judge.is_excluded(path, False, state)

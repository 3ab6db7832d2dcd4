"""Finds the moved and the excluded among the files that a comparison calls removed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from app.catalog import changes
from app.domain.backup import Backup, Change, ChangeKind, Presence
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


def with_disk(judge: Judge, old: Backup, found: Sequence[Change]) -> Iterator[Change]:
    removed = [one.path for one in found if one.kind is ChangeKind.REMOVED]
    added = {one.path: one for one in found if one.kind is ChangeKind.ADDED}
    states = judge.states(removed)
    targets = {}
    if removed and added:
        step = old.id, judge.newest.id
        moves = judge.known_moves.between(judge.reader, [step])[step]
        for path in removed:
            is_held = old.id == judge.newest.id or judge.reader.entry(judge.newest.id, path)
            then = path if is_held else moves.target_of(path)
            target = then and ((judge.disks and judge.since.target_of(then)) or then)
            if target and states.get(path, OnDisk.GONE) is OnDisk.GONE and target in added:
                targets[path] = added.pop(target)
    for one in found:
        if arrival := targets.get(one.path):
            yield Change(ChangeKind.MOVED, one.path, one.old_size, arrival.new_size, arrival.path)
        elif one.kind is ChangeKind.REMOVED and _is_passed_over(judge, one.path, states):
            yield replace(one, kind=ChangeKind.EXCLUDED)
        elif one.kind is not ChangeKind.ADDED or one.path in added:
            yield one


def _is_passed_over(judge: Judge, path: bytes, states: dict[bytes, OnDisk]) -> bool:
    """Whether the walk missed a file because it is excluded."""
    state = states.get(path)
    return state is not OnDisk.GONE and judge.is_excluded(path, False, state)

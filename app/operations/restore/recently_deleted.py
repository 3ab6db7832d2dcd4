"""The list of deleted files: those since the last backup, then those between backups."""

import heapq
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from app.catalog.absent import absent_and_not_moved
from app.domain.backup import Entry, Presence
from app.domain.paths import split
from app.operations.restore.judge import Judge

SHOWN_FROM_DELETED_FOLDERS = 20
_AT_ONCE = 1000


def recently_deleted(judge: Judge) -> Iterator[Entry]:
    lately = judge.since.not_moved() if judge.disks else ()
    earlier = absent_and_not_moved(judge.reader, judge.known_moves)
    candidates = heapq.merge(sorted(lately, key=_is_hidden), earlier, key=_is_hidden)
    inside_deleted: Counter[str] = Counter()
    is_deleted: dict[bytes, bool] = {}

    def is_too_many(one: Entry) -> bool:
        is_full = inside_deleted[one.backup.id] >= SHOWN_FROM_DELETED_FOLDERS
        return is_full and is_deleted.get(split(one.path)[0], False)

    while some := list(islice(candidates, _AT_ONCE)):
        folders = {split(one.path)[0] for one in some}.difference(is_deleted)
        known = [entry for folder in folders if (entry := judge.last_entry(folder))]
        is_deleted |= {one.path: one.presence is Presence.DELETED for one in judge.of_last(known)}
        for one in judge.of_last([one for one in some if not is_too_many(one)]):
            if one.presence is Presence.DELETED and not is_too_many(one):
                inside_deleted[one.backup.id] += is_deleted.get(split(one.path)[0], False)
                yield one


def _is_hidden(entry: Entry) -> bool:
    return b"/." in entry.path

"""Looks for ransomware's work on the disk. A backup that does not fit never gets that check."""

import random
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from app.catalog import items
from app.catalog.losses import source_of
from app.catalog.reader import CatalogReader
from app.domain.backup import Backup, Change, ChangeKind
from app.domain.mass_change import (
    Losses,
    is_noise,
    is_packed,
    is_scrambled,
    is_unusual,
    min_unusual_losses,
)
from app.domain.paths import split
from app.engine.repository.base import Repository

_LARGEST_SAMPLE = 100

_Replaced = tuple[Change | None, Change]
"""A file of the backup, if one is known, and the file on the disk that took its place."""


@dataclass
class Scrambling:
    _repository: Repository
    _reader: CatalogReader
    _backup: Backup
    _new_beginning: Callable[[bytes], bytes]
    """A file's first chunk, or nothing if the repository has that."""

    def is_in(self, changes: Sequence[Change]) -> bool:
        """Files that are only deleted do not count: they are not why room is lacking."""
        by_source: defaultdict[bytes, list[Change]] = defaultdict(list)
        for change in changes:
            by_source[source_of(self._backup, split(change.path)[0])].append(change)
        total, are_many = Losses(), len(changes) >= min_unusual_losses(self._backup.files)
        for source, its_changes in by_source.items():
            files = self._reader.count_files(self._backup.id, source)
            if are_many or len(its_changes) >= min_unusual_losses(files):
                total += (losses := self._losses(its_changes))
                if is_unusual(losses, files):
                    return True
        return is_unusual(total, self._backup.files)

    def _losses(self, changes: list[Change]) -> Losses:
        added = {each.path: each for each in changes if each.kind is ChangeKind.ADDED}
        paths, gone = sorted(added), 0
        replaced: list[_Replaced] = []
        for each in changes:
            if each.kind is ChangeKind.CHANGED:
                replaced.append((each, each))
            elif each.kind is ChangeKind.REMOVED:
                at = bisect_right(paths, each.path)
                if at < len(paths) and paths[at].startswith(each.path) and paths[at] in added:
                    replaced.append((each, added.pop(paths[at])))  # Such as `x.txt.locked`.
                else:
                    gone += 1
        renamed = min(gone, self._count([(None, each) for each in added.values()])) if gone else 0
        return Losses(renamed, self._count(replaced))

    def _count(self, files: Sequence[_Replaced]) -> int:
        sample = random.Random(0).sample(files, min(len(files), _LARGEST_SAMPLE))
        found = sum(self._is_scrambled(old, new) for old, new in sample)
        return found * len(files) // max(len(sample), 1)

    def _is_scrambled(self, old: Change | None, new: Change) -> bool:
        data = self._new_beginning(new.path) if new.new_size else b""
        if not data or is_packed(new.path, data):
            return False
        if old is None:
            return is_noise(data)
        found = self._reader.item(self._backup.id, old.path)
        if not (chunks := items.chunks_of(found[3]) if found else ()):
            return False
        growth = (new.new_size or 0) - (old.old_size or 0)
        return is_scrambled(bytes(self._repository.read(chunks[0][0])), data, growth)

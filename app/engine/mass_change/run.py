"""Counts the deleted files, and estimates the scrambled ones from a sample of rewritten files."""

import functools
import random
import stat
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import takewhile

from app.catalog.losses import LostVersion, losses, source_of
from app.catalog.reader import CatalogReader, read
from app.domain.events import Phase, Progress
from app.domain.mass_change import MANY_FOLDERS, Losses, SourceLosses, is_packed, is_scrambled
from app.domain.paths import parents, prefix_of, split
from app.engine.mass_change.expected_deletions import ExpectedDeletions
from app.engine.mass_change.stored_contents import Difference, StoredContents
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import CountLosses

_LARGEST_SAMPLE = 1000
_BYTES_TO_READ = 64 << 20
_FEWEST_TO_READ = 30
_FILES_BETWEEN_CHECKS = 5000


class _Sample:
    """A reservoir sample: each offered file has the same chance to be in it."""

    def __init__(self) -> None:
        self._random = random.Random(0)
        self._kept: list[LostVersion] = []
        self.offered = 0

    def offer(self, loss: LostVersion) -> None:
        self.offered += 1
        if len(self._kept) < _LARGEST_SAMPLE:
            self._kept.append(loss)
        elif (slot := self._random.randrange(self.offered)) < _LARGEST_SAMPLE:
            self._kept[slot] = loss

    def shuffled(self) -> list[LostVersion]:
        return self._random.sample(self._kept, len(self._kept))


@dataclass
class _Source:
    """What one source has lost."""

    in_place: _Sample = field(default_factory=_Sample)
    renamed: _Sample = field(default_factory=_Sample)
    gone: Counter[bytes] = field(default_factory=Counter)
    """The number of deleted files in each folder."""
    blanked: int = 0


def count_losses(task: CountLosses, parent: ParentConnection) -> list[SourceLosses]:
    parent.send(Progress(Phase.FINISHING))
    sources: dict[bytes, _Source] = defaultdict(_Source)
    source_holding = functools.lru_cache(1)(functools.partial(source_of, task.old))
    with (
        read(task.repo.local.catalog, task.plan_id) as catalog,
        StoredContents(task.repo, catalog, parent) as contents,
    ):
        expected = ExpectedDeletions(task, catalog, contents)
        for number, loss in enumerate(losses(catalog, task.old, task.new)):
            if number % _FILES_BETWEEN_CHECKS == 0:
                parent.raise_if_stopped()
            if expected.covers(loss):
                continue
            source = sources[source_holding(loss.folder)]
            if loss.is_blanked:
                source.blanked += 1
            elif loss.successor:
                (source.in_place if loss.successor == loss.name else source.renamed).offer(loss)
            else:
                source.gone[loss.folder] += 1
        return [_judge(task, catalog, contents, *each) for each in sources.items()]


def _judge(
    task: CountLosses, catalog: CatalogReader, contents: StoredContents, top: bytes, source: _Source
) -> SourceLosses:
    tidied = _tidied_files(task, catalog, top, source.gone) if task.keeps_deleted_files else 0
    deleted = source.gone.total() - tidied + source.blanked + source.renamed.offered
    packed, scrambled_renamed = _examine(source.renamed, task, contents)
    scrambled = scrambled_renamed + _examine(source.in_place, task, contents)[1]
    files = catalog.count_files(task.old.id, top) - tidied
    return SourceLosses(Losses(max(0, deleted - packed - scrambled_renamed), scrambled), files)


def _tidied_files(
    task: CountLosses, catalog: CatalogReader, top: bytes, gone: Counter[bytes]
) -> int:
    """The file count of the largest folder deleted whole, if many others remain (mere tidying)."""

    @functools.cache
    def is_there(folder: bytes) -> bool:
        return folder == top or catalog.entry(task.new.id, folder) is not None

    def folders_in(folder: bytes) -> int:
        return sum(stat.S_ISDIR(row[1]) for row in catalog.children(task.new.id, folder))

    deleted: Counter[bytes] = Counter()
    for folder, count in gone.items():
        if missing := list(takewhile(lambda path: not is_there(path), (folder, *parents(folder)))):
            deleted[missing[-1]] += count
    for folder, count in deleted.most_common(1):
        if max(folders_in(top), folders_in(split(folder)[0])) >= MANY_FOLDERS:
            return count
    return 0


def _examine(sample: _Sample, task: CountLosses, contents: StoredContents) -> tuple[int, int]:
    """Estimates how many were packed into archives, and how many scrambled."""
    changes: list[tuple[bytes, Difference]] = []
    looked_at = size = 0
    for loss in sample.shuffled():
        if size > _BYTES_TO_READ and len(changes) >= _FEWEST_TO_READ:
            break
        looked_at += 1
        prefix, name = prefix_of(loss.folder), loss.successor or b""
        if change := contents.difference(task.old, prefix + loss.name, task.new, prefix + name):
            changes.append((name if name != loss.name else b"", change))
            size += change.old[1] + change.new[1]
    data = contents.read([chunk[0] for _, change in changes for chunk in (change.old, change.new)])
    packed = scrambled = 0
    for (name, change), old, new in zip(changes, data, data, strict=False):
        packed += (is_archive := is_packed(name, new))
        scrambled += not is_archive and is_scrambled(old, new, change.growth, change.is_beginning)
    scale = sample.offered / max(looked_at, 1)
    return round(packed * scale), round(scrambled * scale)

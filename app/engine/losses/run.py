"""Deleted files are counted. Of the rewritten ones, a sample is looked into."""

import random

from app.borg.tasks import CountLosses
from app.catalog.losses import Loss, losses
from app.catalog.reader import read
from app.engine.link import Link
from app.engine.losses.contents import Contents
from app.engine.losses.excuses import Excuses
from app.events import Phase, Progress
from app.model.mass_change import Losses
from app.model.paths import prefix_of
from app.rules.mass_change import fewest_that_matter, is_noise, shrank

_LARGEST_SAMPLE = 1000
_BYTES_TO_READ = 64 << 20
_FEWEST_TO_READ = 30
_FILES_BETWEEN_CHECKS = 5000


class _Sample:
    """Each of any number of files has the same chance to be in it."""

    def __init__(self) -> None:
        self._random = random.Random(0)
        self._kept: list[Loss] = []
        self.of = 0

    def offer(self, loss: Loss) -> None:
        self.of += 1
        if len(self._kept) < _LARGEST_SAMPLE:
            self._kept.append(loss)
        elif (place := self._random.randrange(self.of)) < _LARGEST_SAMPLE:
            self._kept[place] = loss

    def shuffled(self) -> list[Loss]:
        return self._random.sample(self._kept, len(self._kept))


def count_losses(task: CountLosses, link: Link) -> Losses:
    link.send(Progress(Phase.FINISHING))
    in_place, renamed, gone = _Sample(), _Sample(), 0
    with (
        read(task.repo.folders.catalog(task.repo.id), task.plan_id) as catalog,
        Contents(task.repo, catalog, link) as contents,
    ):
        excuses = Excuses(task, catalog, contents)
        for number, loss in enumerate(losses(catalog, task.old, task.new)):
            if number % _FILES_BETWEEN_CHECKS == 0:
                link.check()
            if excuses.hold_for(loss):
                continue
            gone += loss.successor != loss.name
            if loss.successor:
                (in_place if loss.successor == loss.name else renamed).offer(loss)
        if gone + in_place.of < fewest_that_matter(task.old.files):
            return Losses(gone)
        under_new_names = _scrambled(renamed, task, contents)
        return Losses(
            gone - under_new_names, under_new_names + _scrambled(in_place, task, contents)
        )


def _scrambled(sample: _Sample, task: CountLosses, contents: Contents) -> int:
    """A chunk that was stored smaller compresses. One that was not may just not have been tried."""
    suspects: list[tuple[bytes | None, bytes]] = []
    looked_at = size = 0
    for loss in sample.shuffled():
        if size > _BYTES_TO_READ and len(suspects) >= _FEWEST_TO_READ:
            break
        looked_at += 1
        prefix = prefix_of(loss.folder)
        old = contents.first_chunk(task.old, prefix + loss.name)
        new = contents.first_chunk(task.new, prefix + (loss.successor or b""))
        if old and new and not shrank(*new[1:]):
            in_doubt = not shrank(*old[1:])
            suspects.append((old[0] if in_doubt else None, new[0]))
            size += new[2] + old[2] * in_doubt
    now = contents.read([new for _, new in suspects])
    noisy = [old for (old, _), data in zip(suspects, now, strict=True) if is_noise(data)]
    noisy_before = sum(map(is_noise, contents.read([old for old in noisy if old])))
    return round((len(noisy) - noisy_before) * sample.of / looked_at) if looked_at else 0

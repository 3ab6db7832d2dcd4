"""Samples a plan's data at evenly spaced offsets, and weights each sample for its duplicates."""

import random
import stat
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from app.desktop.markers import peek
from app.domain.paths import prefix_of
from app.engine.repository.primitives import ONE_CHUNK_UP_TO
from app.engine.runtime.parent import ParentConnection
from app.engine.source.walk import Walk
from app.jobs.tasks import SourceScope

_MOST_SPOTS = 1000
_FILES_TO_COMPARE, _BYTES_TO_COMPARE = 12, 4096


class _Spot(NamedTuple):
    path: bytes
    size: int
    offset: int


class Sample:
    def __init__(self, scope: SourceScope, parent: ParentConnection):
        self._scope, self._parent = scope, parent
        self._random = random.Random(0)
        self.entries = self.files = self.size = self.size_of_large_files = 0
        began = time.process_time()
        self._spots = self._choose_spots()
        self.seconds_to_walk = time.process_time() - began
        self._find_files_of_their_sizes()

    def blocks(self) -> Iterator[tuple[bytes, float]]:
        """Yields the samples in random order, each with the share left after deduplication."""
        for spot in self._random.sample(self._spots, len(self._spots)):
            self._parent.raise_if_stopped()
            if data := peek(spot.path, ONE_CHUNK_UP_TO, spot.offset):
                yield data, 1 / self._copies(spot, data) if data.strip(b"\0") else 0.0

    def _regular_files(self) -> Iterator[tuple[bytes, int]]:
        linked = set()
        self.entries = 0
        for folder in Walk(self._scope):
            self._parent.raise_if_stopped()
            self.entries += len(folder.names)
            prefix = prefix_of(folder.path)
            for name, status in folder.files:
                if status.st_nlink > 1:
                    if (inode := (status.st_dev, status.st_ino)) in linked:
                        continue
                    linked.add(inode)
                if stat.S_ISREG(status.st_mode):
                    yield prefix + name, status.st_size

    def _choose_spots(self) -> list[_Spot]:
        """One spot every `step` bytes. The total is not known in advance, so the step doubles."""
        spots: list[_Spot] = []
        step = 1024
        for path, size in self._regular_files():
            while (offset := len(spots) * step - self.size) < size:
                spots.append(_Spot(path, size, offset - offset % ONE_CHUNK_UP_TO))
                if len(spots) == _MOST_SPOTS:
                    spots, step = spots[::2], step * 2
            self.files += 1
            self.size += size
            self.size_of_large_files += size if size > ONE_CHUNK_UP_TO else 0
        return spots

    def _find_files_of_their_sizes(self) -> None:
        sizes = {spot.size for spot in self._spots}
        self._counts = counts = Counter[int]()
        self._examples: dict[int, list[bytes]] = defaultdict(list)
        for path, size in self._regular_files():
            if size in sizes:
                counts[size] += 1
                if counts[size] <= _FILES_TO_COMPARE:
                    self._examples[size].append(path)
                elif (slot := self._random.randrange(counts[size])) < _FILES_TO_COMPARE:
                    self._examples[size][slot] = path

    def _copies(self, spot: _Spot, data: bytes) -> float:
        others = [path for path in self._examples[spot.size] if path != spot.path]
        start = max(0, (len(data) - _BYTES_TO_COMPARE) // 2)
        middle = data[start : start + _BYTES_TO_COMPARE]
        same = sum(peek(path, len(middle), spot.offset + start) == middle for path in others)
        return 1 + (self._counts[spot.size] - 1) * same / len(others) if others else 1

"""Tells moves from deletions, given the paths that went and those that came meanwhile.

Each new path accounts for one old path at most, so a deleted duplicate stays deleted. In doubt a
path counts as deleted.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from app.domain.paths import parents, prefix_of, rebased, split

# Where desktops, servers and programs such as digiKam and Syncthing put what is deleted.
_TRASH = re.compile(
    rb"/(\.local/share/trash|trash/files|\.trash(es|-\d+)?|\.dtrash|\.trashed-[^/]*|\.stversions"
    rb"|\$recycle\.bin|[#@.]recycle)(/|\Z)",
    re.IGNORECASE,
)


class Sighting(NamedTuple):
    path: bytes
    is_folder: bool
    key: Hashable | None
    """What a move preserves. None for folders and empty files, which are all alike."""
    files: int = 1
    """How many of its folder's files it stands for."""


class Moves:
    """Holds only the moves that do not follow from their folder's."""

    def __init__(self, targets: Mapping[bytes, bytes | None]):
        """`targets` has every path that went, with None for those that were deleted."""
        self._targets: dict[bytes, bytes | None] = {}
        self._target_of_folder = lru_cache(16)(self._follow_parents)
        for path, target in targets.items():
            folder, name = split(path)
            above = targets.get(folder)
            if target != (above and prefix_of(above) + name):
                self._targets[path] = target

    def target_of(self, path: bytes) -> bytes | None:
        """Only for a path that went."""
        if path in self._targets or not self._targets:
            return self._targets.get(path)
        folder, name = split(path)
        target = self._target_of_folder(folder)
        return target and prefix_of(target) + name

    def _follow_parents(self, path: bytes) -> bytes | None:
        folder = next((one for one in (path, *parents(path)) if one in self._targets), None)
        target = folder and self._targets[folder]
        return rebased(path, folder, target) if folder and target else None


NO_MOVES = Moves({})


def find_moves(
    gone: Iterable[Sighting],
    new: Iterable[Sighting],
    confirms: Callable[[bytes, bytes], bool] = lambda old, new: True,
) -> Moves:
    """`confirms` is asked about two files with the same key."""
    pairing = _Pairing(gone, (one for one in new if not _TRASH.search(one.path)), confirms)
    # Files without a duplicate go first: they show which of the duplicates went along.
    for with_duplicates in (False, True):
        if pairing.pair_files(with_duplicates):
            pairing.follow_folders()
    return Moves(pairing.targets)


class _Pairing:
    def __init__(
        self,
        gone: Iterable[Sighting],
        new: Iterable[Sighting],
        confirms: Callable[[bytes, bytes], bool],
    ):
        self._gone = {one.path: one for one in sorted(gone, key=lambda one: one.path)}
        self._unclaimed = {one.path: one for one in sorted(new, key=lambda one: one.path)}
        self._confirms = confirms
        self._votes: Counter[tuple[bytes, bytes]] = Counter()
        """How many files went from one folder straight to another."""
        self._undecided: set[bytes] = set()
        """Duplicates, which count neither for nor against their folder's move."""
        self.targets: dict[bytes, bytes | None] = dict.fromkeys(self._gone)

    def pair_files(self, with_duplicates: bool) -> bool:
        """Returns whether it found any."""
        before = len(self._unclaimed)
        self._undecided.clear()
        arrivals = _by_key(self._unclaimed.values())
        for key, olds in _by_key(self._unpaired()).items():
            news = arrivals.get(key, [])
            if news and not with_duplicates and len(olds) + len(news) > 2:
                self._undecided.update(olds)
            elif news:
                for old, new in _likeliest_pairs(olds, news):
                    if self._confirms(old, new):
                        self._pair(old, new)
                        self._votes[split(old)[0], split(new)[0]] += self._gone[old].files
        return len(self._unclaimed) < before

    def follow_folders(self) -> None:
        """A folder moved if most of its files did. With it went what is there under the same name,
        even if that is empty or was edited."""
        moved = dict(self._moved_folders())
        for one in self._unpaired():  # A folder comes before its contents.
            folder, name = split(one.path)
            above = self.targets.get(folder)
            target = moved.get(one.path) or (above and prefix_of(above) + name)
            found = self._unclaimed.get(target) if target else None
            if found and found.is_folder == one.is_folder:
                self._pair(one.path, found.path)

    def _moved_folders(self) -> Iterator[tuple[bytes, bytes]]:
        files: Counter[bytes] = Counter()
        direct: Counter[bytes] = Counter()
        for one in self._gone.values():
            if one.key is not None and one.path not in self._undecided:
                direct[split(one.path)[0]] += one.files
        for folder, count in direct.items():
            files.update(dict.fromkeys((folder, *parents(folder)), count))
        votes: Counter[tuple[bytes, bytes]] = Counter()
        for (old, new), count in self._votes.items():
            for pair in zip((old, *parents(old)), (new, *parents(new)), strict=False):
                votes[pair] += count
                if split(pair[0])[1] != split(pair[1])[1]:
                    break
        return (pair for pair, count in votes.items() if 2 * count > files[pair[0]])

    def _unpaired(self) -> list[Sighting]:
        return [one for one in self._gone.values() if self.targets[one.path] is None]

    def _pair(self, old: bytes, new: bytes) -> None:
        self.targets[old] = new
        del self._unclaimed[new]


def _by_key(sightings: Iterable[Sighting]) -> dict[Hashable, list[bytes]]:
    paths = defaultdict(list)
    for one in sightings:
        if one.key is not None:
            paths[one.key].append(one.path)
    return paths


def _likeliest_pairs(olds: list[bytes], news: list[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Those that kept their name, then those that kept their folder, then any."""
    if len(olds) > 1 or len(news) > 1:
        for kept in (1, 0):
            waiting = defaultdict(list)
            for new in reversed(news):
                waiting[split(new)[kept]].append(new)
            left = []
            for old in olds:
                if alike := waiting.get(split(old)[kept]):
                    yield old, alike.pop()
                else:
                    left.append(old)
            olds, news = left, sorted(new for alike in waiting.values() for new in alike)
    yield from zip(olds, news, strict=False)

"""What backups take at a destination, and which of them to remove when the next one lacks room.

Backups share their data, so removing several frees more than the sum of what each alone holds.
"""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import accumulate

from app.domain.backup import Backup, Usage
from app.domain.destination import Destination
from app.domain.errors import Reason
from app.domain.location import Space
from app.domain.retention import Keep, Verdict
from app.domain.values import frozen

ROOM_FOR_A_COMMIT = 2_000_000
"""Also the least that a backup is said to lack when it finds its destination full."""

Spans = tuple[tuple[int, int], ...]
"""Backups by their places in `Holdings.names`: from each first place up to, but not, the second."""


@frozen
class Holdings:
    """Which backups hold which stored bytes. What the newest shares with any other is left out,
    and so is what other plans and programs hold too: removing backups never frees that."""

    names: tuple[str, ...]
    newest: str
    groups: tuple[tuple[Spans, int], ...]
    """The bytes that exactly these backups hold."""
    total: int
    """Of all archives in the repository."""
    others: int = 0
    """Held by other archives, and not by the newest backup."""
    unused: int = 0
    """Left by removed backups, until the next compaction."""
    is_append_only: bool = False
    space: Space | None = None
    """As a cloud told it."""

    @property
    def older(self) -> int:
        return self._only_in(set(self.names) - {self.newest})

    def frees(self, names: Collection[str]) -> int:
        return 0 if self.is_append_only else self._only_in(names)

    def alone(self, present: Collection[str]) -> dict[str, int]:
        """What each backup alone holds, now that only those `present` are left."""
        before = self._counted(set(present))
        sizes = {name: 0 for name in self.names if name in present}
        names = list(sizes)
        for spans, size in self.groups:
            holders = [(before[start], before[end]) for start, end in spans]
            if sum(end - start for start, end in holders) == 1:
                sizes[names[next(start for start, end in holders if end > start)]] += size
        return sizes

    def fewest_for(self, wanted: int, oldest_first: Sequence[str]) -> list[str] | None:
        """The oldest backups that free that much, less any that it can do without."""
        counts = range(len(oldest_first) + 1)
        count = bisect_left(counts, wanted, key=lambda n: self.frees(oldest_first[:n]))
        if count > len(oldest_first):
            return None
        going = list(oldest_first[:count])
        freed = self._groups_only_in(going)
        for name in going[:-1]:
            place = self.names.index(name)
            rest = [g for g in freed if not any(start <= place < end for start, end in g[0])]
            if sum(size for _, size in rest) >= wanted:
                going.remove(name)
                freed = rest
        return going

    def without(self, part: "Holdings") -> "Holdings":
        """`part` must have been measured with the same backups."""
        less = dict(part.groups)
        return replace(self, groups=tuple((s, size - less.get(s, 0)) for s, size in self.groups))

    def _only_in(self, names: Collection[str]) -> int:
        return sum(size for _, size in self._groups_only_in(names))

    def _groups_only_in(self, names: Collection[str]) -> list[tuple[Spans, int]]:
        staying = self._counted(set(self.names).difference(names))
        return [
            g for g in self.groups if all(staying[start] == staying[end] for start, end in g[0])
        ]

    def _counted(self, names: set[str]) -> list[int]:
        """For each place, how many of these backups come before it."""
        return [0, *accumulate(int(name in names) for name in self.names)]


@frozen
class Measurement:
    holdings: Holdings
    time: datetime
    stamp: str | None
    """The catalog's, which tells whether the repository has changed since."""


@frozen
class Need:
    """The room that the next backup takes."""

    size: int
    at_most: int
    """Without compression and deduplication."""
    spare: int
    """What must be free besides, for Borg to commit and for the reserve."""
    is_exact: bool
    """The changes are read only if they may not fit. Otherwise `size` is `at_most`."""
    largest: Usage | None = None
    """A new or changed file that makes up much of it."""
    reused: Holdings | None = None
    """What it finds stored in older backups, and would have to store again without them."""
    doubt: Keep | None = None
    """What it would find wrong with the sources: a mass change, or that one is missing."""


def lacking(wanted: int, free: int | None, refused: int | None, freed_since: int) -> int:
    """How much more room it takes. `refused` is what the last backup lacked, if it did and the
    free space cannot be trusted, as under a quota."""
    if free is not None and wanted > free:
        return wanted - free
    if refused is None:
        return 0
    return max((min(refused, wanted) if refused > ROOM_FOR_A_COMMIT else wanted) - freed_since, 0)


@frozen
class Parts:
    """What fills a destination, in bytes. The last two are None where it does not tell."""

    newest: int
    older: int
    other_backups: int
    other_files: int | None
    free: int | None


@frozen
class StorageReport:
    """One plan's backups at one destination."""

    destination: Destination
    verdicts: tuple[Verdict, ...]
    """Oldest first."""
    guarded: frozenset[str]
    """The backups that are never removed to make room."""
    hold: Reason | None = None
    """Why none may be removed to make room just now."""
    is_present: bool = True
    space: Space | None = None
    """Its total is 0 where only the free space is known."""
    measurement: Measurement | None = None
    is_current: bool = False
    """Whether it was measured with these very backups."""
    parity: float = 0.0
    """The share that parity adds to everything stored."""
    was_full: bool = False
    """Whether the last backup found it so."""
    stored: int | None = None
    """What all backups there took after the last one."""
    need: Need | None = None
    lacking: int = 0

    @property
    def removable(self) -> list[str]:
        names = (verdict.backup.name for verdict in self.verdicts)
        return [] if self.hold or self.doubt else [n for n in names if n not in self.guarded]

    @property
    def wanted(self) -> int:
        """The free space that the next backup takes to succeed."""
        return self.with_parity(self.need.size) + self.need.spare if self.need else 0

    @property
    def is_lack_told(self) -> bool:
        """Otherwise, as under a quota, `lacking` is only the most that may be lacking."""
        return self.space is not None and self.space.free < self.wanted

    @property
    def is_lack_certain(self) -> bool:
        """A server does not tell what is free now, so less may be lacking, or none."""
        return self.is_lack_told and bool(self.space and self.space.total)

    @property
    def _holdings(self) -> Holdings | None:
        """Where room is lacking, nothing is gained by freeing what the next backup stores again."""
        if not (self.measurement and self.is_current):
            return None
        holdings, reused = self.measurement.holdings, self.need and self.need.reused
        if not (self.lacking and reused):
            return holdings
        return holdings.without(reused) if reused.names == holdings.names else None

    @property
    def doubt(self) -> Keep | None:
        """Why every backup is held, though the one that would say so does not fit."""
        return self.need.doubt if self.need and self.lacking else None

    def is_enough(self, names: Collection[str]) -> bool:
        """Whether room is lacking, and removing these makes it."""
        return 0 < self.lacking <= (self.frees(names) or 0)

    def with_parity(self, size: int) -> int:
        return round(size * (1 + self.parity))

    def alone(self) -> dict[str, int]:
        present = {verdict.backup.name for verdict in self.verdicts}
        sizes = self.measurement.holdings.alone(present) if self.measurement else {}
        return {name: self.with_parity(size) for name, size in sizes.items()}

    def frees(self, names: Collection[str]) -> int | None:
        """Where room is lacking, everything is compacted, which also frees what is unused."""
        if not (holdings := self._holdings):
            return None
        return self.with_parity(holdings.frees(names) + (holdings.unused if self.lacking else 0))

    def to_remove(self, among: Collection[str] | None = None) -> list[str] | None:
        """The backups whose removal makes the room that is lacking. None if none do."""
        if not self.lacking:
            return []
        if self.hold or not (holdings := self._holdings):
            return None
        names = [name for name in self.removable if among is None or name in among]
        return holdings.fewest_for(round(self.lacking / (1 + self.parity)) - holdings.unused, names)

    def oldest_without(self, names: Collection[str]) -> Backup | None:
        """How far back the backups reach once those are gone."""
        staying = (each.backup for each in self.verdicts if each.backup.name not in names)
        return min(staying, key=lambda backup: backup.time, default=None)

    def parts(self) -> Parts | None:
        if self.measurement is None:
            return None
        held = self.measurement.holdings
        # Until it is measured again, allow for the backups that came and went.
        backups, measured, older = (
            [each.backup for each in self.verdicts],
            set(held.names),
            held.older,
        )
        gone = held.frees(measured - {backup.name for backup in backups} - {held.newest})
        came = sum(backup.added or 0 for backup in backups if backup.name not in measured)
        newest = held.total - older - held.others + came
        sizes = newest, older - gone + held.unused, held.others
        newest, older, others = map(self.with_parity, sizes)
        if self.space is None:
            return Parts(newest, older, others, None, None)
        rest = max(self.space.total - self.space.free - newest - older - others, 0)
        return Parts(newest, older, others, rest if self.space.total else None, self.space.free)

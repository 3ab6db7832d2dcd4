"""Finds the harmed files in an archive's item stream.

Archives share most chunks of their item streams, so the result for each chunk is cached. Items can
span chunks, so a *step* starts at an item, and includes the chunks that its last item reaches into.
"""

import functools
import stat
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from app.domain.damage import Harm
from app.engine.repository.archives import item_unpacker, unpack_items
from app.engine.repository.damaged import DamagedRepository
from app.engine.repository.primitives import new_id_table


class HarmedFile(NamedTuple):
    path: bytes
    harm: Harm
    has_other_names: bool = False


class _Step(NamedTuple):
    harmed_files: tuple[HarmedFile, ...]
    reaches_into: tuple[bytes, ...] = ()
    offset: int = 0
    """Where the next item starts, in the last of those chunks."""


class ItemStreams:
    def __init__(self, damaged: DamagedRepository, tick: Callable[[], None]):
        self._damaged, self._tick = damaged, tick
        self._read = functools.lru_cache(2)(damaged.read)
        self._steps: dict[tuple[bytes, int], _Step] = {}
        # Attic put a meaningless "acl" in every item.
        self._allowed = {key.encode() for key in damaged.repository.manifest.item_keys} | {b"acl"}
        self.needed = new_id_table()
        """The chunks that the archives refer to, in a fraction of the memory of a set."""

    def need(self, ids: Sequence[bytes]) -> None:
        for chunk_id in ids:
            self.needed[chunk_id] = 0, 0

    def harmed_files(self, ids: Sequence[bytes]) -> Iterator[HarmedFile]:
        """Raises one of ARCHIVE_DAMAGE where the item stream is damaged."""
        masters: dict[bytes, Harm] = {}
        for harmed in self._stepping(tuple(ids)):
            if harmed.has_other_names:
                masters[harmed.path] = harmed.harm
            yield harmed
        if masters:
            yield from self._other_names(ids, masters)

    def _stepping(self, ids: tuple[bytes, ...]) -> Iterator[HarmedFile]:
        at = offset = 0
        while at < len(ids):
            self._tick()
            step = self._steps.get((ids[at], offset))
            if not step or step.reaches_into != ids[at + 1 : at + 1 + len(step.reaches_into)]:
                step = self._steps[ids[at], offset] = self._take_step(ids, at, offset)
            yield from step.harmed_files
            at, offset = at + (len(step.reaches_into) or 1), step.offset

    def _take_step(self, ids: tuple[bytes, ...], at: int, offset: int) -> _Step:
        unpacker, data = item_unpacker(), self._read(ids[at])[offset:]
        unpacker.feed(data)
        harmed_files: list[HarmedFile] = []
        fed, end = len(data), 0
        for item in unpacker:
            self._judge(item, harmed_files)
            end = unpacker.tell()
        if end == fed:
            return _Step(tuple(harmed_files))
        for following in range(at + 1, len(ids)):
            unpacker.feed(data := self._read(ids[following]))
            for item in unpacker:
                self._judge(item, harmed_files)
                return _Step(
                    tuple(harmed_files), ids[at + 1 : following + 1], unpacker.tell() - fed
                )
            fed += len(data)
        raise ValueError("the list ends within an item")

    def _judge(self, item: dict[bytes, Any], harmed_files: list[HarmedFile]) -> None:
        if not (item.keys() <= self._allowed and b"path" in item and b"mtime" in item):
            raise ValueError(f"keys {sorted(item)}")
        harm = Harm.ZEROED if b"chunks_healthy" in item else None
        present, bad, needed = self._damaged.present, self._damaged.bad, self.needed
        for chunk in item.get(b"chunks", ()):
            needed[chunk[0]] = 0, 0
            if chunk[0] in bad or chunk[0] not in present:
                bad.add(chunk[0])
                harm = Harm.DAMAGED
        if harm and b"part" not in item:
            harmed_files.append(
                HarmedFile(b"/" + item[b"path"], harm, item.get(b"hardlink_master", True))
            )

    def _other_names(
        self, ids: Sequence[bytes], masters: dict[bytes, Harm]
    ) -> Iterator[HarmedFile]:
        for item in unpack_items(map(self._read, ids)):
            self._tick()
            is_hard_link = b"source" in item and stat.S_ISREG(item[b"mode"])
            if is_hard_link and (harm := masters.get(b"/" + item[b"source"])):
                yield HarmedFile(b"/" + item[b"path"], harm)

"""Finds the harmed files in archives' item streams, and notes which chunks are needed."""

import stat
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from app.catalog.items import Item
from app.domain.damage import Harm
from app.engine.repository.damaged import DamagedRepository
from app.engine.repository.item_streams import ItemStreams
from app.engine.repository.primitives import new_id_table


class HarmedFile(NamedTuple):
    path: bytes
    harm: Harm
    has_other_names: bool = False


class HarmFinder:
    def __init__(self, damaged: DamagedRepository, tick: Callable[[], None]):
        self._damaged, self._progress = damaged, lambda _: tick()
        self._harmed = ItemStreams(damaged.repository, self._harmed_among)
        self._links = ItemStreams(damaged.repository, _hard_links_among)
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
        for harmed in chain.from_iterable(self._harmed.summaries(ids, self._progress)):
            if harmed.has_other_names:
                masters[harmed.path] = harmed.harm
            yield harmed
        if masters:
            for path, master in chain.from_iterable(self._links.summaries(ids, self._progress)):
                if harm := masters.get(master):
                    yield HarmedFile(path, harm)

    def _harmed_among(self, found: list[Item]) -> tuple[HarmedFile, ...]:
        return tuple(
            HarmedFile(b"/" + item[b"path"], harm, item.get(b"hardlink_master", True))
            for item in found
            if (harm := self._judge(item)) and b"part" not in item
        )

    def _judge(self, item: Item) -> Harm | None:
        if not (item.keys() <= self._allowed and b"path" in item and b"mtime" in item):
            raise ValueError(f"keys {sorted(item)}")
        harm = Harm.ZEROED if b"chunks_healthy" in item else None
        present, bad, needed = self._damaged.present, self._damaged.bad, self.needed
        for chunk in item.get(b"chunks", ()):
            needed[chunk[0]] = 0, 0
            if chunk[0] in bad or chunk[0] not in present:
                bad.add(chunk[0])
                harm = Harm.DAMAGED
        return harm


def _hard_links_among(found: list[Item]) -> tuple[tuple[bytes, bytes], ...]:
    """The path of each, and of its master."""
    return tuple(
        (b"/" + item[b"path"], b"/" + item[b"source"])
        for item in found
        if b"source" in item and stat.S_ISREG(item[b"mode"])
    )

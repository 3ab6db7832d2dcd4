"""Finds the harmed files in an archive's list of items.

Archives share most of their lists' chunks, so each is read once. Items run across the chunks'
ends, so a step starts where an item does, and takes in what its last item needs.
"""

import functools
import stat
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import msgpack
from borg.hashindex import NSIndex

from app.domain.damage import Harm
from app.engine.check.decoding import UnreadableError
from app.engine.check.store import Store

_MALFORMED = (
    ValueError,
    TypeError,
    KeyError,
    AttributeError,
    AssertionError,
    msgpack.UnpackException,
)


class HarmedFile(NamedTuple):
    path: bytes
    harm: Harm
    has_other_names: bool = False


class _Step(NamedTuple):
    hits: tuple[HarmedFile, ...]
    reaches_into: tuple[bytes, ...] = ()
    offset: int = 0
    """Where the next item starts, in the last of those chunks."""


def _unpacker() -> Any:
    return msgpack.Unpacker(raw=True, use_list=False, strict_map_key=False, max_buffer_size=0)


class ItemStreams:
    def __init__(self, store: Store, tick: Callable[[], None]):
        self._store, self._tick = store, tick
        self._read = functools.lru_cache(2)(store.read)
        self._steps: dict[tuple[bytes, int], _Step] = {}
        # Attic put a meaningless "acl" in every item.
        self._allowed = {key.encode() for key in store.manifest.item_keys} | {b"acl"}
        self.needed = NSIndex()
        """The chunks that the archives name, in a fraction of the memory of a set."""

    def need(self, ids: Sequence[bytes]) -> None:
        for chunk_id in ids:
            self.needed[chunk_id] = 0, 0

    def hits(self, ids: Sequence[bytes]) -> Iterator[HarmedFile]:
        """Raises UnreadableError where the list is damaged."""
        masters: dict[bytes, Harm] = {}
        try:
            for hit in self._stepping(tuple(ids)):
                if hit.has_other_names:
                    masters[hit.path] = hit.harm
                yield hit
            if masters:
                yield from self._other_names(ids, masters)
        except _MALFORMED as error:
            raise UnreadableError(f"malformed item: {error!r}") from None

    def _stepping(self, ids: tuple[bytes, ...]) -> Iterator[HarmedFile]:
        at = offset = 0
        while at < len(ids):
            self._tick()
            step = self._steps.get((ids[at], offset))
            if not step or step.reaches_into != ids[at + 1 : at + 1 + len(step.reaches_into)]:
                step = self._steps[ids[at], offset] = self._take_step(ids, at, offset)
            yield from step.hits
            at, offset = at + (len(step.reaches_into) or 1), step.offset

    def _take_step(self, ids: tuple[bytes, ...], at: int, offset: int) -> _Step:
        unpacker, data = _unpacker(), self._read(ids[at])[offset:]
        unpacker.feed(data)
        hits: list[HarmedFile] = []
        fed, end = len(data), 0
        for item in unpacker:
            self._judge(item, hits)
            end = unpacker.tell()
        if end == fed:
            return _Step(tuple(hits))
        for following in range(at + 1, len(ids)):
            unpacker.feed(data := self._read(ids[following]))
            for item in unpacker:
                self._judge(item, hits)
                return _Step(tuple(hits), ids[at + 1 : following + 1], unpacker.tell() - fed)
            fed += len(data)
        raise ValueError("the list ends within an item")

    def _judge(self, item: dict[bytes, Any], hits: list[HarmedFile]) -> None:
        if not (item.keys() <= self._allowed and b"path" in item and b"mtime" in item):
            raise ValueError(f"keys {sorted(item)}")
        harm = Harm.ZEROED if b"chunks_healthy" in item else None
        present, bad, needed = self._store.present, self._store.bad, self.needed
        for chunk in item.get(b"chunks", ()):
            needed[chunk[0]] = 0, 0
            if chunk[0] in bad or chunk[0] not in present:
                bad.add(chunk[0])
                harm = Harm.DAMAGED
        if harm and b"part" not in item:
            hits.append(HarmedFile(b"/" + item[b"path"], harm, item.get(b"hardlink_master", True)))

    def _other_names(
        self, ids: Sequence[bytes], masters: dict[bytes, Harm]
    ) -> Iterator[HarmedFile]:
        unpacker = _unpacker()
        for chunk_id in ids:
            self._tick()
            unpacker.feed(self._read(chunk_id))
            for item in unpacker:
                is_hard_link = b"source" in item and stat.S_ISREG(item[b"mode"])
                if is_hard_link and (harm := masters.get(b"/" + item[b"source"])):
                    yield HarmedFile(b"/" + item[b"path"], harm)

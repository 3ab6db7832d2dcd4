"""Goes through the items of many archives, and reads only once what they have in common.

Archives share most chunks of their item streams. Each *stretch* of items is summarised once, and
the summary serves every archive that has it. A stretch holds the items that start in one chunk.
Borg cuts a stream anywhere, so the last of them may reach into further chunks.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from app.catalog.items import Item
from app.engine.repository.archives import item_unpacker
from app.engine.repository.base import Repository
from app.engine.repository.chunks import UnreadableError
from app.engine.repository.read_ahead import ReadAhead

T = TypeVar("T")
Progress = Callable[[float], None]
"""Gets the share of an archive that is done, and may raise to stop."""


class UnfinishedItemError(ValueError):
    """The stream ends within an item."""


class Place(NamedTuple):
    chunk: int
    """Its number in the stream."""
    offset: int


class Kept(NamedTuple):
    chunk_ids: Sequence[bytes]


class _Stretch(NamedTuple, Generic[T]):
    summary: T
    reaches_into: tuple[bytes, ...]
    offset: int
    """Where the next stretch starts, in the last of those chunks."""


class ItemStreams(Generic[T]):
    def __init__(self, repository: Repository, summarise: Callable[[list[Item]], T]):
        self._summarise = summarise
        self._ahead = ReadAhead(repository)
        self._read = functools.lru_cache(2)(self._ahead.read)
        self._stretches: dict[tuple[bytes, int], _Stretch[T]] = {}
        self._seen: set[bytes] = set()

    def summaries(self, chunk_ids: Sequence[bytes], progress: Progress) -> Iterator[T]:
        """In the stream's order. Raises one of ARCHIVE_DAMAGE after the last readable item."""
        return (summary for summary, _, _ in self._walk(tuple(chunk_ids), progress))

    def forget(self, is_unwanted: Callable[[T], bool]) -> None:
        """Those stretches are read again if they come again."""
        self._stretches = {
            start: each for start, each in self._stretches.items() if not is_unwanted(each.summary)
        }
        self._seen = {chunk_id for chunk_id, _ in self._stretches}

    def rewritten(
        self,
        chunk_ids: Sequence[bytes],
        is_affected: Callable[[T], bool],
        rewrite: Callable[[list[Item]], bytes],
        progress: Progress,
    ) -> Iterator[Kept | bytes | memoryview]:
        """The stream with some stretches replaced. Only the chunks that those touch are new."""
        ids = tuple(chunk_ids)
        spans = [
            (Place(*start), Place(*end))
            for summary, start, end in self._walk(ids, progress)
            if is_affected(summary)
        ]
        self._ahead.expect(
            each for start, end in spans for each in ids[start.chunk : end.chunk + bool(end.offset)]
        )
        copied = Place(0, 0)
        for start, end in spans:
            progress(start.chunk / len(ids))
            yield from self._between(ids, copied, start)
            found: list[Item] = []
            self._unpack(ids, *start, found)
            yield rewrite(found)
            copied = end
        yield from self._between(ids, copied, Place(len(ids), 0))

    def _between(
        self, ids: tuple[bytes, ...], start: Place, end: Place
    ) -> Iterator[Kept | bytes | memoryview]:
        at, offset = start
        if at < end.chunk and offset:
            yield self._read(ids[at])[offset:]
            at, offset = at + 1, 0
        yield Kept(ids[at : end.chunk])
        if offset < end.offset:
            yield self._read(ids[end.chunk])[offset : end.offset]

    def _walk(
        self, ids: tuple[bytes, ...], progress: Progress
    ) -> Iterator[tuple[T, tuple[int, int], tuple[int, int]]]:
        """Yields each stretch's summary, and the places where it starts and ends."""
        progress(0)
        self._ahead.expect(self._probably_unknown(ids))
        at = offset = 0
        while at < len(ids):
            stretch = self._stretches.get((ids[at], offset))
            if not stretch or (
                (further := stretch.reaches_into) and further != ids[at + 1 : at + 1 + len(further)]
            ):
                progress(at / len(ids))
                found: list[Item] = []
                try:
                    further, end = self._unpack(ids, at, offset, found)
                except (UnreadableError, UnfinishedItemError):
                    yield self._summarise(found), (at, offset), (len(ids), 0)
                    raise
                stretch = _Stretch(self._summarise(found), further, end)
                self._stretches[ids[at], offset] = stretch
                self._seen.update(further, [ids[at]])
            start = at, offset
            at, offset = at + (len(further) or 1), stretch.offset
            yield stretch.summary, start, (at, offset)

    def _probably_unknown(self, ids: tuple[bytes, ...]) -> list[bytes]:
        """The new chunks, and those of their neighbours with which they may share an item."""
        new = {at for at, chunk_id in enumerate(ids) if chunk_id not in self._seen}
        for at in {at + side for at in new for side in (-1, 1)} - new - {-1, len(ids)}:
            stretch = self._stretches.get((ids[at], 0))
            if not stretch or stretch.reaches_into:
                new.add(at)
        return [ids[at] for at in sorted(new)]

    def _unpack(
        self, ids: tuple[bytes, ...], at: int, offset: int, found: list[Item]
    ) -> tuple[tuple[bytes, ...], int]:
        """Adds a stretch's items to `found`. Returns its `reaches_into` and `offset`."""
        unpacker, data = item_unpacker(), self._read(ids[at])[offset:]
        unpacker.feed(data)
        fed, end = len(data), 0
        for item in unpacker:
            found.append(item)
            end = unpacker.tell()
        if end == fed:
            return (), 0
        for following in range(at + 1, len(ids)):
            unpacker.feed(data := self._read(ids[following]))
            for item in unpacker:
                found.append(item)
                return ids[at + 1 : following + 1], unpacker.tell() - fed
            fed += len(data)
        raise UnfinishedItemError("the list ends within an item")

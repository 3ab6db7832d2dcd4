"""Removes archives, and reads only as much of their item streams as it has to.

A piece's id is a keyed hash of its items, so the same piece holds the same references wherever it
is. One that a new archive has repeated is not read: its references pass from the old to the new.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from borg.archive import Statistics
from borg.hashindex import ChunkIndex
from borg.helpers import IntegrityError, Manifest

from app.catalog.items import Item
from app.engine.repository.archives import MALFORMED
from app.engine.repository.base import Repository
from app.engine.repository.chunks import ids_in
from app.engine.repository.item_streams import ItemStreams


class Removal:
    def __init__(self, repository: Repository, names: Sequence[str], tick: Callable[[], None]):
        """Only reads, so that a failure leaves the repository and the cache as they were."""
        repository.manifest.check_repository_compatibility((Manifest.Operation.DELETE,))
        self._repository, self._names = repository, names
        self._released: Counter[bytes] = Counter()
        """Joined ids, and how many references each of those chunks loses."""
        self._passed_on: set[bytes] = set()
        streams = ItemStreams(repository, _chunks_of)
        try:
            for info in map(repository.archive, names):
                pieces = repository.record(info).item_chunks
                self._released[b"".join([info.id, *pieces])] += 1
                to_read = list(self._not_passed_on(pieces))
                self._released.update(streams.summaries(to_read, lambda _: tick()))
        except MALFORMED as error:
            raise IntegrityError(f"an archive is malformed: {error}") from None

    def apply(self) -> int:
        """Returns the size of the chunks that no archive needs any more. Commit afterwards."""
        repository, cache = self._repository, self._repository.cache
        cache.begin_txn()
        for piece in self._passed_on:
            del cache.uncounted[piece]
        cache.count_the_rest()
        stats = Statistics()
        try:
            for joined, times in self._released.items():
                self._release(ids_in(joined), times, stats)
        except KeyError as error:
            raise IntegrityError(f"a chunk has more references than are counted: {error}") from None
        for name in self._names:
            del repository.manifest.archives[name]
        repository.finish_writes()
        return -int(stats.usize)

    def _not_passed_on(self, pieces: list[bytes]) -> Iterator[bytes]:
        uncounted, at = self._repository.cache.uncounted, 0
        while at < len(pieces):
            piece = pieces[at]
            same = uncounted[piece].pieces if piece in uncounted else None
            if same and piece not in self._passed_on and pieces[at : at + len(same)] == same:
                self._passed_on.add(piece)
                at += len(same)
            else:
                yield piece
                at += 1

    def _release(self, chunk_ids: Iterable[bytes], times: int, stats: Statistics) -> None:
        cache, borg = self._repository.cache, self._repository.borg
        counts = cache.chunks
        for chunk_id in chunk_ids:
            if times > 1:
                count, *sizes = counts[chunk_id]
                if count < times:
                    raise KeyError(chunk_id)
                if count < ChunkIndex.MAX_VALUE:  # There Borg loses count, and keeps it for ever.
                    counts[chunk_id] = count - times + 1, *sizes
            if not counts.decref(chunk_id)[0]:
                counts.incref(chunk_id)  # Borg's own way to drop the last one also deletes it.
                cache.chunk_decref(chunk_id, stats, wait=False)
                borg.async_response(wait=False)


def _chunks_of(found: list[Item]) -> bytes:
    return b"".join([chunk[0] for item in found for chunk in item.get(b"chunks", ())])

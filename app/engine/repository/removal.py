"""Removes archives, and reads only as much of their item streams as it has to.

A piece's id is a hash of its items, so the same piece holds the same references wherever it is.
One that several of the archives share is read once. One that a new archive has repeated is not
read at all: its references pass from the old archive to the new.
"""

from collections import Counter
from collections.abc import Callable, Sequence

from borg.archive import Statistics
from borg.hashindex import ChunkIndex
from borg.helpers import IntegrityError, Manifest

from app.engine.repository.archives import MALFORMED, item_unpacker
from app.engine.repository.base import Repository


class Removal:
    def __init__(self, repository: Repository, names: Sequence[str], tick: Callable[[], None]):
        """Only reads, so that a failure leaves the repository and the cache as they were."""
        repository.manifest.check_repository_compatibility((Manifest.Operation.DELETE,))
        self._repository, self._names, self._tick = repository, names, tick
        self._released = ChunkIndex()
        self._passed_on: set[bytes] = set()
        self._to_read: Counter[bytes] = Counter()
        """How many more times each piece's references are to be released."""
        try:
            for stream in [self._pieces_to_read(name) for name in names]:
                self._read(stream)
        except MALFORMED as error:
            raise IntegrityError(f"an archive is malformed: {error}") from None

    def apply(self) -> int:
        """Returns the size of the chunks that no archive needs any more. Commit afterwards."""
        repository, stats = self._repository, Statistics()
        cache = repository.cache
        cache.begin_txn()
        for piece in self._passed_on:
            del cache.uncounted[piece]
        cache.count_the_rest()
        counts, release = cache.chunks, cache.chunk_decref
        for chunk_id, (times, _, _) in self._released.iteritems():
            count, size, stored_size = counts.get(chunk_id, (0, 0, 0))
            if count < times:
                raise IntegrityError(f"chunk {chunk_id.hex()} has more references than are counted")
            if count == ChunkIndex.MAX_VALUE:  # Borg has lost count, and keeps it for ever.
                continue
            counts[chunk_id] = max(count - times, 1), size, stored_size
            if count == times:
                release(chunk_id, stats, wait=False)
                repository.borg.async_response(wait=False)
        for name in self._names:
            del repository.manifest.archives[name]
        repository.finish_writes()
        return -int(stats.usize)

    def _pieces_to_read(self, name: str) -> list[bytes | None]:
        """None stands for pieces that are passed on."""
        self._tick()
        info = self._repository.archive(name)
        pieces = self._repository.record(info).item_chunks
        for chunk_id in (info.id, *pieces):
            self._released.add(chunk_id, 1, 0, 0)
        uncounted, at = self._repository.cache.uncounted, 0
        stream: list[bytes | None] = []
        while at < len(pieces):
            piece = pieces[at]
            same = uncounted[piece].pieces if piece in uncounted else ()
            if piece not in self._passed_on and pieces[at : at + len(same)] == same:
                self._passed_on.add(piece)
                stream.append(None)
                at += len(same)
            else:
                self._to_read[piece] += 1
                stream.append(piece)
                at += 1
        return stream

    def _read(self, stream: list[bytes | None]) -> None:
        """Other programs cut anywhere, even inside an item. Such a piece is read every time."""
        to_read, release = self._to_read, self._released.add
        wanted = [piece if piece and to_read[piece] else None for piece in stream]
        contents = self._repository.read_many([piece for piece in wanted if piece])
        unpacker, fed, unpacked = item_unpacker(), 0, 0
        for piece in wanted:
            begins_whole = unpacked == fed
            if not piece:
                if not begins_whole:
                    raise ValueError("whole items begin inside another")
                continue
            self._tick()
            unpacker.feed(data := next(contents))
            fed += len(data)
            chunks: list[tuple[bytes, int, int]] = []
            for item in unpacker:
                chunks += item.get(b"chunks", ())
                unpacked = unpacker.tell()
            times = to_read[piece] if begins_whole and unpacked == fed else min(to_read[piece], 1)
            to_read[piece] -= times
            for chunk in chunks if times else ():
                release(chunk[0], times, 0, 0)

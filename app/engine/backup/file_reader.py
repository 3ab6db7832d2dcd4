"""Reads one file into hashed, compressed chunks and a finished item."""

import errno
import os
import stat
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from borg.chunker import get_chunker
from borg.constants import CHUNK_MIN_EXP, CHUNKER_PARAMS

from app.catalog import items
from app.engine.backup.metadata import describe
from app.engine.backup.stamps import Stamper
from app.engine.compression import Compression
from app.engine.keys import KeyCopy
from app.engine.source.walk import Identity, open_folder
from app.engine.workers import map_in_order
from app.model.paths import prefix_of

ONE_CHUNK_UP_TO = 1 << CHUNK_MIN_EXP
THREADS_ABOVE = 16 << 20
ATTEMPTS = 3
ONE_ATTEMPT_ABOVE = 64 << 20
_OPEN_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


@dataclass(frozen=True, eq=False)
class Place:
    """A folder whose files are to be read."""

    path: bytes
    identity: Identity | None
    stamper: Stamper


class Piece(NamedTuple):
    id: bytes
    size: int
    header: bytes
    body: bytes


class Read(NamedTuple):
    packed: bytes
    """Assumes that its chunks are stored as they were just compressed."""
    stamp: bytes | None
    """None when the file must be read again next time."""
    changed: bool


class Again(NamedTuple):
    """The file changed. Its pieces so far are void, and new ones follow."""


Ending = Read | Again | OSError


class FileReader:
    def __init__(self, key: KeyCopy, compression: str, threads: int):
        self._key = key.build()
        self._overhead = key.overhead
        self._compression = Compression(compression)
        self._chunker = get_chunker(*CHUNKER_PARAMS, seed=self._key.chunk_seed, sparse=False)
        self._threads = threads
        self._executor = ThreadPoolExecutor(threads)
        self._place: Place | None = None
        self._folder = -1
        self._zeros = Piece(b"", 0, b"", b"")

    def read(self, place: Place, name: bytes) -> Iterator[Piece | Ending]:
        """Ends with a Read or an OSError."""
        try:
            descriptor = self._open(place, name)
            try:
                for attempts_left in range(ATTEMPTS - 1, -1, -1):
                    read_at, before = time.time_ns(), os.fstat(descriptor)
                    if not stat.S_ISREG(before.st_mode):
                        raise OSError(errno.EAGAIN, "Replaced during the backup")
                    item = describe(prefix_of(place.path) + name, before, descriptor)
                    chunks = item[b"chunks"] = []
                    for piece in self._pieces(descriptor, before.st_size):
                        chunks.append(
                            (piece[0], piece[1], len(piece[2]) + len(piece[3]) + self._overhead)
                        )
                        yield piece
                    changed = _differ(before, os.fstat(descriptor))
                    if not (changed and attempts_left) or before.st_size > ONE_ATTEMPT_ABOVE:
                        break
                    yield Again()
            finally:
                os.close(descriptor)
        except OSError as error:
            yield error
            return
        item[b"size"] = items.size_of(item)
        item[b"hardlink_master"] = before.st_nlink > 1
        trusted = not changed and item[b"size"] == before.st_size
        trusted = trusted and place.stamper.has_settled(before, read_at)
        yield Read(items.pack(item), place.stamper.stamp(before) if trusted else None, changed)

    def _open(self, place: Place, name: bytes) -> int:
        if place is not self._place:
            folder = open_folder(place.path, place.identity, os.O_PATH)
            if self._place:
                os.close(self._folder)
            self._place, self._folder = place, folder
        try:
            return os.open(name, _OPEN_FLAGS | os.O_NOATIME, dir_fd=self._folder)
        except PermissionError:  # Only a file's owner may keep its access time still.
            return os.open(name, _OPEN_FLAGS, dir_fd=self._folder)

    def _pieces(self, descriptor: int, size: int) -> Iterable[Piece]:
        if size <= ONE_CHUNK_UP_TO:
            data = os.pread(descriptor, size + 1, 0)
            if len(data) == size:
                return [self._piece(data)] if data else []
        os.lseek(descriptor, 0, os.SEEK_SET)
        # The chunker reuses its buffer, so each chunk is copied before the next is taken.
        chunks = (
            chunk.meta["size"] if chunk.data is None else bytes(chunk.data)
            for chunk in self._chunker.chunkify(None, descriptor)
        )
        if size > THREADS_ABOVE and self._threads > 1:
            return map_in_order(self._executor, self._piece, chunks, self._threads + 1)
        return map(self._piece, chunks)

    def _piece(self, data: bytes | int) -> Piece:
        """A number stands for that many zeros, which come in long runs of one size."""
        if isinstance(data, int):
            zeros = self._zeros
            if zeros.size != data:
                zeros = self._zeros = self._piece(bytes(data))
            return zeros
        return Piece(self._key.id_hash(data), len(data), *self._compression.compress(data))


def _differ(before: os.stat_result, after: os.stat_result) -> bool:
    return (
        before.st_ctime_ns != after.st_ctime_ns
        or before.st_mtime_ns != after.st_mtime_ns
        or before.st_size != after.st_size
    )

"""Reads files into hashed, compressed chunks and finished items."""

import errno
import os
import stat
import time
from collections.abc import Callable, Container, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from borg.chunker import get_chunker
from borg.constants import CHUNKER_PARAMS

from app.catalog import items
from app.catalog.seen import UNTRUSTED
from app.engine import syscalls
from app.engine.backup.contents import HOLE, ONE_CHUNK_UP_TO, LargeFile, Turn
from app.engine.backup.metadata import describe, extras
from app.engine.backup.small_files import Small, SmallFilePacker, Whole
from app.engine.backup.stamps import Stamper
from app.engine.compression import UNCOMPRESSED, Compression
from app.engine.keys import KeyCopy
from app.engine.source.walk import Identity, open_folder
from app.engine.syscalls import Status
from app.engine.workers import map_in_order
from app.model.paths import prefix_of

THREADS_ABOVE = 16 << 20
ATTEMPTS = 3
ONE_ATTEMPT_ABOVE = 64 << 20
SMALL_FILES_UP_TO, SMALL_FILES_AT_ONCE = 1 << 20, 64
_CHUNKS_AHEAD = 3  # So that one that is slow to compress does not hold up the chunker.
_OPEN_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


class Place(NamedTuple):
    """A folder whose files are to be read."""

    path: bytes
    identity: Identity | None
    stamper: Stamper
    spins: bool = False


class Piece(NamedTuple):
    id: bytes
    size: int
    header: bytes
    body: bytes


class Read(NamedTuple):
    packed: bytes
    """Assumes that its chunks are stored as they were just compressed."""
    stamp: bytes
    changed: bool


class Again(NamedTuple):
    """The file changed. Its pieces so far are void, and new ones follow."""


Ending = Read | Again | OSError


class FileReader:
    def __init__(
        self,
        key: KeyCopy,
        compression: str,
        threads: int,
        held: Container[bytes] = (),
        turn: Turn | None = None,
    ):
        built = key.build()
        self._id_hash = built.id_hash
        self._overhead = key.overhead
        compressor = Compression(compression)
        self._compress = compressor.compress
        self._packer = SmallFilePacker(key, compressor, held)
        self._chunker = get_chunker(*CHUNKER_PARAMS, seed=built.chunk_seed, sparse=False)
        self._threads = threads
        self._executor = ThreadPoolExecutor(threads)
        self._held, self._turn = held, turn
        self._place: Place | None = None
        self._folder = -1
        self._zeros = Piece(b"", 0, b"", b"")

    def read_all(
        self, place: Place, names: list[bytes], sizes: list[int]
    ) -> Iterator[Small | Piece | Ending]:
        """Small files that give no trouble are gathered. Any other is as in `read`."""
        at = 0
        while at < len(names):
            read_at, run = time.time_ns(), names[at : at + _length_of_run(sizes, at)]
            if files := self._read_small(place, run):
                done = run[: len(files)]
                yield self._packer.pack(self._prefix, place.stamper, done, files, read_at)
                at += len(files)
            if len(files) < len(run) or not run:
                yield from self.read(place, names[at])
                at += 1

    def read(self, place: Place, name: bytes) -> Iterator[Piece | Ending]:
        """Ends with a Read or an OSError."""
        try:
            descriptor = self._open(place, name)
            try:
                for attempts_left in range(ATTEMPTS - 1, -1, -1):
                    read_at, before = time.time_ns(), syscalls.fstat(descriptor)
                    if not stat.S_ISREG(before.st_mode):
                        raise OSError(errno.EAGAIN, "Replaced during the backup")
                    item = describe(prefix_of(place.path) + name, before, descriptor)
                    chunks = item[b"chunks"] = []
                    # What an earlier attempt stored is released again, whatever the hints say.
                    held = self._held if attempts_left == ATTEMPTS - 1 else ()
                    for piece in self._pieces(descriptor, before, held):
                        chunks.append((*piece[:2], len(piece[2]) + len(piece[3]) + self._overhead))
                        yield piece
                    changed = _differ(before, syscalls.fstat(descriptor))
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
        stamp = place.stamper.stamps([before])[0] if trusted else UNTRUSTED
        yield Read(items.pack(item), stamp, changed)

    def _read_small(self, place: Place, names: list[bytes]) -> list[Whole]:
        try:
            self._enter(place)
        except OSError:
            return []
        room = SMALL_FILES_UP_TO + ONE_CHUNK_UP_TO
        return syscalls.read_small(
            self._folder, names, ONE_CHUNK_UP_TO, room, self._before_disk, self._extras
        )

    def _extras(self, name: bytes, status: Status, descriptor: int) -> items.Item:
        return extras(self._prefix + name, status, descriptor)

    def _enter(self, place: Place) -> None:
        if place is self._place:
            return
        folder = open_folder(place.path, place.identity, os.O_PATH)
        if self._place:
            os.close(self._folder)
        self._place, self._folder, self._prefix = place, folder, prefix_of(place.path)
        self._before_disk: Callable[[], None] = (
            self._turn.take if self._turn and place.spins else lambda: None
        )

    def _open(self, place: Place, name: bytes) -> int:
        self._enter(place)
        try:
            return os.open(name, _OPEN_FLAGS | os.O_NOATIME, dir_fd=self._folder)
        except PermissionError:  # Only a file's owner may keep its access time still.
            return os.open(name, _OPEN_FLAGS, dir_fd=self._folder)

    def _pieces(self, descriptor: int, status: Status, held: Container[bytes]) -> Iterable[Piece]:
        piece = partial(self._piece, held)
        file = LargeFile(descriptor, status, self._before_disk)
        chunks = (c for data in file.stretches() for c in (self._chunks(file) if data else [HOLE]))
        if status.st_size > THREADS_ABOVE and self._threads > 1:
            return map_in_order(self._executor, piece, chunks, self._threads + _CHUNKS_AHEAD)
        return map(piece, chunks)

    def _chunks(self, stream: object) -> Iterator[bytes | int]:
        # The chunker reuses its buffer, so each chunk is copied before the next is taken.
        for chunk in self._chunker.chunkify(stream):
            yield chunk.meta["size"] if chunk.data is None else bytes(chunk.data)

    def _piece(self, held: Container[bytes], data: bytes | int) -> Piece:
        """A number stands for that many zeros, which come in long runs of one size."""
        if isinstance(data, int):
            zeros = self._zeros
            if zeros.size != data:
                data = bytes(data)
                zeros = self._zeros = Piece(self._id_hash(data), len(data), *self._compress(data))
            return zeros
        chunk_id = self._id_hash(data)
        parts = (UNCOMPRESSED, data) if chunk_id in held else self._compress(data)
        return Piece(chunk_id, len(data), *parts)


def _length_of_run(sizes: list[int], start: int) -> int:
    """How many small files to read together."""
    count = total = 0
    for size in sizes[start : start + SMALL_FILES_AT_ONCE]:
        if size > ONE_CHUNK_UP_TO or total >= SMALL_FILES_UP_TO:
            break
        count, total = count + 1, total + size
    return count


def _differ(before: Status, after: Status) -> bool:
    return (
        before.st_ctime_ns != after.st_ctime_ns
        or before.st_mtime_ns != after.st_mtime_ns
        or before.st_size != after.st_size
    )

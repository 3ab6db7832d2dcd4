"""Reads files into hashed, compressed chunks and finished items."""

import contextlib
import errno
import os
import stat
import time
from collections.abc import Callable, Container, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import cache, partial
from itertools import takewhile
from typing import NamedTuple, TypeVar

from app.catalog import items
from app.catalog.files_cache import UNTRUSTED
from app.desktop.mount_table import MountEntry, is_rotational
from app.domain import units
from app.domain.paths import prefix_of
from app.domain.run import NoteKind
from app.engine import syscalls
from app.engine.backup import databases, snapshots
from app.engine.backup.databases import Member
from app.engine.backup.large_files import HOLE, DiskReadLock, LargeFile
from app.engine.backup.metadata import describe, extras
from app.engine.backup.small_files import SmallFilePacker, SmallFiles, WholeFile
from app.engine.backup.stamps import Stamper, stamper_on
from app.engine.repository.compression import UNCOMPRESSED, Compression
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.primitives import ONE_CHUNK_UP_TO, Chunker
from app.engine.runtime.workers import map_in_order
from app.engine.source.opening import OPEN_FLAGS
from app.engine.source.walk import Identity, SourceFolder, open_folder
from app.engine.syscalls import Status
from app.jobs.tasks import BackUp

THREADS_ABOVE = 16 << 20
ATTEMPTS = 3
ONE_ATTEMPT_ABOVE = 64 << 20
SMALL_FILES_UP_TO, SMALL_FILES_AT_ONCE = 1 << 20, 64
_CHUNKS_AHEAD = 3  # So a chunk that is slow to compress does not hold up the chunker.


class FolderToRead(NamedTuple):
    """A folder whose files are to be read."""

    path: bytes
    identity: Identity | None
    stamper: Stamper
    is_rotational: bool = False
    can_clone: bool = False
    with_logs: frozenset[bytes] = frozenset()
    """The names of possible databases: those that have a log beside them."""

    @classmethod
    def of(cls, folder: SourceFolder, task: BackUp) -> "FolderToRead":
        status = folder.status
        identity = (status.st_dev, status.st_ino) if status else None
        traits = _traits_of(folder.mount, task.time, task.options.settling_seconds)
        return cls._make((folder.path, identity, *traits, units.with_logs(folder.names)))


@cache
def _traits_of(mount: MountEntry, now: datetime, settling: float) -> tuple[Stamper, bool, bool]:
    stamper = stamper_on(mount, int(now.timestamp()), settling)
    return stamper, is_rotational(mount), mount.kind in snapshots.CAN_CLONE


class CompressedChunk(NamedTuple):
    id: bytes
    size: int
    header: bytes
    body: bytes


class FileItem(NamedTuple):
    name: bytes
    packed: bytes
    """The item, with the stored sizes that its chunks have if they are new to the repository."""
    stamp: bytes
    chunk_count: int


class ReadFinished(NamedTuple):
    files: list[FileItem]
    """In the order of their chunks. For a database, these include its logs."""
    doubt: NoteKind | None = None
    is_database: bool = False


class ReadRestarted(NamedTuple):
    """The file changed during the read. Its chunks so far are discarded, and new ones follow."""


ReadEvent = ReadFinished | ReadRestarted | OSError
_T = TypeVar("_T")
_Reading = Generator[CompressedChunk | ReadRestarted, None, _T]


class FileReader:
    def __init__(
        self,
        key: KeyCopy,
        compression: str,
        threads: int,
        known: Container[bytes] = (),
        disk_lock: DiskReadLock | None = None,
    ):
        built = key.build()
        self._id_hash = built.id_hash
        self._overhead = key.overhead
        compressor = Compression(compression)
        self._compress = compressor.compress
        self._packer = SmallFilePacker(key, compressor, known)
        self._chunker = Chunker(built.chunk_seed)
        self._threads = threads
        self._executor = ThreadPoolExecutor(threads)
        self._known, self._disk_lock = known, disk_lock
        self._folder: FolderToRead | None = None
        self._folder_fd = -1
        self._zeros = CompressedChunk(b"", 0, b"", b"")

    def read_all(
        self, folder: FolderToRead, names: list[bytes], sizes: list[int]
    ) -> Iterator[SmallFiles | CompressedChunk | ReadEvent]:
        """Yields ordinary small files in groups. Any other file gives the same events as `read`."""
        at = 0
        while at < len(names):
            read_at, group = time.time_ns(), names[at : at + _group_length(sizes, at)]
            if files := self._read_small(folder, group):
                done = group[: len(files)]
                yield self._packer.pack(self._prefix, folder.stamper, done, files, read_at)
                at += len(files)
            if len(files) < len(group) or not group:
                yield from self.read(folder, names[at])
                at += 1

    def read(self, folder: FolderToRead, name: bytes) -> Iterator[CompressedChunk | ReadEvent]:
        """Yields the file's chunks, and ends with a ReadFinished or an OSError."""
        last_event: ReadEvent
        try:
            self._enter(folder)
            with contextlib.ExitStack() as closing:
                descriptor = self._open(name)
                closing.callback(os.close, descriptor)
                last_event = yield from self._read_open(folder, name, descriptor)
        except OSError as error:
            last_event = error
        yield last_event

    def _read_open(
        self, folder: FolderToRead, name: bytes, descriptor: int
    ) -> _Reading[ReadFinished]:
        status = syscalls.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EAGAIN, "Replaced during the backup")
        contents = LargeFile(descriptor, status, self._before_disk)
        if contents.head(len(units.DATABASE_START)) == units.DATABASE_START or (
            name in folder.with_logs and databases.has_signs(self._open, name, units.LOGS)
        ):
            read = yield from self._read_database(folder, name)
            contents.forget()
            return read
        return (yield from self._read_plain(folder, name, descriptor, contents))

    def _read_plain(
        self, folder: FolderToRead, name: bytes, descriptor: int, contents: LargeFile
    ) -> _Reading[ReadFinished]:
        for attempt in range(ATTEMPTS):
            with contextlib.ExitStack() as closing:
                before, clone = syscalls.fstat(descriptor), None
                is_large = before.st_size > ONE_ATTEMPT_ABOVE
                if folder.can_clone and (attempt or (is_large and snapshots.is_busy(before))):
                    clone = snapshots.clone(descriptor, self._folder_fd, closing)
                if attempt:
                    yield ReadRestarted()
                member = Member(name, before, descriptor, clone or descriptor)
                first = None if attempt or clone else contents
                file = yield from self._read_once(folder, member, not attempt, first)
            after = syscalls.fstat(descriptor)
            if clone or not _differ(before, after):
                return ReadFinished([file])
            if after.st_size > before.st_size and self._begins_with(descriptor, file):
                return ReadFinished([file])  # It only grew.
            if is_large and (attempt or not folder.can_clone):
                break
        return ReadFinished([file], NoteKind.CHANGED_WHILE_READ)

    def _read_database(self, folder: FolderToRead, name: bytes) -> _Reading[ReadFinished]:
        attempts = databases.read_attempts(self._open, self._folder_fd, name, folder.can_clone)
        with contextlib.closing(attempts):
            for attempt, result in enumerate(attempts):
                if attempt:
                    yield ReadRestarted()
                files = []
                for member in result.members:
                    files.append((yield from self._read_once(folder, member, not attempt)))
                if result.is_sound():
                    return ReadFinished(files, is_database=True)
        untrusted = [file._replace(stamp=UNTRUSTED) for file in files]
        return ReadFinished(untrusted, NoteKind.INCONSISTENT, is_database=True)

    def _read_once(
        self,
        folder: FolderToRead,
        member: Member,
        is_first: bool,
        contents: LargeFile | None = None,
    ) -> _Reading[FileItem]:
        name, before, descriptor, _ = member
        read_at, size = time.time_ns(), before.st_size
        syscalls.expose_mapped_writes(descriptor)
        stamp = folder.stamper.stamp(before, descriptor)
        item = describe(self._prefix + name, before, descriptor)
        chunks = item[b"chunks"] = []
        contents = contents or LargeFile(
            member.contents, syscalls.fstat(member.contents), self._before_disk
        )
        # A retry ignores the known chunks: those that the last attempt stored are released.
        for chunk in self._chunks_of(contents, size, self._known if is_first else ()):
            chunks.append((*chunk[:2], len(chunk[2]) + len(chunk[3]) + self._overhead))
            yield chunk
        item[b"size"] = items.size_of(item)
        item[b"hardlink_master"] = before.st_nlink > 1
        is_trusted = item[b"size"] == size and folder.stamper.has_settled(before, read_at)
        if not is_trusted or _differ(before, syscalls.fstat(descriptor)):
            stamp = UNTRUSTED
        return FileItem(name, items.pack(item), stamp, len(chunks))

    def _begins_with(self, descriptor: int, file: FileItem) -> bool:
        offset = 0
        for chunk_id, size, _ in items.chunks_of(file.packed):
            if self._id_hash(os.pread(descriptor, size, offset)) != chunk_id:
                return False
            offset += size
        return True

    def _read_small(self, folder: FolderToRead, names: list[bytes]) -> list[WholeFile]:
        try:
            self._enter(folder)
        except OSError:
            return []
        if folder.with_logs:
            names = list(takewhile(lambda name: name not in folder.with_logs, names))
        largest, room = ONE_CHUNK_UP_TO, SMALL_FILES_UP_TO + ONE_CHUNK_UP_TO
        return syscalls.read_small(
            self._folder_fd,
            names,
            largest,
            room,
            units.DATABASE_START,
            self._before_disk,
            self._extras,
        )

    def _extras(self, name: bytes, status: Status, descriptor: int) -> items.Item:
        return extras(self._prefix + name, status, descriptor)

    def _enter(self, folder: FolderToRead) -> None:
        if folder is self._folder:
            return
        descriptor, _ = open_folder(folder.path, folder.identity, os.O_PATH)
        if self._folder:
            os.close(self._folder_fd)
        self._folder, self._folder_fd, self._prefix = folder, descriptor, prefix_of(folder.path)
        self._before_disk: Callable[[], None] = (
            self._disk_lock.acquire if self._disk_lock and folder.is_rotational else lambda: None
        )

    def _open(self, name: bytes) -> int:
        try:
            return os.open(name, OPEN_FLAGS | os.O_NOATIME, dir_fd=self._folder_fd)
        except PermissionError:  # Only a file's owner may use O_NOATIME.
            return os.open(name, OPEN_FLAGS, dir_fd=self._folder_fd)

    def _chunks_of(
        self, file: LargeFile, size: int, known: Container[bytes]
    ) -> Iterable[CompressedChunk]:
        compress = partial(self._compressed, known)
        chunks = (
            c for data in file.stretches() for c in (self._chunker.cut(file) if data else [HOLE])
        )
        if size > THREADS_ABOVE and self._threads > 1:
            return map_in_order(self._executor, compress, chunks, self._threads + _CHUNKS_AHEAD)
        return map(compress, chunks)

    def _compressed(self, known: Container[bytes], data: bytes | int) -> CompressedChunk:
        """An int means that many zeros. Equal runs of zeros repeat, so the last one is cached."""
        if isinstance(data, int):
            zeros = self._zeros
            if zeros.size != data:
                data = bytes(data)
                zeros = self._zeros = CompressedChunk(
                    self._id_hash(data), len(data), *self._compress(data)
                )
            return zeros
        chunk_id = self._id_hash(data)
        parts = (UNCOMPRESSED, data) if chunk_id in known else self._compress(data)
        return CompressedChunk(chunk_id, len(data), *parts)


def _group_length(sizes: list[int], start: int) -> int:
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

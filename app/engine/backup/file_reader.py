"""Reads files into chunks and finished items, again if they change meanwhile."""

import contextlib
import errno
import os
import stat
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import cache
from typing import NamedTuple

from app.catalog.files_cache import UNTRUSTED
from app.desktop.mount_table import MountEntry, is_rotational
from app.domain import units
from app.domain.paths import prefix_of
from app.domain.run import NoteKind
from app.engine import syscalls
from app.engine.backup import databases, snapshots
from app.engine.backup.collector import Collector
from app.engine.backup.reading import Reading
from app.engine.backup.stamps import Stamper, stamper_on
from app.engine.repository.primitives import Chunker, copied
from app.engine.repository.sealer import Sealer
from app.engine.runtime.workers import map_in_order
from app.engine.source.opening import OPEN_FLAGS
from app.engine.source.walk import Identity, SourceFolder, open_folder
from app.engine.syscalls import Status
from app.jobs.tasks import BackUp

THREADS_ABOVE = 16 << 20
ATTEMPTS = 3
ONE_ATTEMPT_ABOVE = 64 << 20
FILES_AT_ONCE, BYTES_AT_ONCE = 64, 1 << 20
_CHUNKS_AHEAD = 3  # So a chunk that is slow to compress does not hold up the chunker.
_KEEPING_ATIME = OPEN_FLAGS | os.O_NOATIME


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


def _go_on() -> None:
    pass


class FileReader:
    def __init__(
        self,
        sealer: Sealer,
        collector: Collector,
        threads: int = 1,
        before_spinning_disk: Callable[[], None] = _go_on,
        between_files: Callable[[], None] = _go_on,
    ):
        self._sealer, self._collector = sealer, collector
        self._before_spinning_disk, self._between_files = before_spinning_disk, between_files
        self._chunker = Chunker(sealer.chunk_seed)
        self._threads, self._executor = threads, ThreadPoolExecutor(threads)
        self._folder_fd = -1

    def read(self, folder: FolderToRead, names: list[bytes], sizes: list[int]) -> None:
        """Gives the collector each file, or its error. `sizes` need not be right any more."""
        try:
            self._enter(folder)
        except OSError as error:
            for _ in names:
                self._collector.fail(error)
            return
        try:
            done = 0
            while done < len(names):
                self._between_files()
                done += self._read_some(names[done : done + _how_many(sizes, done)])
        finally:
            os.close(self._folder_fd)
        self._collector.end_group()

    def _enter(self, folder: FolderToRead) -> None:
        self._folder_fd, _ = open_folder(folder.path, folder.identity, os.O_PATH)
        self._folder, self._prefix, self._stamper = folder, prefix_of(folder.path), folder.stamper
        self._before_disk = self._before_spinning_disk if folder.is_rotational else _go_on

    def _read_some(self, names: list[bytes]) -> int:
        """Begins them all first, so that the disk is asked for all at once. Returns how many."""
        descriptors, files = [], []
        try:
            try:
                for name in names:
                    descriptors.append(descriptor := self._open(name))
                    status = syscalls.fstat(descriptor)
                    if not stat.S_ISREG(status.st_mode):
                        raise OSError(errno.EAGAIN, "Replaced during the backup")
                    files.append(self._begin(name, status, descriptor))
            except OSError as error:
                if not files:  # Otherwise it gets another try, once the others are closed.
                    self._collector.fail(error)
            for file in files:
                self._read_file(file)
        finally:
            for descriptor in descriptors:
                os.close(descriptor)
        return len(files) or 1

    def _open(self, name: bytes) -> int:
        try:
            return os.open(name, _KEEPING_ATIME, dir_fd=self._folder_fd)
        except PermissionError:  # Only a file's owner may use O_NOATIME.
            return os.open(name, OPEN_FLAGS, dir_fd=self._folder_fd)

    def _begin(
        self, name: bytes, status: Status, descriptor: int, copy: int | None = None
    ) -> Reading:
        return Reading(
            self._prefix, name, status, descriptor, copy, self._stamper, self._before_disk
        )

    def _read_file(self, file: Reading) -> None:
        try:
            if file.contents.starts_with(units.DATABASE_START) or (
                file.name in self._folder.with_logs
                and databases.has_signs(self._open, file.name, units.LOGS)
            ):
                self._read_database(file.name)
                file.contents.forget()
            else:
                self._read_plain(file)
        except OSError as error:
            self._collector.fail(error)

    def _read_plain(self, file: Reading) -> None:
        name, descriptor, can_clone = file.name, file.descriptor, self._folder.can_clone
        for attempt in range(ATTEMPTS):
            if attempt:
                self._collector.restart()
            is_large = file.before.st_size > ONE_ATTEMPT_ABOVE
            wants_clone = can_clone and (attempt or (is_large and snapshots.is_busy(file.before)))
            if wants_clone and self._read_clone(file, not attempt):
                return
            if attempt:
                file = self._begin(name, syscalls.fstat(descriptor), descriptor)
            self._finish(file, not attempt)
            if not file.has_changed or self._has_only_grown(file):
                self._collector.finish((file,))
                return
            if is_large and (attempt or not can_clone):
                break
        self._collector.finish((file,), NoteKind.CHANGED_WHILE_READ)

    def _read_clone(self, original: Reading, is_first: bool) -> bool:
        """False if the file cannot be cloned."""
        with contextlib.ExitStack() as closing:
            before = syscalls.fstat(descriptor := original.descriptor)
            if (clone := snapshots.clone(descriptor, self._folder_fd, closing)) is None:
                return False
            self._finish(file := self._begin(original.name, before, descriptor, clone), is_first)
        original.contents.forget()
        self._collector.finish((file,))
        return True

    def _read_database(self, name: bytes) -> None:
        can_clone, doubt = self._folder.can_clone, None
        attempts = databases.read_attempts(self._open, self._folder_fd, name, can_clone)
        with contextlib.closing(attempts):
            for attempt, result in enumerate(attempts):
                if attempt:
                    self._collector.restart()
                files = []
                for member in result.members:
                    files.append(self._begin(*member))
                    self._finish(files[-1], not attempt)
                if result.is_sound():
                    break
            else:
                doubt = NoteKind.INCONSISTENT
                for file in files:
                    file.stamp = UNTRUSTED
        self._collector.finish(files, doubt, is_database=True)

    def _finish(self, file: Reading, is_first: bool) -> None:
        # A retry ignores the known chunks: those that the last attempt stored are released.
        seal = self._sealer.seal if is_first else self._sealer.seal_anew
        pieces = file.contents.chunks(self._chunker)
        if file.before.st_size > THREADS_ABOVE and self._threads > 1:
            ahead = self._threads + _CHUNKS_AHEAD
            chunks = map_in_order(self._executor, seal, map(copied, pieces), ahead)
            file.finish(chunks, self._collector)
        else:
            file.finish(map(seal, pieces), self._collector)

    def _has_only_grown(self, file: Reading) -> bool:
        if syscalls.fstat(file.descriptor).st_size <= file.before.st_size:
            return False
        offset = 0
        for chunk_id, size, _ in file.chunks:
            if self._sealer.id_hash(os.pread(file.descriptor, size, offset)) != chunk_id:
                return False
            offset += size
        return True


def _how_many(sizes: list[int], start: int) -> int:
    """How many files to begin together."""
    count = total = 0
    for size in sizes[start : start + FILES_AT_ONCE]:
        if (total := total + size) > BYTES_AT_ONCE:
            break
        count += 1
    return count or 1

"""Gets a sound copy of files that do not hold still: by retries, from clones, and for databases."""

import contextlib
import os
from functools import cache
from typing import NamedTuple

from app.catalog.files_cache import UNTRUSTED
from app.desktop.mount_table import MountEntry, is_rotational
from app.domain import units
from app.domain.run import NoteKind
from app.engine import syscalls
from app.engine.backup import databases, snapshots
from app.engine.backup.reading import Reader, Reading
from app.engine.backup.stamps import Stamper, stamper_on
from app.engine.source.walk import Identity, SourceFolder
from app.jobs.tasks import BackUp

ATTEMPTS = 3
ONE_ATTEMPT_ABOVE = 64 << 20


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
        traits = stamper_on(folder.mount, task), *_traits_of(folder.mount)
        return cls._make((folder.path, identity, *traits, units.with_logs(folder.names)))


@cache
def _traits_of(mount: MountEntry) -> tuple[bool, bool]:
    return is_rotational(mount), mount.kind in snapshots.CAN_CLONE


class FileReader(Reader):
    def read_specially(self, file: Reading, starts_as_database: bool) -> bool:
        if starts_as_database or (
            file.name in self.folder.with_logs
            and databases.has_signs(self.open_file, file.name, units.LOGS)
        ):
            self._read_database(file.name)
            return True
        return (
            self.folder.can_clone
            and file.before.st_size > ONE_ATTEMPT_ABOVE
            and snapshots.is_busy(file.before)
            and self._read_clone(file, is_first=True)
        )

    def read_again(self, file: Reading) -> None:
        descriptor, can_clone, attempts = file.descriptor, self.folder.can_clone, 1
        while file.has_changed and not self._has_only_grown(file):
            is_large = file.before.st_size > ONE_ATTEMPT_ABOVE
            if attempts == ATTEMPTS or (is_large and (attempts > 1 or not can_clone)):
                self.collector.finish([file], NoteKind.CHANGED_WHILE_READ)
                return
            self.collector.restart()
            if can_clone and self._read_clone(file, is_first=False):
                return
            before, attempts = syscalls.fstat(descriptor), attempts + 1
            file = self.read_once(file.name, before, descriptor, descriptor, is_first=False)
        self.collector.finish([file])

    def _read_clone(self, file: Reading, is_first: bool) -> bool:
        """False if the file cannot be cloned."""
        with contextlib.ExitStack() as closing:
            before = syscalls.fstat(descriptor := file.descriptor)
            if (clone := snapshots.clone(descriptor, self.folder_fd, closing)) is None:
                return False
            self.collector.finish([self.read_once(file.name, before, descriptor, clone, is_first)])
            return True

    def _read_database(self, name: bytes) -> None:
        can_clone, doubt = self.folder.can_clone, None
        attempts = databases.read_attempts(self.open_file, self.folder_fd, name, can_clone)
        with contextlib.closing(attempts):
            for attempt, result in enumerate(attempts):
                if attempt:
                    self.collector.restart()
                files = [self.read_once(*each, is_first=not attempt) for each in result.members]
                if result.is_sound():
                    break
            else:
                doubt = NoteKind.INCONSISTENT
                for file in files:
                    file.stamp = UNTRUSTED
        self.collector.finish(files, doubt, is_database=True)

    def _has_only_grown(self, file: Reading) -> bool:
        if syscalls.fstat(file.descriptor).st_size <= file.before.st_size:
            return False
        offset = 0
        for chunk_id, size, _ in file.chunks:
            if self.sealer.id_hash(os.pread(file.descriptor, size, offset)) != chunk_id:
                return False
            offset += size
        return True

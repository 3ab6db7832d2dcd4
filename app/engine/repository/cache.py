"""Borg's cache of reference counts: written once in a session, and rebuilt if it is unusable."""

import contextlib
import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import borg.cache
from borg.cache import LocalCache, SecurityManager
from borg.crypto.file_integrity import FileIntegrityError, IntegrityCheckedFile
from borg.hashindex import CacheSynchronizer
from borg.helpers import IntegrityError, ignore_invalid_archive_tam
from borg.locking import Lock, LockTimeout
from borg.remote import RemoteRepository, RepositoryCache, RepositoryNoCache
from borg.repository import Repository as BorgRepository

from app.domain.errors import HaypileError
from app.engine.repository.security import discard_folder
from app.shortages import NO_SPACE, shortage_behind

log = logging.getLogger(__name__)

_NOT_ITS_FAULT = (
    HaypileError,
    LockTimeout,
    IntegrityError,
    BorgRepository.ObjectNotFound,
    RemoteRepository.RPCError,
)


class Uncounted(NamedTuple):
    """Pieces of a new archive that hold whole items, whose references are not counted yet."""

    pieces: list[bytes]
    read: Callable[[], bytes]


class CountsCache(LocalCache):  # type: ignore[misc]
    """The files cache is off, so a transaction needs no copy: its counts are only in memory.

    A file that is cut short, or is not the one that `config` names, makes Borg rebuild the cache.
    """

    def __init__(self, repository: Any, manifest: Any, lock_wait: int):
        self.is_held = self._is_due = False
        self.uncounted: dict[bytes, Uncounted] = {}
        """By the first piece. An archive that is removed may cancel some: see `removal.py`."""
        super().__init__(repository, manifest.key, manifest, lock_wait=lock_wait, cache_mode="d")

    def begin_txn(self) -> None:
        self.txn_active = True

    def count_references(self, items: bytes) -> None:
        self.begin_txn()
        known = len(self.chunks)
        CacheSynchronizer(self.chunks).feed(items)
        if len(self.chunks) != known:
            raise IntegrityError("an archive refers to chunks that are not counted")

    def count_later(self, pieces: list[bytes], read: Callable[[], bytes]) -> None:
        """Until then, an older archive with these pieces must keep their chunks."""
        self.txn_active = True
        for piece in pieces:
            self.chunks.incref(piece)
        self.uncounted[pieces[0]] = Uncounted(pieces, read)

    def count_the_rest(self) -> None:
        while self.uncounted:
            self.count_references(self.uncounted.popitem()[1].read())

    def commit(self) -> None:
        self._is_due |= self.txn_active
        self.txn_active = False
        if not self.is_held:
            self.write_if_committed()

    def write_if_committed(self) -> None:
        if not self._is_due or self.txn_active:
            return
        self.count_the_rest()
        self.security_manager.save(self.manifest, self.key)
        draft = os.path.join(self.path, "chunks.tmp")
        with IntegrityCheckedFile(draft, write=True, filename="chunks") as file:
            self.chunks.write(file)
        os.replace(draft, os.path.join(self.path, "chunks"))
        self.cache_config.integrity["chunks"] = file.integrity_data
        self.cache_config.save(self.manifest, self.key)
        self._is_due = self.txn_active = False


def open_cache(repository: Any, manifest: Any, folder: Path, lock_wait: int) -> CountsCache:
    """Call only once the manifest is known to be the newest, and its key the right one."""

    def attempt() -> CountsCache:
        with ignore_invalid_archive_tam():  # See `parse_record`.
            return CountsCache(repository, manifest, lock_wait)

    borg.cache.cache_if_remote = _decrypting
    try:
        return attempt()
    except Exception as error:  # A damaged cache makes Borg raise a dozen kinds.
        if not (folder.exists() and _may_be_at_fault(error, folder)):
            raise
        log.warning("Borg's cache is rebuilt: %r", error)
    SecurityManager(repository).save(manifest, manifest.key)
    if os.access(folder, os.W_OK):
        Lock(str(folder / "lock"), exclusive=True, timeout=lock_wait).acquire()
    discard_folder(folder)
    return attempt()


def _may_be_at_fault(error: Exception, folder: Path) -> bool:
    if shortage_behind(error):
        return False
    if isinstance(error, OSError) and error.errno:
        is_inside = isinstance(error.filename, str) and Path(error.filename).is_relative_to(folder)
        return is_inside and error.errno not in NO_SPACE
    return isinstance(error, FileIntegrityError) or not isinstance(error, _NOT_ITS_FAULT)


@contextlib.contextmanager
def _decrypting(repository: Any, decrypted_cache: Any) -> Iterator[Any]:
    """Borg's own would keep a server's lists of files in the temporary folder, decrypted."""

    def decrypt(chunk_id: bytes, stored: bytes) -> tuple[int, bytes]:
        return len(stored), decrypted_cache.decrypt(chunk_id, stored)

    is_remote = isinstance(repository, RemoteRepository)
    with (RepositoryCache if is_remote else RepositoryNoCache)(repository) as source:
        yield RepositoryNoCache(source, decrypt)

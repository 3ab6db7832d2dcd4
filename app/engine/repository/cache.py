"""Opens Borg's cache of reference counts, and rebuilds it if it is unusable."""

import contextlib
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import borg.cache
from borg.cache import Cache, SecurityManager
from borg.crypto.file_integrity import FileIntegrityError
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


def open_cache(repository: Any, manifest: Any, folder: Path, lock_wait: int) -> Any:
    """Call only once the manifest is known to be the newest, and its key the right one."""

    def attempt() -> Any:
        with ignore_invalid_archive_tam():  # See `parse_record`.
            return Cache(repository, manifest.key, manifest, lock_wait=lock_wait, cache_mode="d")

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

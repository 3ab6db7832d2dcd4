"""A damaged repository, opened for writing without Borg's cache, which trusts too much."""

import contextlib
import logging
import os
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

from borg.cache import Cache, SecurityManager
from borg.compress import CompressionSpec
from borg.crypto.file_integrity import IntegrityCheckedFile
from borg.crypto.key import AESKeyBase, PlaintextKey, UnsupportedPayloadError, key_factory
from borg.crypto.low_level import CryptoError
from borg.hashindex import NSIndex
from borg.helpers import Error, Manifest
from borg.repository import Repository

from app.domain.errors import HaypileError, Reason
from app.engine.repair.reading import DAMAGE, Reader, chunk_ids, replace_chunk, stored_chunk
from app.engine.repository.counter import secure_counter
from app.engine.repository.local_index import load_index
from app.jobs.tasks import RepoSpec

log = logging.getLogger(__name__)

_OUTDATED = (Cache.RepositoryReplay, Cache.RepositoryIDNotUnique)


class Patient:
    def __init__(
        self, repo: RepoSpec, repository: Any, doubted: Iterable[str], tick: Callable[[], None]
    ):
        self.repository, self._tick = repository, tick
        self._is_local = isinstance(repository, Repository)
        self.has_lost_commit = False
        self.can_write = True
        """False where starting a transaction would make Borg drop its index or a commit."""
        if self._is_local:
            self._load_index()
        self.good = NSIndex()
        """The chunks that can be read, as far as is known."""
        for chunk_id in chunk_ids(repository):
            self.good[chunk_id] = 0, 0
        self.key = self._key(repo)
        self.reader = Reader(repository, self.key)
        self.manifest = self._manifest()
        """None if it is lost."""
        self.spoilt: set[bytes] = set()
        """In the index, and unreadable."""
        for chunk_id in set(map(bytes.fromhex, doubted)) - {Manifest.MANIFEST_ID}:
            tick()
            if chunk_id in self.good and not self.reader.can_read(chunk_id):
                del self.good[chunk_id]
                self.spoilt.add(chunk_id)
        self._has_begun = False

    def begin(self) -> None:
        if not self._has_begun and isinstance(self.key, AESKeyBase):
            secure_counter(self.repository, self._tick)
        self._has_begun = True

    def store(self, chunk_id: bytes, data: bytes) -> None:
        self.begin()
        stored = self.key.encrypt(data)
        if chunk_id not in self.spoilt:
            self.repository.put(chunk_id, stored)
        elif replace_chunk(self.repository, chunk_id, stored):
            self.spoilt.remove(chunk_id)

    def commit(self) -> None:
        """Compaction would stop at the first damaged segment."""
        if self._has_begun:
            self.manifest.write()  # Its counter must stay the highest.
            self.repository.commit(compact=False)

    def _load_index(self) -> None:
        index = load_index(self.repository, self._tick)
        self.repository.index = index.places
        self.has_lost_commit = index.lost_commit is not None
        last = max(index.segments, default=None)
        is_current = last == self.repository.get_index_transaction_id() and not index.is_damaged
        self.can_write = is_current and not self.has_lost_commit and self._has_hints(last)

    def _has_hints(self, transaction: int | None) -> bool:
        path = os.path.join(self.repository.path, f"hints.{transaction}")
        try:
            integrity = self.repository._read_integrity(transaction, b"hints")
            with IntegrityCheckedFile(path, write=False, integrity_data=integrity) as file:
                file.read()
        except (Error, OSError):
            return False
        return True

    def _key(self, repo: RepoSpec) -> Any:
        """The manifest comes first, since it has the latest counter."""
        for chunk_id in chain([Manifest.MANIFEST_ID], chunk_ids(self.repository)):
            if stored := stored_chunk(self.repository, chunk_id):
                with contextlib.suppress(UnsupportedPayloadError):
                    key = key_factory(self.repository, stored)
                    if repo.has_key and isinstance(key, PlaintextKey):
                        raise HaypileError(Reason.DESTINATION_REPLACED, repo.address)
                    key.compressor = CompressionSpec("zstd,3").compressor
                    return key
        raise HaypileError(Reason.REPOSITORY_DAMAGED, repo.address, detail="no chunk can be read")

    def _manifest(self) -> Any:
        """An older one can come to light when the newest is lost. To Borg's repair, every
        backup since would be garbage."""
        if stored_chunk(self.repository, Manifest.MANIFEST_ID) is None:
            return None
        try:
            manifest, _ = Manifest.load(self.repository, (Manifest.Operation.CHECK,), key=self.key)
            SecurityManager(self.repository).assert_no_manifest_replay(manifest, self.key)
        except (*DAMAGE, *_OUTDATED, CryptoError, ValueError) as error:
            log.warning("The manifest cannot be used: %s", error)
            return None
        return manifest

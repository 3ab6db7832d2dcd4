"""A repository that is open for a check or a repair: any part of it may be damaged.

Borg's own way of opening would replace a damaged index and undo a transaction whose commit is
lost, and its cache trusts that every chunk is there.
"""

import contextlib
import logging
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from borg.compress import CompressionSpec
from borg.crypto.key import AESKeyBase, UnsupportedPayloadError, key_factory
from borg.crypto.low_level import CryptoError
from borg.helpers import Manifest

from app.domain.errors import HaypileError, Reason
from app.engine.repository.base import Repository
from app.engine.repository.chunks import UnreadableError
from app.engine.repository.counter import secure_counter
from app.engine.repository.primitives import new_id_table

log = logging.getLogger(__name__)


class UnlistableError(Exception):
    """A server has lost its index, and damage keeps it from making a new one. Only a repair can."""


class DamagedRepository:
    def __init__(self, repository: Repository, tick: Callable[[], None]):
        """`repository` must be connected `as_found`. It gets its key and manifest here."""
        self.repository, self._tick = repository, tick
        self.index = repository.load_index(tick)
        """None for a server, which shows neither its index nor its segments."""
        self.present = self.index.positions if self.index else self._list()
        """The ids that the index holds."""
        self.bad: set[bytes] = set()
        """Chunks that turned out to be damaged or missing."""
        self.has_key = self._find_key()
        """False if no chunk is left whose first byte tells the key's type."""
        repository.manifest = self._load_manifest() if self.has_key else None
        self._is_writing = False

    @property
    def has_manifest(self) -> bool:
        return self.repository.manifest is not None

    def has(self, chunk_id: bytes) -> bool:
        """Whether the chunk is in the index, and not known to be bad."""
        return chunk_id in self.present and chunk_id not in self.bad

    def read(self, chunk_id: bytes) -> bytes | memoryview:
        """Raises UnreadableError, and notes the chunk as bad."""
        try:
            stored = self.repository.fetch(chunk_id) if chunk_id in self.present else None
            if stored and not self.has_key:
                return stored
            if not stored:
                raise UnreadableError(chunk_id)
            return self.repository.decoder.decode(chunk_id, stored)
        except UnreadableError:
            self.bad.add(chunk_id)
            raise

    def verify_chunks(self, chunk_ids: Iterable[bytes]) -> None:
        """Reads the chunks, to find bad ones. One not in the index is bad only if it is needed."""
        for chunk_id in chunk_ids:
            self._tick()
            if chunk_id in self.present:
                with contextlib.suppress(UnreadableError):
                    self.read(chunk_id)

    # For a repair.

    def prepare_repair(self, suspects: Iterable[str]) -> None:
        repository = self.repository
        if not self.has_key:
            detail = "no chunk can be read"
            raise HaypileError(Reason.REPOSITORY_DAMAGED, repository.spec.address, detail=detail)
        repository.key.compressor = CompressionSpec("zstd,3").compressor
        # An older manifest can come to light when the newest is lost. To Borg's repair, every
        # backup since would be garbage.
        if self.has_manifest and repository.is_older_copy():
            log.warning("The manifest cannot be used: a newer one has been seen")
            repository.manifest = None
        self.verify_chunks(set(map(bytes.fromhex, suspects)) - {Manifest.MANIFEST_ID})

    @property
    def has_lost_commit(self) -> bool:
        return self.index is not None and self.index.lost_commit is not None

    def can_write(self) -> bool:
        return self.index is None or self.repository.can_be_written_to(self.index)

    def begin_writing(self) -> None:
        if not self._is_writing and isinstance(self.repository.key, AESKeyBase):
            secure_counter(self.repository, self._tick)
            self.repository.leap_after_others()
        self._is_writing = True

    def store(self, chunk_id: bytes, data: bytes) -> None:
        self.begin_writing()
        stored = self.repository.key.encrypt(data)
        if chunk_id not in self.bad:
            self.repository.borg.put(chunk_id, stored)
        elif self.repository.replace_damaged(chunk_id, stored):
            self.bad.remove(chunk_id)

    def commit(self) -> None:
        """Also writes a new manifest, since its encryption counter must stay the highest."""
        if self._is_writing:
            self.repository.commit()

    def _list(self) -> Any:
        present = new_id_table()
        try:
            for chunk_id in self.repository.chunk_ids():
                present[chunk_id] = 0, 0
        except Exception as error:
            if not self.repository.is_damage(error):
                raise
            log.warning("The server cannot list what it holds: %s", error)
            raise UnlistableError from None
        return present

    def _find_key(self) -> bool:
        """Every chunk starts with its key's type. The manifest also has the latest counter."""
        others: Iterator[bytes] = (chunk_id for chunk_id, _ in self.present.iteritems())
        for chunk_id in chain([Manifest.MANIFEST_ID], others):
            if stored := self.repository.fetch(chunk_id):
                with contextlib.suppress(UnsupportedPayloadError):
                    self.repository.use_key(key_factory(self.repository.borg, stored))
                    return True
        return False

    def _load_manifest(self) -> Any:
        repository = self.repository
        if Manifest.MANIFEST_ID in self.present:
            try:
                operations = (Manifest.Operation.CHECK,)
                return Manifest.load(repository.borg, operations, key=repository.key)[0]
            except Exception as error:
                if not (repository.is_damage(error) or isinstance(error, CryptoError | ValueError)):
                    raise
                log.warning("The manifest is damaged: %s", error)
        return None

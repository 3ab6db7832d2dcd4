"""A repository that is open for a check."""

import contextlib
import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from borg.cache import assert_secure
from borg.crypto.key import PlaintextKey, UnsupportedPayloadError, key_factory
from borg.crypto.low_level import CryptoError
from borg.helpers import IntegrityError, Manifest
from borg.repository import Repository

from app.borg.tasks import Repo
from app.engine import patches
from app.engine.holders import Holders
from app.engine.keys import KeyCopy
from app.engine.session import LOCK_WAIT, require_same_repository, when_unlocked
from app.engine.verify.decoding import Decoder, UnreadableError
from app.engine.verify.local_index import LocalIndex, load_index
from app.errors import HaypileError, Reason

log = logging.getLogger(__name__)

UNREADABLE = (IntegrityError, Repository.ObjectNotFound)
_UNREADABLE_HERE = (*UNREADABLE, OSError)


@dataclass
class Store:
    repository: Any
    present: Any
    """The ids that the index holds."""
    key: Any
    """None if no chunk is left that tells its kind."""
    manifest: Any
    """None if it is damaged."""
    bad: set[bytes] = field(default_factory=set)
    """Chunks that turned out damaged or missing."""

    def __post_init__(self) -> None:
        self.key_copy = KeyCopy.for_decrypting(self.key) if self.key else None
        self.decoder = Decoder(self.key_copy) if self.key_copy else None

    def read(self, chunk_id: bytes) -> bytes | memoryview:
        """Raises UnreadableError, and notes the chunk as bad."""
        is_local = isinstance(self.repository, Repository)
        try:
            if chunk_id not in self.present:
                raise UnreadableError(f"chunk {chunk_id.hex()} is missing")
            try:
                stored: bytes = self.repository.get(chunk_id)
            except _UNREADABLE_HERE if is_local else UNREADABLE as error:
                raise UnreadableError(f"chunk {chunk_id.hex()}: {error}") from None
            return self.decoder.decode(chunk_id, stored) if self.decoder else stored
        except UnreadableError:
            self.bad.add(chunk_id)
            raise

    def examine(self, chunk_id: bytes) -> None:
        """What the index lacks is bad only if an archive turns out to need it."""
        if chunk_id in self.present:
            with contextlib.suppress(UnreadableError):
                self.read(chunk_id)


@contextlib.contextmanager
def open_untouched(
    repo: Repo, while_waiting: Callable[[], None], tick: Callable[[], None]
) -> Iterator[tuple[Store, LocalIndex]]:
    """Borg's own way replaces a damaged index, and undoes a transaction whose commit is lost."""
    patches.apply(repo.password)
    require_same_repository(repo)
    can_lock = not os.statvfs(repo.folder).f_flag & os.ST_RDONLY
    with Holders(repo.folders.lock(repo.id)).recorded(), contextlib.ExitStack() as stack:
        repository = Repository(os.fsdecode(repo.folder), lock_wait=LOCK_WAIT, lock=can_lock)
        when_unlocked(lambda: stack.enter_context(repository), while_waiting)
        index = load_index(repository, tick)
        repository.index = index.places
        key = _key(repository)
        if repo.has_key and isinstance(key, PlaintextKey):
            raise HaypileError(
                Reason.DESTINATION_REPLACED, repo.folder, detail="no longer encrypted"
            )
        manifest = _manifest(repository, key)
        # With a damaged index, an older manifest may stand in for one that cannot be reached.
        if manifest and not index.is_damaged:
            when_unlocked(lambda: assert_secure(repository, manifest, LOCK_WAIT), while_waiting)
        yield Store(repository, index.places, key, manifest), index


def _key(repository: Any) -> Any:
    """Every chunk starts with the kind of its key."""
    for chunk_id, _ in repository.index.iteritems():
        try:
            stored = repository.get(chunk_id)
        except _UNREADABLE_HERE as error:
            if isinstance(error, PermissionError):
                raise
            continue
        with contextlib.suppress(UnsupportedPayloadError):
            return key_factory(repository, stored)
    return None


def _manifest(repository: Any, key: Any) -> Any:
    if key and Manifest.MANIFEST_ID in repository.index:
        try:
            return Manifest.load(repository, (Manifest.Operation.CHECK,), key=key)[0]
        except (*_UNREADABLE_HERE, CryptoError, ValueError) as error:
            log.warning("The manifest is damaged: %s", error)
    return None

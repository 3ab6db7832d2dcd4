"""A repository that is open for a check."""

import contextlib
import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from borg.cache import assert_secure
from borg.constants import LIST_SCAN_LIMIT
from borg.crypto.key import PlaintextKey, UnsupportedPayloadError, key_factory
from borg.crypto.low_level import CryptoError
from borg.hashindex import NSIndex
from borg.helpers import IntegrityError, Manifest
from borg.repository import Repository

from app.domain.errors import HaypileError, Reason
from app.engine.check.decoding import Decoder, UnreadableError
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.local_index import LocalIndex, load_index
from app.engine.repository.session import (
    LOCK_WAIT,
    open_repository,
    require_same_repository,
    when_unlocked,
)
from app.jobs.tasks import RepoSpec

log = logging.getLogger(__name__)


class Store:
    def __init__(self, repo: RepoSpec, repository: Any, present: Any):
        self._repo, self.repository = repo, repository
        self.present = present
        """The ids that the index holds."""
        self.bad: set[bytes] = set()
        """Chunks that turned out damaged or missing."""
        self.key = self._find_key()
        """None if no chunk is left that tells its kind."""
        if repo.has_key and isinstance(self.key, PlaintextKey):
            raise HaypileError(
                Reason.DESTINATION_REPLACED, repo.address, detail="no longer encrypted"
            )
        self.key_copy = KeyCopy.for_decrypting(self.key) if self.key else None
        self.decoder = Decoder(self.key_copy) if self.key_copy else None
        self.manifest = self._load_manifest()
        """None if it is damaged."""

    def read(self, chunk_id: bytes) -> bytes | memoryview:
        """Raises UnreadableError, and notes the chunk as bad."""
        try:
            stored = fetch(self.repository, chunk_id) if chunk_id in self.present else None
            if stored is None:
                raise UnreadableError(f"chunk {chunk_id.hex()} is damaged or missing")
            return self.decoder.decode(chunk_id, stored) if self.decoder else stored
        except UnreadableError:
            self.bad.add(chunk_id)
            raise

    def examine(self, ids: Iterable[bytes], tick: Callable[[], None]) -> None:
        """What the index lacks is bad only if an archive turns out to need it."""
        for chunk_id in ids:
            tick()
            if chunk_id in self.present:
                with contextlib.suppress(UnreadableError):
                    self.read(chunk_id)

    def require_presence(self) -> None:
        """A drive that was pulled looks like damage. A server that is gone does not."""
        if not self._repo.server:
            require_same_repository(self._repo)

    def require_fresh(self, while_waiting: Callable[[], None]) -> None:
        if manifest := self.manifest:
            when_unlocked(
                lambda: assert_secure(self.repository, manifest, LOCK_WAIT), while_waiting
            )

    def _find_key(self) -> Any:
        """Every chunk starts with the kind of its key."""
        for chunk_id, _ in self.present.iteritems():
            if stored := fetch(self.repository, chunk_id):
                with contextlib.suppress(UnsupportedPayloadError):
                    return key_factory(self.repository, stored)
        return None

    def _load_manifest(self) -> Any:
        if self.key and Manifest.MANIFEST_ID in self.present:
            try:
                return Manifest.load(self.repository, (Manifest.Operation.CHECK,), key=self.key)[0]
            except Exception as error:
                if not (is_unreadable(error) or isinstance(error, CryptoError | ValueError)):
                    raise
                log.warning("The manifest is damaged: %s", error)
        return None


def is_unreadable(error: Exception) -> bool:
    """Whether reading one object failed, as opposed to the way to the repository."""
    if on_server := getattr(error, "exception_class", None):
        return on_server in ("FileNotFoundError", "OSError")
    if isinstance(error, OSError):
        return not isinstance(error, PermissionError | ConnectionError | TimeoutError)
    return isinstance(error, IntegrityError | Repository.ObjectNotFound)


def fetch(repository: Any, chunk_id: bytes) -> bytes | None:
    try:
        stored: bytes = repository.get(chunk_id)
    except Exception as error:
        if not is_unreadable(error):
            raise
        return None
    return stored


@contextlib.contextmanager
def open_untouched(
    repo: RepoSpec, while_waiting: Callable[[], None], tick: Callable[[], None]
) -> Iterator[tuple[Store, LocalIndex]]:
    """Borg's own way replaces a damaged index, and undoes a transaction whose commit is lost."""
    with open_repository(repo, while_waiting, as_found=True) as repository:
        index = load_index(repository, tick)
        repository.index = index.places
        store = Store(repo, repository, index.places)
        # With a damaged index, an older manifest may stand in for one that cannot be reached.
        if not index.is_damaged:
            store.require_fresh(while_waiting)
        yield store, index


@contextlib.contextmanager
def open_remote(repo: RepoSpec, while_waiting: Callable[[], None]) -> Iterator[Store]:
    with open_repository(repo, while_waiting) as repository:
        present, marker = NSIndex(), None
        while ids := repository.list(limit=LIST_SCAN_LIMIT, marker=marker):
            for marker in ids:
                present[marker] = 0, 0
        store = Store(repo, repository, present)
        store.require_fresh(while_waiting)
        yield store

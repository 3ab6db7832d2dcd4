"""Mends a repository's encryption counter. It leaps ahead, and is never restored from a copy."""

import contextlib
import logging
import os
from collections.abc import Callable

from borg.crypto.key import Blake2KeyfileKey, Blake2RepoKey, KeyfileKey, PassphraseKey, RepoKey
from borg.helpers import Error, Manifest

from app.engine.repository.base import Repository
from app.engine.repository.nonce import LeapingNonceManager, leap_from, write_counter

log = logging.getLogger(__name__)

_ENCRYPTED = {
    kind.TYPE for kind in (KeyfileKey, PassphraseKey, RepoKey, Blake2KeyfileKey, Blake2RepoKey)
}
_COUNTER = slice(33, 41)


def repair_counter_file(repository: Repository, tick: Callable[[], None]) -> bool:
    """Rewrites a folder's or drive's garbled `nonce` file, with which Borg refuses to write."""
    with contextlib.suppress(Error, ValueError):
        repository.borg.get_free_nonce()
        return False
    write_counter(os.path.join(repository.borg.path, "nonce"), _unused_counter(repository, tick))
    log.warning("The encryption counter was damaged, and has moved ahead")
    return True


def secure_counter(repository: Repository, tick: Callable[[], None]) -> None:
    """Call before encrypting with a key that may not have got its counter from the manifest."""
    if repository.borg.get_free_nonce() is None:
        repository.borg.commit_nonce_reservation(_unused_counter(repository, tick), None)


def _unused_counter(repository: Repository, tick: Callable[[], None]) -> int:
    highest = LeapingNonceManager(repository.borg, 0).local_counter() or 0
    has_manifest = repository.fetch(Manifest.MANIFEST_ID) is not None
    for chunk_id in [Manifest.MANIFEST_ID] if has_manifest else repository.chunk_ids():
        tick()
        if (stored := repository.fetch(chunk_id)) and stored[0] in _ENCRYPTED:
            highest = max(highest, int.from_bytes(stored[_COUNTER], "big"))
    return leap_from(highest)

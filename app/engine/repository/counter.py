"""Keeps the encryption counter ahead of every value that was ever used.

Borg takes the highest of its file in the repository, its file on this computer and the manifest's
counter. Where damage has cost one of them, the counter leaps. It is never put back from a copy.
"""

import contextlib
import logging
import os
from collections.abc import Callable

from borg.crypto.key import Blake2KeyfileKey, Blake2RepoKey, KeyfileKey, PassphraseKey, RepoKey
from borg.crypto.nonces import NonceManager
from borg.helpers import Error, Manifest
from borg.platform import SaveFile

from app.engine.repository.base import Repository

log = logging.getLogger(__name__)

LEAP = 1 << 48
"""More than interrupted runs on other computers can have used, and 1/65,536 of all there is."""

_ENCRYPTED = {
    kind.TYPE for kind in (KeyfileKey, PassphraseKey, RepoKey, Blake2KeyfileKey, Blake2RepoKey)
}
_COUNTER = slice(33, 41)


def repair_counter_file(repository: Repository, tick: Callable[[], None]) -> bool:
    """For a folder or drive. While that file is garbled, Borg refuses to write."""
    with contextlib.suppress(Error, ValueError):
        repository.borg.get_free_nonce()
        return False
    counter = _beyond_all(repository, tick)
    with SaveFile(os.path.join(repository.borg.path, "nonce")) as file:
        file.write(f"{counter:016x}")
    log.warning("The encryption counter was damaged, and has moved ahead")
    return True


def secure_counter(repository: Repository, tick: Callable[[], None]) -> None:
    """Before encrypting with a key that did not come from the manifest."""
    if repository.borg.get_free_nonce() is None:
        repository.borg.commit_nonce_reservation(_beyond_all(repository, tick), None)


def _beyond_all(repository: Repository, tick: Callable[[], None]) -> int:
    highest: int = NonceManager(repository.borg, 0).get_local_free_nonce() or 0
    has_manifest = repository.fetch(Manifest.MANIFEST_ID) is not None
    for chunk_id in [Manifest.MANIFEST_ID] if has_manifest else repository.chunk_ids():
        tick()
        if (stored := repository.fetch(chunk_id)) and stored[0] in _ENCRYPTED:
            highest = max(highest, int.from_bytes(stored[_COUNTER], "big"))
    return highest + LEAP

"""Keeps the encryption counter (Borg's nonce) ahead of every value that was ever used.

Borg takes the highest of the `nonce` file in the repository, the one on this computer, and the
manifest's counter. Where one is lost or may be outdated, the counter leaps ahead. It leaps at
random, so that two copies of a repository that both do so still do not meet.
"""

import logging
import secrets
from typing import Any

from borg.crypto.nonces import MAX_REPRESENTABLE_NONCE, NonceManager
from borg.helpers import Error
from borg.platform import SaveFile

log = logging.getLogger(__name__)

SHORTEST_LEAP = 1 << 48
"""More than lost runs can have used, and 1/65,536 of all there is."""
_LONGEST_LEAP_SHARE = 1024
BYTES_FOR_A_COUNTER = 16
_MOST_RESERVED_AT_ONCE = 1 << 32
"""So that huge files that are mostly holes cannot use up what a leap allows for."""


def reserve(key: Any, size: int) -> range:
    """Counters for someone else to encrypt up to `size` bytes with. Empty if the key needs none.

    Borg has recorded them as used, and the key's own counter, and so the manifest's, is above them.
    """
    if not hasattr(key, "nonce_manager"):
        return range(0)
    count = min(size // BYTES_FOR_A_COUNTER, _MOST_RESERVED_AT_ONCE)
    first = key.nonce_manager.ensure_reservation(key.cipher.next_iv(), count)
    key.cipher.set_iv(first + count)
    return range(first, first + count)


def leap_from(highest: int) -> int:
    longest = (MAX_REPRESENTABLE_NONCE - highest) // _LONGEST_LEAP_SHARE
    return highest + SHORTEST_LEAP + secrets.randbelow(longest)


def write_counter(path: str, counter: int) -> None:
    with SaveFile(path) as file:
        file.write(f"{counter:016x}")


class LeapingNonceManager(NonceManager):  # type: ignore[misc]
    """Leaps if this computer has no counter for a repository that has been written to."""

    def local_counter(self) -> int | None:
        try:
            counter: int | None = self.get_local_free_nonce()
        except (Error, PermissionError, ValueError):
            log.warning("This computer's encryption counter is unusable")
            return None
        return counter

    def leap(self) -> None:
        known = (self.local_counter(), self.get_repo_free_nonce(), self.manifest_nonce)
        write_counter(self.nonce_file, leap_from(max(each or 0 for each in known)))

    def ensure_reservation(self, nonce: int, nonce_space_needed: int) -> Any:
        if not self.end_of_nonce_reservation and self.manifest_nonce and not self.local_counter():
            self.leap()
        return super().ensure_reservation(nonce, nonce_space_needed)

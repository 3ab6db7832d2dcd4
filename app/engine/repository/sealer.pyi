from collections.abc import Callable, Container
from typing import TypeAlias

from app.engine.repository.key_copy import KeyCopy

SealedChunk: TypeAlias = tuple[bytes, int, int, bytes]
"""An id, a size, a stored size, and what is stored.

Where the last is shorter than that, it is only compressed, and the writer has to seal it.
"""

class Sealer:
    id_hash: Callable[[bytes], bytes]
    chunk_seed: int

    def __init__(self, key: KeyCopy, compression: str, known: Container[bytes] = ()) -> None:
        """It encrypts nothing until `allow` is called."""

    def allow(self, counters: range) -> None:
        """Takes counters from `nonce.reserve`, in place of what is left of the last."""

    def seal(self, data: bytes | memoryview | int) -> SealedChunk:
        """An int means that many zeros. A known chunk is neither compressed nor encrypted."""

    def seal_anew(self, data: bytes | memoryview | int) -> SealedChunk:
        """Like `seal`, as if no chunk were known."""

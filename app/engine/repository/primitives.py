"""The parts of Borg that the engine uses without a repository."""

from collections.abc import Iterator
from typing import Any

from borg import platform, xattr
from borg.chunker import get_chunker
from borg.constants import CHUNK_MAX_EXP, CHUNK_MIN_EXP, CHUNKER_PARAMS, zeros
from borg.hashindex import NSIndex

__all__ = ["platform", "xattr", "zeros"]

ONE_CHUNK_UP_TO: int = 1 << CHUNK_MIN_EXP
MAX_CHUNK_BYTES: int = 1 << CHUNK_MAX_EXP


class Chunker:
    """Cuts a stream where Borg would, for the key that has this seed."""

    def __init__(self, seed: int):
        self._chunker = get_chunker(*CHUNKER_PARAMS, seed=seed, sparse=False)

    def cut(self, stream: object) -> Iterator[bytes | int]:
        """Yields chunks. An int means that many zeros, so `bytes()` turns either into the data."""
        for chunk in self._chunker.chunkify(stream):
            # Borg reuses its buffer, so each chunk is copied before the next is taken.
            yield chunk.meta["size"] if chunk.data is None else bytes(chunk.data)


def new_id_table() -> Any:
    """A far smaller `set` of chunk ids. Add one with `table[chunk_id] = 0, 0`."""
    return NSIndex()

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
        return map(copied, self.cut_in_place(stream))

    def cut_in_place(self, stream: object) -> Iterator[memoryview | int]:
        """Like `cut`, but each chunk is valid only until the next is taken."""
        for chunk in self._chunker.chunkify(stream):
            yield chunk.meta["size"] if chunk.data is None else chunk.data


def copied(chunk: bytes | memoryview | int) -> bytes | int:
    return chunk if isinstance(chunk, int) else bytes(chunk)


def new_id_table() -> Any:
    """A far smaller `set` of chunk ids. Add one with `table[chunk_id] = 0, 0`."""
    return NSIndex()

from collections.abc import Callable
from typing import NamedTuple

HEADER_BYTES: int
"""What a segment adds to each chunk."""

class Chunks(NamedTuple):
    """Entries that follow each other. Each takes a header and its stored size."""

    ids: list[bytes]
    sizes: list[int]
    stored_sizes: list[int]
    start: int
    """Where in memory the first begins."""

def write_entry(memory: memoryview, at: int, chunk_id: bytes, stored_size: int, data: bytes) -> int:
    """Returns where the entry ends.

    Data shorter than `stored_size` is only compressed, and the entry needs `seal_entry`.
    """

def seal_entry(
    memory: memoryview,
    at: int,
    chunk_id: bytes,
    stored_size: int,
    seal: Callable[[memoryview], bytes],
) -> None:
    """Makes the entry fit for a segment, unless it is already."""

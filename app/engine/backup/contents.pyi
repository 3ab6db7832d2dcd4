from collections.abc import Callable, Iterable

from app.engine.repository.primitives import Chunker
from app.engine.syscalls import Status

HOLE: int
"""Holes are skipped in aligned units of this size, each of which is one chunk of zeros."""

class Contents:
    def __init__(self, descriptor: int, status: Status, before_disk: Callable[[], None]) -> None:
        """Reads a small file if it is cached, or else asks the disk for it without waiting."""

    def starts_with(self, start: bytes) -> bool:
        """Ask before `chunks`."""

    def chunks(self, chunker: Chunker) -> Iterable[bytes | memoryview | int]:
        """Up to the file's true end, whatever its status said. See `Chunker.cut_in_place`."""

    def read(self, wanted: int) -> bytes:
        """For the chunker. Returns no bytes at a hole and at the end."""

    def forget(self) -> None:
        """Drops the pages that were not in the page cache before we read them."""

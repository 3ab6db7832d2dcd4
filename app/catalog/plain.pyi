from collections.abc import Callable, Iterable

class File:
    @property
    def chunks(self) -> tuple[tuple[bytes, int, int], ...]: ...
    @property
    def mode(self) -> int: ...
    @property
    def mtime(self) -> int: ...
    @property
    def uid(self) -> int: ...
    @property
    def gid(self) -> int: ...
    @property
    def user(self) -> bytes | None: ...
    @property
    def group(self) -> bytes | None: ...
    @property
    def has_links(self) -> bool: ...

def pack_all(
    prefix: bytes,
    names: Iterable[bytes],
    statuses: Iterable[object],
    chunk_ids: list[bytes],
    stored_sizes: list[int],
    owner_names: Callable[[int, int], tuple[bytes | None, bytes | None]],
) -> list[bytes]:
    """What `items.pack` gives for each file. Every file that is not empty takes the next chunk.

    Their times lie between 1970 and 2262.
    """

def read(packed: bytes) -> File | None:
    """Parses a plain file's item. Returns None for any other item, which needs `items.unpack`."""

def summarise_all(
    packed_items: Iterable[bytes], otherwise: Callable[[bytes], tuple[int, int, int]]
) -> tuple[list[int], list[int], list[int]]:
    """Modes, times and content keys, in columns. `otherwise` handles items that are not plain."""

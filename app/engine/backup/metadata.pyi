from collections.abc import Sequence

from app.catalog.items import Item
from app.engine.repository.chunks import ChunkRef
from app.engine.syscalls import Status

def owner_names(uid: int, gid: int) -> tuple[bytes | None, bytes | None]: ...
def describe(
    path: bytes, status: Status, descriptor: int | None, chunks: Sequence[ChunkRef] | None = None
) -> Item:
    """The item, with its keys in order. Only with `chunks` does it have those and a size."""

from collections.abc import Callable, Iterable

from app.engine.backup.collector import Collector
from app.engine.backup.contents import Contents
from app.engine.backup.stamps import Stamper
from app.engine.repository.chunks import ChunkRef
from app.engine.repository.sealer import SealedChunk
from app.engine.syscalls import Status

class Reading:
    name: bytes
    before: Status
    descriptor: int
    contents: Contents
    stamp: bytes

    # These are set by `finish`.
    chunks: list[ChunkRef]
    packed: bytes
    """The item, with the stored sizes that its chunks have if they are new to the repository."""
    size: int
    has_changed: bool

    def __init__(
        self,
        prefix: bytes,
        name: bytes,
        before: Status,
        descriptor: int,
        copy: int | None,
        stamper: Stamper,
        before_disk: Callable[[], None],
    ) -> None:
        """Stamps and describes the open file. Its contents come from `copy`, if there is one."""

    def finish(self, sealed_chunks: Iterable[SealedChunk], collector: Collector) -> None:
        """Passes the chunks of `contents` on, and packs the item."""

from collections.abc import Callable, Iterable

from app.domain.run import NoteKind
from app.engine.backup.reading import Reading
from app.engine.backup.results import Result
from app.engine.repository.chunks import ChunkRef
from app.engine.repository.sealer import SealedChunk

SLOT_BYTES: int

class Collector:
    def __init__(
        self, slot: memoryview, exchange: Callable[[list[Result], bool], memoryview]
    ) -> None:
        """`exchange` takes a slot's results and whether they are the last, and gives the next."""

    def add_chunk(self, chunk: SealedChunk) -> ChunkRef:
        """Adds it to the current file."""

    def finish(
        self, files: Iterable[Reading], doubt: NoteKind | None = None, is_database: bool = False
    ) -> None:
        """Ends the current file. Only a database gives several."""

    def restart(self) -> None:
        """Discards the current file's chunks."""

    def fail(self, error: OSError) -> None:
        """Discards the current file."""

    def end_group(self) -> None:
        """Keeps the files so far from sharing a result with those that follow."""

    def send(self, is_last: bool) -> None: ...

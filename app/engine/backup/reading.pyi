from abc import ABC, abstractmethod
from collections.abc import Callable

from app.engine.backup.collector import Collector
from app.engine.backup.file_reader import FolderToRead
from app.engine.repository.chunks import ChunkRef
from app.engine.repository.sealer import Sealer
from app.engine.syscalls import Status

class Reading:
    """One attempt at a file."""

    name: bytes
    before: Status
    descriptor: int
    stamp: bytes

    # These are set once it has been read to its end.
    chunks: list[ChunkRef]
    packed: bytes
    """The item, with the stored sizes that its chunks have if they are new to the repository."""
    size: int
    has_changed: bool

class Reader(ABC):
    """Its subclass decides about the files for which one reading does not do."""

    sealer: Sealer
    collector: Collector
    folder: FolderToRead
    folder_fd: int

    def __init__(
        self,
        sealer: Sealer,
        collector: Collector,
        threads: int = 1,
        before_spinning_disk: Callable[[], None] | None = None,
        between_files: Callable[[], None] | None = None,
    ) -> None: ...
    def read(self, folder: FolderToRead, names: list[bytes], sizes: list[int]) -> None:
        """Gives the collector each file, or its error. `sizes` need not be right any more."""

    def open_file(self, name: bytes) -> int: ...
    def read_once(
        self, name: bytes, before: Status, descriptor: int, source: int, is_first: bool
    ) -> Reading:
        """Gives the collector the chunks of `source`, which is the open file or a copy of it."""

    @abstractmethod
    def read_specially(self, file: Reading, starts_as_database: bool) -> bool:
        """May read and finish the file in another way, and then returns True."""

    @abstractmethod
    def read_again(self, file: Reading) -> None:
        """Finishes a file that changed while it was read."""

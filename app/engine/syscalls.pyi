from collections.abc import Callable, Iterable

class Status:
    """Like `os.stat_result`, at a tenth of the cost."""

    @property
    def st_mode(self) -> int: ...
    @property
    def st_dev(self) -> int: ...
    @property
    def st_ino(self) -> int: ...
    @property
    def st_nlink(self) -> int: ...
    @property
    def st_uid(self) -> int: ...
    @property
    def st_gid(self) -> int: ...
    @property
    def st_rdev(self) -> int: ...
    @property
    def st_size(self) -> int: ...
    @property
    def st_blocks(self) -> int: ...
    @property
    def st_mtime_ns(self) -> int: ...
    @property
    def st_ctime_ns(self) -> int: ...

def lstat(name: bytes, folder: int = ...) -> Status: ...
def fstat(descriptor: int) -> Status: ...
def birth_time(path: bytes) -> int | None:
    """In nanoseconds. None where the file system does not tell."""

def names_in(folder: int, most: int) -> set[bytes]:
    """The names in a freshly opened folder. Stops soon after it has more than `most`."""

def lstat_all(
    folder: int, names: list[bytes], untouched: set[bytes], largest: int
) -> tuple[list[Status | None], list[int]]:
    """A status for each name, and the positions of all but regular files up to `largest` bytes.

    The status is None where that failed, and for the `untouched` names.
    """

def stamp(status: Status, context: int) -> bytes: ...
def stamps(statuses: Iterable[Status], context_of: Callable[[int, int], int]) -> list[bytes]:
    """Inode, size, links, mtime and ctime, with a number that stands for the owner and group."""

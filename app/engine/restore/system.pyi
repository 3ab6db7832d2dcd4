class NewFile:
    """A file that is written from its start to its end."""

    def __init__(self, folder: int, name: bytes, permissions: int):
        """Raises FileExistsError if the name is taken, even by a symbolic link."""

    @property
    def descriptor(self) -> int: ...
    @property
    def owner(self) -> tuple[int, int]:
        """The uid and gid that the file system gave it."""

    @property
    def permissions(self) -> int:
        """Those that the file system gave it."""

    def append(self, data: bytes | memoryview) -> None:
        """A large piece goes to the disk at once, and does not stay in the page cache."""

    def append_hole(self, size: int) -> None: ...
    def resize(self, size: int) -> None: ...
    def close(self) -> None: ...

def rename_unless_taken(old: bytes, new: bytes, folder: int = ...) -> bool: ...
def syncfs(descriptor: int) -> None:
    """Raises if anything written to that file system since the last sync was lost."""

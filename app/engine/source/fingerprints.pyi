def fingerprints(paths: list[bytes], settled: int) -> list[bytes]:
    """For each folder: its inode and ctime, as `Qq`, and a hash of 128 bits.

    That covers its own status, the names in it, and the status of each entry but subfolders.
    A folder has no fingerprint, which is `b""`, if it cannot be read, holds a hard-linked file,
    or if anything in it changed at or after the time `settled`, in nanoseconds.
    """

def outdated(paths: list[bytes], known: list[bytes]) -> list[int]:
    """The places of the folders that are there, with another inode or ctime than is known."""

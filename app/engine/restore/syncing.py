"""Waits until what was written is on the disk."""

import errno
import os
import stat

from app.engine.restore.system import syncfs


def sync_entry(path: bytes) -> None:
    """A link or a device has no contents, and is synced with its folder."""
    if stat.S_IFMT(os.lstat(path).st_mode) not in (stat.S_IFREG, stat.S_IFDIR):
        return
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some file systems lack fsync.
            raise
    finally:
        os.close(descriptor)


def sync_file_system(path: bytes) -> None:
    """Raises if anything written there since the last sync was lost."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        syncfs(descriptor)
    finally:
        os.close(descriptor)

"""A stamp stands for a file as it was read. While its stamp is the same, it is not opened."""

import functools
import os
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from app.desktop.mount_table import MountEntry, file_system_identity
from app.engine import syscalls
from app.engine.backup.metadata import owner_names
from app.engine.syscalls import Status

# A change in the same tick of the file system's clock as our read would go unseen.
SETTLING_NS = 2_000_000_000


@functools.cache
def _context(file_system: bytes, uid: int, gid: int) -> int:
    return zlib.crc32(repr((file_system, uid, gid, owner_names(uid, gid))).encode())


class Stamper(NamedTuple):
    file_system: bytes
    stable_inodes: bool

    def stamps(self, statuses: Iterable[Status]) -> list[bytes]:
        where = self.file_system
        if not self.stable_inodes:
            return [b"%d %d %d" % (s.st_size, s.st_mtime_ns, zlib.crc32(where)) for s in statuses]
        return syscalls.stamps(statuses, functools.partial(_context, where))

    def has_settled(self, status: Status, read_at_ns: int) -> bool:
        """False for a time in the future, too."""
        if self.stable_inodes:
            return status.st_ctime_ns < read_at_ns - SETTLING_NS
        return status.st_mtime_ns < read_at_ns - 2 * SETTLING_NS  # FAT rounds to two seconds.


@functools.cache
def stamper_on(mount: MountEntry) -> Stamper:
    try:
        identity = file_system_identity(mount)
    except OSError:
        identity = os.urandom(16)  # Equal to no other, so its files are read.
    return Stamper(identity, mount.has_stable_inodes)

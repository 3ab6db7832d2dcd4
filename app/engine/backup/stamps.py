"""A stamp stands for a file as it was read. While its stamp is the same, it is not opened."""

import os
import zlib
from dataclasses import dataclass, field

from app.desktop.mount_table import MountEntry, file_system_identity
from app.engine.backup.metadata import owner_names

# A change in the same tick of the file system's clock as our read would go unseen.
SETTLING_NS = 2_000_000_000


@dataclass
class Stamper:
    file_system: bytes
    stable_inodes: bool
    _owners: dict[tuple[int, int], int] = field(default_factory=dict)

    def stamp(self, status: os.stat_result) -> bytes:
        if not self.stable_inodes:
            where = zlib.crc32(self.file_system)
            return b"%x %x %x" % (status.st_size, status.st_mtime_ns, where)
        owner = status.st_uid, status.st_gid
        if owner not in self._owners:
            self._owners[owner] = zlib.crc32(
                repr((self.file_system, owner, owner_names(*owner))).encode()
            )
        return b"%x %x %x %x %x %x" % (
            status.st_ino,
            status.st_size,
            status.st_mtime_ns,
            status.st_ctime_ns,
            status.st_nlink,
            self._owners[owner],
        )

    def has_settled(self, status: os.stat_result, read_at_ns: int) -> bool:
        """False for a time in the future, too."""
        if self.stable_inodes:
            return status.st_ctime_ns < read_at_ns - SETTLING_NS
        return status.st_mtime_ns < read_at_ns - 2 * SETTLING_NS  # FAT rounds to two seconds.


class Stampers:
    def __init__(self) -> None:
        self._known: dict[MountEntry, Stamper] = {}

    def on(self, mount: MountEntry) -> Stamper:
        if mount not in self._known:
            try:
                identity = file_system_identity(mount)
            except OSError:
                identity = os.urandom(16)  # Equal to no other, so its files are read.
            self._known[mount] = Stamper(identity, mount.has_stable_inodes)
        return self._known[mount]

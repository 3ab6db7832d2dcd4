"""A stamp sums up a file's state when it was read. While it matches, the file is not reread."""

import functools
import hashlib
import os
import zlib
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from app.catalog.files_cache import UNTRUSTED
from app.desktop.mount_table import MountEntry, MountTable, file_system_identity
from app.engine import syscalls
from app.engine.backup.metadata import owner_names
from app.engine.syscalls import Status
from app.jobs.tasks import BackUp

SAMPLED_ABOVE = 512 << 10
_SAMPLE_BYTES = 32 << 10
_WEEK = 7 * 24 * 3600


@functools.cache
def _context(file_system: bytes, uid: int, gid: int) -> int:
    return zlib.crc32(repr((file_system, uid, gid, owner_names(uid, gid))).encode())


class Stamper(NamedTuple):
    file_system: bytes
    has_change_times: bool
    """Without reliable ctimes, small files are always read, and larger ones are sampled."""
    now: int = 0
    """In seconds."""
    settling_ns: int = 0

    def stamps(self, statuses: Iterable[Status]) -> list[bytes]:
        if not self.has_change_times:
            return [UNTRUSTED for _ in statuses]
        return syscalls.stamps(statuses, functools.partial(_context, self.file_system))

    def needs_samples(self, status: Status) -> bool:
        return not self.has_change_times and status.st_size > SAMPLED_ABOVE

    def stamp(self, status: Status, descriptor: int) -> bytes:
        """A sampled stamp expires weekly, at each file's own time, to force a full read."""
        if self.has_change_times:
            return syscalls.stamp(status, _context(self.file_system, status.st_uid, status.st_gid))
        if not self.needs_samples(status):
            return UNTRUSTED
        size = status.st_size
        digest = hashlib.sha256(b"%b %d %d" % (self.file_system, size, status.st_mtime_ns))
        for start in (0, _SAMPLE_BYTES, size // 2, size - _SAMPLE_BYTES):
            digest.update(os.pread(descriptor, _SAMPLE_BYTES, start))
        week = (self.now + zlib.crc32(digest.digest())) // _WEEK
        return b"%b %d" % (digest.digest()[:16], week)

    def has_settled(self, status: Status, read_at_ns: int) -> bool:
        """Whether the file last changed long enough before the read. False for a future time."""
        if self.has_change_times:
            return status.st_ctime_ns < read_at_ns - self.settling_ns
        return status.st_mtime_ns < read_at_ns - 2 * self.settling_ns  # FAT rounds to two seconds.


def stamper_on(mount: MountEntry, task: BackUp) -> Stamper:
    return _stamper(mount, task.time, task.options.settling_seconds)


@functools.cache
def _stamper(mount: MountEntry, now: datetime, settling_seconds: float) -> Stamper:
    try:
        identity = file_system_identity(mount)
    except OSError:
        identity = os.urandom(16)  # Matches no cached stamp, so all files are read.
    has_change_times = MountTable().has_change_times(mount)
    return Stamper(identity, has_change_times, int(now.timestamp()), int(settling_seconds * 1e9))

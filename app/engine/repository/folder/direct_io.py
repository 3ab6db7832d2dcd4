"""Writes a large segment with O_DIRECT, past the page cache, on a thread of its own.

Otherwise it would evict half a gigabyte of the user's cached files, and the main process would
spend a third of its time copying. Borg still decides what is written, and when it is synced.
"""

import errno
import fcntl
import mmap
import os
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import borg.repository
from borg.platform.base import SyncFile

from app.desktop.mount_table import MountTable

BUFFER_BYTES = 4 << 20


def use_for(repository: bytes) -> None:
    """Makes Borg use SegmentFile, but only on local disks with a kernel driver."""
    mount = MountTable().holding(os.path.realpath(repository))
    if mount.is_local and mount.kind != "fuseblk":
        borg.repository.SyncFile = SegmentFile


class SegmentFile(SyncFile):  # type: ignore[misc]
    def __init__(self, path: str, **options: Any):
        super().__init__(path, **options)
        self._filling, self._writing = (memoryview(mmap.mmap(-1, BUFFER_BYTES)) for _ in range(2))
        self._filled, self._has_failed = 0, False
        self._thread = ThreadPoolExecutor(1)
        self._last_write: Future[None] | None = None

    def write(self, data: bytes | memoryview) -> None:
        start, end = self._filled, self._filled + len(data)
        if end < BUFFER_BYTES:
            self._filling[start:end] = data
            self._filled = end
            return
        rest = memoryview(data)
        while len(rest) >= (room := BUFFER_BYTES - self._filled):
            self._filling[self._filled :], rest = rest[:room], rest[room:]
            self._start_write(self._filling, is_direct=True)
        self._filling[: len(rest)], self._filled = rest, len(rest)

    def sync(self) -> None:
        self._start_write(self._filling[: self._filled], is_direct=False)
        self._wait()
        super().sync()

    def close(self) -> None:
        """After a failed write, closes without syncing, so that Borg can delete the segment."""
        with self._thread:
            if self._has_failed:
                self.f.close()
            else:
                super().close()

    def _wait(self) -> None:
        """Waits for the last write. After a failure every call raises, so no data follows a gap."""
        if self._last_write and (failure := self._last_write.exception()):
            self._has_failed = True
            raise failure

    def _start_write(self, data: memoryview, is_direct: bool) -> None:
        self._wait()
        self._last_write = self._thread.submit(self._write_out, data, is_direct)
        self._filling, self._writing, self._filled = self._writing, self._filling, 0

    def _write_out(self, data: memoryview, is_direct: bool) -> None:
        while data:
            try:
                fcntl.fcntl(self.fd, fcntl.F_SETFL, os.O_DIRECT if is_direct else 0)
                data = data[os.write(self.fd, data) :]
            except OSError as error:
                # The file system lacks direct writes, or an earlier sync left the offset unaligned.
                if not (is_direct and error.errno == errno.EINVAL):
                    raise
                is_direct = False

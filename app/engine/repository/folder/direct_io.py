"""Writes a large segment past the page cache, on a thread of its own.

Otherwise half a gigabyte of the user's files would make way for it, and the writer would spend a
third of its time copying. What is written, and when it is synced, stays Borg's decision.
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
    """Only on disks that the kernel drives itself."""
    mount = MountTable().holding(os.path.realpath(repository))
    if mount.is_local and mount.kind != "fuseblk":
        borg.repository.SyncFile = SegmentFile


class SegmentFile(SyncFile):  # type: ignore[misc]
    def __init__(self, path: str, **options: Any):
        super().__init__(path, **options)
        self._filling, self._leaving = (memoryview(mmap.mmap(-1, BUFFER_BYTES)) for _ in range(2))
        self._filled, self._has_failed = 0, False
        self._thread = ThreadPoolExecutor(1)
        self._last_write: Future[None] | None = None

    def write(self, data: bytes) -> None:
        start, end = self._filled, self._filled + len(data)
        if end < BUFFER_BYTES:
            self._filling[start:end] = data
            self._filled = end
            return
        rest = memoryview(data)
        while len(rest) >= (room := BUFFER_BYTES - self._filled):
            self._filling[self._filled :], rest = rest[:room], rest[room:]
            self._send_off(self._filling, is_direct=True)
        self._filling[: len(rest)], self._filled = rest, len(rest)

    def sync(self) -> None:
        self._send_off(self._filling[: self._filled], is_direct=False)
        self._wait()
        super().sync()

    def close(self) -> None:
        """After a failure that Borg knows of, it must get on to deleting the segment."""
        with self._thread:
            if self._has_failed:
                self.f.close()
            else:
                super().close()

    def _wait(self) -> None:
        """A write that failed fails every later one, so nothing follows a gap."""
        if self._last_write and (failure := self._last_write.exception()):
            self._has_failed = True
            raise failure

    def _send_off(self, data: memoryview, is_direct: bool) -> None:
        self._wait()
        self._last_write = self._thread.submit(self._write_out, data, is_direct)
        self._filling, self._leaving, self._filled = self._leaving, self._filling, 0

    def _write_out(self, data: memoryview, is_direct: bool) -> None:
        while data:
            try:
                fcntl.fcntl(self.fd, fcntl.F_SETFL, os.O_DIRECT if is_direct else 0)
                data = data[os.write(self.fd, data) :]
            except OSError as error:
                # The file system lacks direct writes, or an earlier sync left us between blocks.
                if not (is_direct and error.errno == errno.EINVAL):
                    raise
                is_direct = False

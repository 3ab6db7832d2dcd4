"""Fetches chunks straight from the segment files, so that many workers can read at once."""

import os
import resource
import threading
from typing import Any

from borg.helpers import Error
from borg.platform import safe_fadvise
from borg.repository import LoggedIO

from app.domain.errors import HaypileError
from app.engine.repository.chunks import ChunkPosition, ChunkRef, ChunkSource, UnreadableError
from app.engine.repository.failures import problem_of_destination, shows_damage

# What lies this far behind a chunk has been read, and need not stay in the page cache.
_DROP_BEHIND, _DROP_EVERY = 32 << 20, 1 << 20


def _files_to_keep_open() -> int:
    """For one thread, of which a worker may have eight."""
    return max(1, min(20, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 32))


class _ThreadState(threading.local):
    def __init__(self, folder: str, segments_per_dir: int, of_all_threads: list[Any]):
        self.files = LoggedIO(folder, 0, segments_per_dir, capacity=_files_to_keep_open())
        self.bytes_since_drop = 0
        of_all_threads.append(self.files)


class SegmentSource(ChunkSource):
    """A position is a segment and an offset, or None for a chunk that the index lacks."""

    def __init__(self, folder: str, segments_per_dir: int):
        self._arguments = folder, segments_per_dir
        self._all_files: list[Any] = []
        self._thread = _ThreadState(folder, segments_per_dir, self._all_files)

    def __reduce__(self) -> tuple[object, ...]:
        return SegmentSource, self._arguments

    def fetch(self, chunk: ChunkRef, position: ChunkPosition) -> bytes:
        if position is None:
            raise UnreadableError(chunk[0], "it is missing")
        (segment, offset), thread = position, self._thread
        try:
            stored: bytes = thread.files.read(segment, offset, chunk[0])
        except PermissionError as error:  # The other segments may be readable.
            raise PermissionError(error.errno, f"{error.strerror}: {error.filename}") from None
        except (OSError, Error) as error:
            if isinstance(error, OSError) and not shows_damage(error.errno):
                problem = problem_of_destination(error, os.fsencode(self._arguments[0]))
                raise HaypileError.of(problem) from None
            raise UnreadableError(chunk[0], error) from None
        thread.bytes_since_drop += len(stored)
        if thread.bytes_since_drop >= _DROP_EVERY:
            thread.bytes_since_drop, end = 0, max(0, offset - _DROP_BEHIND)
            descriptor, start = thread.files.get_fd(segment).fileno(), max(0, end - _DROP_BEHIND)
            safe_fadvise(descriptor, start, end - start or 1, "DONTNEED")
        return stored

    def close(self) -> None:
        """An open segment would keep the drive from being ejected."""
        for files in self._all_files:
            files.close()

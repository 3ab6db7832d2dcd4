"""Borg's log of segments, in a cloud. A segment is written to a nameless file on this computer,
and uploaded when it is full. Its commit goes up only once all before it are confirmed."""

import contextlib
import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from pathlib import Path
from typing import IO, Any

from borg.helpers import IntegrityError, Manifest
from borg.repository import MAGIC, TAG_DELETE, LoggedIO

from app.engine.repository.cloud.entries import SegmentFile, stored_chunk, wanted_at
from app.engine.repository.cloud.lease import Lease
from app.engine.repository.cloud.local_copy import Known
from app.engine.repository.cloud.ranges import RangeReader
from app.engine.repository.cloud.storage import Storage
from app.engine.repository.entries import HEADER_BYTES

SEGMENT_BYTES = 64 * 10**6
_UPLOADS_AT_ONCE, _SPOOL_BYTES, _SPOOL_FILES = 4, 4 * SEGMENT_BYTES, 16
_SECONDS_BETWEEN_REPORTS = 0.25
_SEGMENTS_AHEAD, _LARGEST_AHEAD = 6, 4 << 20
"""A larger segment takes longer to download than to ask for."""


class SegmentLog(LoggedIO):  # type: ignore[misc]
    lease: Lease
    """Set for a writer."""
    known: Known
    segment: int
    offset: int

    def __init__(
        self, spool: Path, limit: int, per_folder: int, storage: Storage, reader: RangeReader
    ):
        super().__init__(str(spool), min(limit, SEGMENT_BYTES) - len(self.COMMIT), per_folder)
        self._storage, self._reader = storage, reader
        self._executor = futures.ThreadPoolExecutor(_UPLOADS_AT_ONCE)
        self._spooled: dict[int, IO[bytes]] = {}
        self._uploads: deque[tuple[int, futures.Future[None]]] = deque()
        self._reading: tuple[int, SegmentFile] | None = None
        self._expected: deque[int] = deque()
        self._downloads: dict[int, futures.Future[bytes]] = {}
        self._write_fd: IO[bytes] | None = None
        self._has_deletions = False
        self.doomed: set[int] = set()
        """Segments that are to be removed once an index without them has been uploaded."""
        self.unread: set[int] = set()
        """Compaction takes these for empty."""
        self.length_of: Callable[[int, bytes], int] = lambda segment, chunk_id: HEADER_BYTES
        self.while_sending: Callable[[], None] = lambda: None
        self.before_commit: Callable[[], None] = lambda: None

    @property
    def is_sending(self) -> bool:
        return bool(self._uploads)

    def close(self) -> None:
        """Drops what has not been uploaded. Uploads that are under way end with rclone."""
        self._executor.shutdown(wait=False, cancel_futures=True)
        under_way = {segment for segment, upload in self._uploads if not upload.done()}
        for segment in self._spooled.keys() - under_way:  # A closed number could be used again.
            with contextlib.suppress(OSError):
                self._spooled.pop(segment).close()

    def end_uploads(self) -> None:
        """Cancels those that wait, and waits for the others, however they end."""
        self._executor.shutdown(cancel_futures=True)
        self._uploads.clear()

    # Reading.

    def segment_exists(self, segment: int) -> int:
        return self._reader.sizes.get(segment, 0)

    segment_size = segment_exists

    def get_segments_transaction_id(self) -> int:
        return self.known.commit

    def expect(self, segments: Iterable[int]) -> None:
        """They are about to be gone through in this order. Small ones are downloaded ahead."""
        self._expected = deque(n for n in segments if 0 < self.segment_size(n) <= _LARGEST_AHEAD)
        self._downloads.clear()

    def get_fd(self, segment: int) -> SegmentFile:
        if not self._reading or self._reading[0] != segment:
            while self._expected and len(self._downloads) < _SEGMENTS_AHEAD:
                coming = self._expected.popleft()
                self._downloads[coming] = self._reader.start_download(coming, 0, _LARGEST_AHEAD)
            download = self._downloads.pop(segment, None)
            beginning = download.result() if download else b""
            self._reading = segment, SegmentFile(self._reader, segment, beginning)
        return self._reading[1]

    def iter_objects(self, segment: int, **options: Any) -> Iterator[Any]:
        """Always verifies the checksums, since the bytes are downloaded anyway."""
        if segment in self.unread:
            return
        has_deletions = False
        try:
            for entry in super().iter_objects(segment, **options | {"read_data": True}):
                has_deletions |= entry[0] == TAG_DELETE and _stays_deleted(entry[1])
                yield entry
        finally:
            self._reading = None
        if not has_deletions:
            self.known.without_deletions.add(segment)

    def read(self, segment: int, offset: int, id: bytes, read_data: bool) -> int:
        """Borg asks only for the length of what it deletes, which must not cost a request."""
        return self.length_of(segment, id)

    def chunk(self, segment: int, offset: int, id: bytes) -> bytes:
        if not (file := self._spooled.get(segment)):
            return stored_chunk(self._reader, id, wanted_at((segment, offset)))
        file.flush()
        _, size, _, found = self.put_header_fmt.unpack(
            os.pread(file.fileno(), HEADER_BYTES, offset)
        )
        if found != id:
            raise IntegrityError(f"segment {segment} has another entry at {offset}")
        return os.pread(file.fileno(), size - HEADER_BYTES, offset + HEADER_BYTES)

    # Writing.

    def get_write_fd(self, **_: object) -> IO[bytes]:
        """Borg's own begins a new segment for each manifest and commit, which is a request each."""
        if not self._write_fd:
            self._write_fd = self._spooled[self.segment] = tempfile.TemporaryFile(dir=self.path)  # noqa: SIM115 (closed once uploaded)
            self.offset, self._has_deletions = self._write_fd.write(MAGIC), False
        return self._write_fd

    def write_put(self, id: bytes, data: bytes, raise_full: bool = False) -> Any:
        self._make_room(HEADER_BYTES + len(data))
        return super().write_put(id, data)

    def write_delete(self, id: bytes, raise_full: bool = False) -> Any:
        self._make_room(HEADER_BYTES)
        written = super().write_delete(id)
        self._has_deletions |= _stays_deleted(id)
        return written

    def write_commit(self, intermediate: bool = False) -> int:
        self.get_write_fd().write(self.COMMIT)
        self._await_uploads(lambda: False)
        self.lease.require_held()
        self.before_commit()
        self.close_segment()
        self._await_uploads(lambda: False)
        self.lease.require_recent()  # It is void if another computer took over while it was sent.
        self.known.commit = commit = int(self.segment) - 1
        return commit

    def close_segment(self) -> None:
        file, self._write_fd = self._write_fd, None
        if not file:
            return
        file.flush()
        segment, self.segment, self.offset = self.segment, self.segment + 1, 0
        self._reader.sizes[segment] = self.known.sizes[segment] = file.tell()
        self.known.highest = segment
        if not self._has_deletions:
            self.known.without_deletions.add(segment)
        self._uploads.append((segment, self._executor.submit(self._upload, segment, file)))

    def send(self, name: str, file: IO[bytes]) -> None:
        """Uploads another file than a segment, and reports meanwhile."""
        upload = self._executor.submit(self._storage.upload, name, file.fileno())
        while not futures.wait([upload], _SECONDS_BETWEEN_REPORTS).done:
            self.while_sending()
        upload.result()

    def delete_segment(self, segment: int) -> None:
        self.doomed.add(segment)

    def clear_empty_dirs(self) -> None:
        """An empty folder does no harm."""

    def _make_room(self, length: int) -> None:
        if self._write_fd and self.offset + length > self.limit and self.offset > len(MAGIC):
            self.close_segment()
            self._await_uploads(self._has_room)

    def _has_room(self) -> bool:
        spooled = sum(self.known.sizes[segment] for segment, _ in self._uploads)
        return spooled <= _SPOOL_BYTES and len(self._uploads) < _SPOOL_FILES

    def _upload(self, segment: int, file: IO[bytes]) -> None:
        self._storage.upload(self._reader.name_of(segment), file.fileno())

    def _await_uploads(self, is_enough: Callable[[], bool]) -> None:
        """Raises the first failure."""
        while self._uploads:
            segment, upload = self._uploads[0]
            if upload.done():
                upload.result()
                self._uploads.popleft()
                self._spooled.pop(segment).close()
            elif is_enough():
                return
            elif not futures.wait([upload], _SECONDS_BETWEEN_REPORTS).done:
                self.while_sending()


def _stays_deleted(chunk_id: bytes) -> bool:
    """Each commit deletes the manifest, but a later one overrides the old anyway."""
    return bool(chunk_id != Manifest.MANIFEST_ID)

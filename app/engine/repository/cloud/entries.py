"""Reads the entries of a cloud's segments: one chunk at a time, or a whole segment."""

import re
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from borg.algorithms.checksums import crc32
from borg.constants import MAX_OBJECT_SIZE
from borg.helpers import IntegrityError
from borg.repository import TAG_COMMIT, TAG_PUT, LoggedIO

from app.engine.repository.chunks import ChunkPosition, ChunkRef, ChunkSource, UnreadableError
from app.engine.repository.cloud.ranges import BYTES_AHEAD, LARGEST_RANGE, RangeReader, Wanted
from app.engine.repository.entries import HEADER_BYTES

_SHORT_HEADER: int = LoggedIO.header_fmt.size
_USUAL_LENGTH = 256 << 10
"""Enough for most chunks of a list of files. The index does not tell a length."""
# After the checksum: a size below 32 MiB, and a tag.
_MAY_BE_A_HEADER = re.compile(rb"(?s)(?=.{7}[\0\1][\0-\2])")

Entry = tuple[int, bytes | None, int, int]
"""Tag, id, offset and size, as Borg's `iter_objects` gives them."""


def wanted_at(position: tuple[int, int], stored_size: int = 0) -> Wanted:
    segment, offset = position
    return Wanted(segment, offset, offset + HEADER_BYTES + (stored_size or _USUAL_LENGTH))


class EntryStarts:
    """Where the index has entries. Each ends before the next, which bounds a small download."""

    def __init__(self, index: Any):
        self._offsets: dict[int, array[int]] = defaultdict(lambda: array("I"))
        for _, (segment, offset) in index.iteritems():
            self._offsets[segment].append(offset)
        for segment, offsets in self._offsets.items():
            self._offsets[segment] = array("I", sorted(offsets))

    def shorten(self, wanted: Wanted) -> None:
        offsets = self._offsets[wanted.segment]
        if (following := bisect_right(offsets, wanted.start)) < len(offsets):
            wanted.end = min(wanted.end, offsets[following])


def stored_chunk(reader: RangeReader, chunk_id: bytes, wanted: Wanted) -> bytes:
    """Raises IntegrityError only once a second download has shown the same fault."""
    data, (segment, start) = reader.take(wanted), (wanted.segment, wanted.start)
    if len(data) < (size := _size_in(data)):
        data = reader.read(segment, start, start + size)
    if not _is_put(data, chunk_id):
        data = memoryview(reader.download(segment, start, start + HEADER_BYTES))
        data = memoryview(reader.download(segment, start, start + _size_in(data)))
        if not _is_put(data, chunk_id):
            raise IntegrityError(f"the entry in segment {segment} at {start} is damaged or missing")
    return bytes(data[HEADER_BYTES : _size_in(data)])


def surviving(data: bytes) -> Iterator[Entry]:
    """The entries of a damaged segment that pass their checksum."""
    view, at = memoryview(data), 0
    while candidate := _MAY_BE_A_HEADER.search(data, at):
        at = candidate.start()
        if size := _size_if_sound(view[at:]):
            tag = data[at + _SHORT_HEADER - 1]
            yield (
                tag,
                None if tag == TAG_COMMIT else data[at + _SHORT_HEADER : at + HEADER_BYTES],
                at,
                size,
            )
        at += size or 1


def _size_in(data: memoryview) -> int:
    size = LoggedIO.header_fmt.unpack_from(data)[1] if len(data) >= _SHORT_HEADER else 0
    return int(size) if size <= MAX_OBJECT_SIZE else 0


def _size_if_sound(data: memoryview) -> int:
    if not _SHORT_HEADER <= (size := _size_in(data)) <= len(data):
        return 0
    return size if crc32(data[4:size]) & 0xFFFFFFFF == LoggedIO.crc_fmt.unpack_from(data)[0] else 0


def _is_put(data: memoryview, chunk_id: bytes) -> bool:
    is_its = data[_SHORT_HEADER:HEADER_BYTES] == chunk_id and data[_SHORT_HEADER - 1] == TAG_PUT
    return is_its and _size_if_sound(data) >= HEADER_BYTES


class SegmentFile:
    """As much of a file as Borg needs to go through a segment."""

    def __init__(self, reader: RangeReader, segment: int, beginning: bytes):
        self._reader, self._segment = reader, segment
        self._at = self._start = 0
        self._data = beginning

    def seek(self, offset: int) -> None:
        self._at = offset

    def read(self, length: int) -> bytes:
        start, end = self._at, min(self._at + length, self._reader.sizes.get(self._segment, 0))
        if start < end and not self._start <= start <= end <= self._start + len(self._data):
            self._data = self._reader.download(self._segment, start, end + LARGEST_RANGE)
            self._start = start
        data = self._data[start - self._start : max(start, end) - self._start]
        self._at += len(data)
        return data


class CloudSource(ChunkSource):
    """A position is a segment and an offset, a Wanted once it is expected, or None."""

    bytes_ahead, bytes_in_a_run = 2 * BYTES_AHEAD, BYTES_AHEAD

    def __init__(self, reader: RangeReader):
        self._reader = reader

    def expect(
        self, chunks: Sequence[ChunkRef], positions: list[ChunkPosition]
    ) -> list[ChunkPosition]:
        wanted = [
            at and wanted_at(at, chunk[2]) for chunk, at in zip(chunks, positions, strict=True)
        ]
        self._reader.expect(filter(None, wanted))
        return wanted

    def fetch(self, chunk: ChunkRef, position: ChunkPosition) -> bytes:
        if position is None:
            raise UnreadableError(chunk[0], "it is missing")
        wanted = position if isinstance(position, Wanted) else wanted_at(position, chunk[2])
        try:
            return stored_chunk(self._reader, chunk[0], wanted)
        except IntegrityError as error:
            raise UnreadableError(chunk[0], error) from None

    def drop(self, positions: list[ChunkPosition]) -> None:
        for position in positions:
            if isinstance(position, Wanted) and not position.is_done:
                self._reader.drop(position)

    def close(self) -> None:
        """The repository closes the reader."""

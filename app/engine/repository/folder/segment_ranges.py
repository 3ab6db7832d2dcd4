"""Cuts the segments into ranges that workers can check in parallel, and checks one range."""

import io
import os
import struct
from collections import defaultdict
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

from borg.algorithms.checksums import crc32
from borg.constants import MAX_OBJECT_SIZE
from borg.repository import MAGIC, TAG_COMMIT, TAG_DELETE, TAG_PUT

from app.engine.repository.chunks import Decoder
from app.engine.repository.failures import shows_damage
from app.engine.repository.segment_index import SegmentIndex

SPAN = 8 << 20
ENTRY = struct.Struct("<32sIB")
"""How a worker reports an entry: its id, its offset, and one of these kinds."""
STORED, REFUSED, DELETED = range(3)

_HEADER = struct.Struct("<IIB")
_ID_BYTES = 32
_BUFFER_BYTES = 256 << 10


class SegmentRange(NamedTuple):
    segment: int
    path: str
    start: int
    end: int
    span: int
    """The live chunks in it are those whose offset, divided by SPAN, gives this."""
    live: int
    is_cut_off: bool
    """The index has an offset beyond the end of the file."""


class RangeResult(NamedTuple):
    entries: bytes
    fault: str = ""
    refusal: OSError | None = None
    """Why it could not be read, if that is no evidence of damage."""


def cut(index: SegmentIndex, size_of: Callable[[int], int]) -> list[SegmentRange]:
    """In the order of the log. The cuts come from the index, so damage cannot hide an entry."""
    spans: dict[int, dict[int, list[int]]] = defaultdict(dict)
    for _, (segment, offset) in index.positions.iteritems():
        first_and_count = spans[segment].setdefault(offset // SPAN, [offset, 0])
        first_and_count[0] = min(first_and_count[0], offset)
        first_and_count[1] += 1
    ranges = []
    for segment in sorted({*spans, *index.segments}):
        path = index.segments.get(segment, "")
        size = size_of(segment) if path else 0
        here = sorted(spans[segment].items()) or [(0, [0, 0])]
        cuts = [0, *(first for _, (first, _) in here[1:])]
        for (span, (first, live)), start, end in zip(here, cuts, [*cuts[1:], size], strict=True):
            ranges.append(
                SegmentRange(segment, path, start, max(start, end), span, live, first >= size)
            )
    return ranges


def read(part: SegmentRange, decoder: Decoder | None) -> RangeResult:
    """Checks one range. Without a decoder, only the checksums are verified."""
    entries = bytearray()
    try:
        with open(part.path, "rb", _BUFFER_BYTES) as file:
            # Drop cached pages before, so the disk is checked, and after, to spare the cache.
            _advise(file, part, os.POSIX_FADV_DONTNEED)
            _advise(file, part, os.POSIX_FADV_SEQUENTIAL)
            file.seek(part.start)
            fault = _read_entries(file, part, decoder, entries)
            _advise(file, part, os.POSIX_FADV_DONTNEED)
    except OSError as error:
        if not shows_damage(error.errno):
            return RangeResult(b"", refusal=error)
        fault = error.strerror or repr(error)
    return RangeResult(bytes(entries), fault)


def judge(data: bytes | memoryview, part: SegmentRange, decoder: Decoder | None) -> RangeResult:
    """Like `read`, for a range that has been downloaded."""
    entries = bytearray()
    fault = _read_entries(io.BytesIO(data), part, decoder, entries)
    return RangeResult(bytes(entries), fault)


def _advise(file: BinaryIO, part: SegmentRange, advice: int) -> None:
    os.posix_fadvise(file.fileno(), part.start, part.end - part.start, advice)


def _read_entries(
    file: BinaryIO, part: SegmentRange, decoder: Decoder | None, into: bytearray
) -> str:
    offset = part.start
    if not offset:
        if file.read(len(MAGIC)) != MAGIC:
            return "it does not begin as a segment"
        offset = len(MAGIC)
    while offset < part.end:
        header = file.read(_HEADER.size)
        if len(header) < _HEADER.size:
            return f"it ends early, at {offset}"
        checksum, size, tag = _HEADER.unpack(header)
        smallest = _HEADER.size + (0 if tag == TAG_COMMIT else _ID_BYTES)
        if tag > TAG_COMMIT or not smallest <= size <= min(MAX_OBJECT_SIZE, part.end - offset):
            return f"the entry at {offset} is malformed or cut short"
        body = file.read(size - _HEADER.size)
        if crc32(body, crc32(header[4:])) & 0xFFFFFFFF != checksum:
            return f"the entry at {offset} fails its checksum"
        chunk_id = body[:_ID_BYTES]
        if tag == TAG_PUT:
            is_good = not decoder or decoder.accepts(chunk_id, memoryview(body)[_ID_BYTES:])
            into += ENTRY.pack(chunk_id, offset, STORED if is_good else REFUSED)
        elif tag == TAG_DELETE:
            into += ENTRY.pack(chunk_id, offset, DELETED)
        offset += size
    return ""

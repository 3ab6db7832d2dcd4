"""Puts many small chunks into a repository with one write.

The segments, the index and the counts end up exactly as after calling Borg's `put` for each chunk,
which costs three times as much. Unusual cases fall back on `put`.
"""

import struct
from typing import Any

from borg.algorithms.checksums import crc32
from borg.constants import MAX_DATA_SIZE
from borg.repository import TAG_PUT, LoggedIO

_OVERHEAD = LoggedIO.put_header_fmt.size
_pack_crc, _pack_header = LoggedIO.crc_fmt.pack, struct.Struct("<IB32s").pack


def put_all(repository: Any, chunk_ids: list[bytes], stored: list[bytes]) -> None:
    """The ids must be distinct, and none may be the manifest's."""
    for at, (chunk_id, data) in enumerate(zip(chunk_ids, stored, strict=True)):
        repository.put(chunk_id, data)
        # By now Borg has begun its transaction, and opened a segment.
        if not at and _append(repository, chunk_ids[1:], stored[1:]):
            return


def _append(repository: Any, chunk_ids: list[bytes], stored: list[bytes]) -> bool:
    if not chunk_ids or repository.storage_quota:
        return False
    io, index = repository.io, repository.index
    total = sum(map(len, stored)) + len(stored) * _OVERHEAD
    if total > min(io.limit - io.offset, MAX_DATA_SIZE) or any(map(index.__contains__, chunk_ids)):
        return False
    parts: list[bytes] = []
    positions = []
    segment, offset = io.segment, io.offset
    for chunk_id, data in zip(chunk_ids, stored, strict=True):
        size = len(data) + _OVERHEAD
        header = _pack_header(size, TAG_PUT, chunk_id)
        parts += _pack_crc(crc32(data, crc32(header)) & 0xFFFFFFFF), header, data
        positions.append((segment, offset))
        offset += size
    io.get_write_fd(no_new=True).write(b"".join(parts))
    io.offset = offset
    repository.storage_quota_use += total
    repository.segments[segment] += len(positions)
    for chunk_id, position in zip(chunk_ids, positions, strict=True):
        index[chunk_id] = position
    return True

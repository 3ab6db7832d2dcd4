"""Puts many finished entries into a repository with one write.

The segments, the index and the counts end up exactly as after calling Borg's `put` for each chunk,
which would copy it and compute its CRC again. `put` still begins each transaction and segment.
"""

from typing import Any

from app.engine.repository.entries import HEADER_BYTES


def put_all(
    repository: Any, chunk_ids: list[bytes], stored_sizes: list[int], entries: memoryview
) -> None:
    """The ids must be distinct, and none may be the manifest's."""
    done = 0
    while done < len(chunk_ids):
        count, length = _append(repository, chunk_ids[done:], stored_sizes[done:], entries)
        if not count:
            count, length = 1, HEADER_BYTES + stored_sizes[done]
            # A copy, since Borg continues a CRC wrongly over data at some odd addresses.
            repository.put(chunk_ids[done], bytes(entries[HEADER_BYTES:length]))
        done, entries = done + count, entries[length:]


def _append(
    repository: Any, chunk_ids: list[bytes], stored_sizes: list[int], entries: memoryview
) -> tuple[int, int]:
    """Writes as many as need no more than that. Returns how many, and their length."""
    io, index = repository.io, repository.index
    if not (repository._active_txn and io.offset) or repository.storage_quota:
        return 0, 0
    segment, offset, limit = io.segment, io.offset, io.limit - len(io.COMMIT)
    before = len(index)
    # Indexed before they are written. A failed write ends the transaction uncommitted.
    for chunk_id, stored_size in zip(chunk_ids, stored_sizes, strict=True):
        end = offset + HEADER_BYTES + stored_size
        if end > limit or chunk_id in index:
            break
        index[chunk_id], offset = (segment, offset), end
    count, length = len(index) - before, offset - io.offset
    io.get_write_fd(no_new=True).write(entries[:length])
    io.offset = offset
    repository.storage_quota_use += length
    repository.segments[segment] += count
    return count, length

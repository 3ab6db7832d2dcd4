"""Tells the workers which chunks the repository holds, so that they need not seal them.

It is only a hint. Such a chunk is still sent as it was read, and the main process decides.
"""

import mmap
import struct
from typing import Any

MIN_HINTED_BYTES = 4096
BYTES_TO_COMPRESS_FOR_ONE_ENTRY = 250
"""Adding a chunk to the table takes about as long as compressing this many bytes."""
_MAX_SLOTS, _SLOTS_FOR_NEW_CHUNKS = 1 << 24, 1 << 19
_slot_and_mark = struct.Struct("<II").unpack_from


class KnownChunks:
    """A hash table in shared memory, with 32 bits of each id. Its first word is its size."""

    def __init__(self) -> None:
        self._table = memoryview(mmap.mmap(-1, 4 * (_MAX_SLOTS + 1))).cast("I")
        self._room = 0

    def make_room(self, chunks: int) -> None:
        """Sizes the table for that many chunks, and for those that the backup will add."""
        self._table[0] = slots = min(2 * chunks + _SLOTS_FOR_NEW_CHUNKS, _MAX_SLOTS)
        self._room = slots * 3 // 4

    def fill(self, chunks: Any) -> None:
        for chunk_id, entry in chunks.iteritems():
            if entry[1] >= MIN_HINTED_BYTES:
                self.add(chunk_id)

    def add(self, chunk_id: bytes) -> None:
        if self._room:
            self._room -= 1
            table = self._table
            slots, (slot, mark) = table[0], _slot_and_mark(chunk_id)
            while table[1 + slot % slots] not in (0, mark):
                slot += 1
            table[1 + slot % slots] = mark

    def __contains__(self, chunk_id: Any) -> bool:
        table = self._table
        if slots := table[0]:
            slot, mark = _slot_and_mark(chunk_id)
            while found := table[1 + slot % slots]:
                if found == mark:
                    return True
                slot += 1
        return False

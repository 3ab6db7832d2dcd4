"""Reads a repository's segment files directly, without Borg."""

import contextlib
import os
import struct
from itertools import pairwise
from pathlib import Path

_MAGIC_BYTES = 8
_HEADER = struct.Struct("<IIB")
_PUT, _ID_BYTES = 0, 32
_COUNTER = slice(33, 41)


def payloads(repository):
    """File, offset and bytes of everything ever stored that is not compacted away yet."""
    for segment in Path(os.fsdecode(repository)).glob("data/*/*"):
        data, at = segment.read_bytes(), _MAGIC_BYTES
        while at + _HEADER.size <= len(data):  # A kill may have cut the last entry short.
            _, size, tag = _HEADER.unpack_from(data, at)
            if tag == _PUT and at + size <= len(data):
                start = at + _HEADER.size + _ID_BYTES
                yield segment, start, data[start : at + size]
            at += size


def counters_of(payload):
    """The AES counters that a ciphertext used up."""
    first = int.from_bytes(payload[_COUNTER])
    return range(first, first + (len(payload) - _COUNTER.stop + 15) // 16)


def counter_ranges(*repositories):
    """Those of every ciphertext. A copy made by compaction counts once."""
    distinct = {payload for each in repositories for _, _, payload in payloads(each)}
    return sorted(map(counters_of, distinct), key=lambda used: used.start)


def damage_largest_chunk(repository):
    segment, start, payload = max(payloads(repository), key=lambda found: len(found[2]))
    with segment.open("r+b") as file:
        file.seek(start + len(payload) // 2)
        file.write(bytes([payload[len(payload) // 2] ^ 0xFF]))


def assert_no_counter_is_reused(*repositories):
    """Also between copies of one repository."""
    ranges = counter_ranges(*repositories)
    assert ranges
    assert all(one.stop <= other.start for one, other in pairwise(ranges))


@contextlib.contextmanager
def damaged(repository, chunk_id):
    """Flips a bit of the chunk for the time being."""

    def flip():
        for path in repository.glob("data/*/*"):
            data = bytearray(path.read_bytes())
            if (at := data.find(chunk_id)) >= 0:
                data[at + len(chunk_id) + 50] ^= 1
                path.write_bytes(data)

    flip()
    yield
    flip()

# cython: language_level=3, auto_pickle=False
"""Chunks in memory, laid out as the entries of a segment, so that they can be written as they lie.

`entries.pyi` says what each function does.
"""

from collections import namedtuple

from borg.algorithms.checksums import crc32
from borg.repository import TAG_PUT
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

# The header has a CRC, the entry's length, a tag and the chunk's id. An entry that is not sealed
# has the length of its payload in place of the CRC.
cdef enum:
    LENGTH_AT = 4
    TAG_AT = 8
    ID_AT = 9
    ID_BYTES = 32
    HEADER = ID_AT + ID_BYTES
    TAG_UNSEALED = 0xFF

cdef unsigned char _TAG_PUT = TAG_PUT

HEADER_BYTES = HEADER
Chunks = namedtuple("Chunks", ["ids", "sizes", "stored_sizes", "start"], module=__name__)


def write_entry(memory, Py_ssize_t at, bytes chunk_id, Py_ssize_t stored_size, bytes data):
    cdef Py_buffer buffer
    cdef Py_ssize_t size = len(data), end = at + HEADER + stored_size
    cdef unsigned char *entry
    PyObject_GetBuffer(memory, &buffer, PyBUF_WRITABLE)
    try:
        if at < 0 or end > buffer.len or size > stored_size or len(chunk_id) != ID_BYTES:
            raise ValueError("a chunk does not fit its place")
        entry = <unsigned char *>buffer.buf + at
        _put_number(entry + LENGTH_AT, HEADER + stored_size)
        entry[TAG_AT] = _TAG_PUT if size == stored_size else TAG_UNSEALED
        memcpy(entry + ID_AT, <char *>chunk_id, ID_BYTES)
        memcpy(entry + HEADER, <char *>data, size)
        if size == stored_size:
            # Not from the entry: Borg continues a CRC wrongly over data at some odd addresses.
            _put_number(entry, crc32(data, crc32(entry[LENGTH_AT:HEADER])) & 0xFFFFFFFF)
        else:
            _put_number(entry, size)
    finally:
        PyBuffer_Release(&buffer)
    return end


cdef void _put_number(unsigned char *to, uint32_t number) noexcept:
    cdef int at
    for at in range(4):
        to[at] = number >> 8 * at


def seal_entry(memory, Py_ssize_t at, bytes chunk_id, Py_ssize_t stored_size, seal):
    if memory[at + TAG_AT] != _TAG_PUT:
        size = int.from_bytes(memory[at : at + LENGTH_AT], "little")
        stored = seal(memory[at + HEADER : at + HEADER + size])
        if len(stored) != stored_size:
            raise ValueError("a chunk has another stored size than was expected")
        write_entry(memory, at, chunk_id, stored_size, stored)

# cython: language_level=3, auto_pickle=False
"""Turns data into a chunk as the repository stores it, in any process and on any thread.

`sealer.pyi` says what each method does.
"""

cimport cython
from libc.stdint cimport uint64_t

from app.engine.repository.compression import UNCOMPRESSED, Compression
from app.engine.repository.known_chunks import MIN_HINTED_BYTES
from app.engine.repository.nonce import BYTES_FOR_A_COUNTER
from app.engine.repository.patches import new_cipher

cdef Py_ssize_t _MIN_HINTED = MIN_HINTED_BYTES, _BLOCK = BYTES_FOR_A_COUNTER


@cython.final
cdef class Sealer:
    cdef readonly object id_hash, chunk_seed
    cdef object _key, _type, _compress, _known
    cdef bint _encrypts
    cdef Py_ssize_t _overhead
    cdef uint64_t _counter, _end_of_counters
    cdef list _idle_ciphers
    cdef tuple _zeros

    def __init__(self, key, compression, known=()):
        self._key = built = key.build()
        self.id_hash, self.chunk_seed, self._type = built.id_hash, built.chunk_seed, built.TYPE_STR
        self._encrypts, self._overhead = key.encrypts, key.overhead
        self._compress, self._known = Compression(compression).compress, known
        self._idle_ciphers, self._zeros = [], (b"", 0, 0, b"")

    def allow(self, counters):
        if counters:
            if counters.start < self._end_of_counters:
                raise ValueError("these encryption counters may have been used")
            self._counter, self._end_of_counters = counters.start, counters.stop

    def seal(self, data):
        return self._chunk(data, self._known)

    def seal_anew(self, data):
        return self._chunk(data, ())

    cdef tuple _chunk(self, data, known):
        if isinstance(data, int):
            return self._zeros_of(data)
        cdef Py_ssize_t size = len(data)
        chunk_id = self.id_hash(data)
        cdef bint is_known = size >= _MIN_HINTED and chunk_id in known
        payload = UNCOMPRESSED + data if is_known else self._compress(data)
        stored_size = len(payload) + self._overhead
        return chunk_id, size, stored_size, payload if is_known else self._sealed(payload)

    cdef tuple _zeros_of(self, size):
        """Equal runs of zeros repeat, so the last one is kept, and left for the writer to seal."""
        cdef tuple zeros = self._zeros
        if zeros[1] != size:
            payload = self._compress(data := bytes(size))
            zeros = self._zeros = self.id_hash(data), size, len(payload) + self._overhead, payload
        return zeros

    cdef bytes _sealed(self, bytes payload):
        """What Borg's `key.encrypt` gives, or just the payload if the counters do not suffice."""
        if not self._encrypts:
            return self._type + payload
        cdef uint64_t needed = (len(payload) + _BLOCK - 1) // _BLOCK
        # No Python runs between reading the counter and moving it, so no other thread can either.
        cdef uint64_t first = self._counter
        if needed > self._end_of_counters - first:
            return payload
        self._counter = first + needed
        cipher = self._idle_ciphers.pop() if self._idle_ciphers else new_cipher(self._key)
        stored = cipher.encrypt(payload, self._type, first)
        self._idle_ciphers.append(cipher)
        return stored

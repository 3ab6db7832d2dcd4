# cython: language_level=3, auto_pickle=False
"""Gathers a reader's results, and puts their chunks into a slot of memory.

`collector.pyi` says what each method does.
"""

cimport cython

from app.engine.backup.results import ReadFinished, ReadRestarted
from app.engine.repository.entries import Chunks, write_entry
from app.engine.repository.primitives import MAX_CHUNK_BYTES

cdef enum:
    SLOT_IS_FULL_AT = 3 << 20
    # This limit keeps progress and checkpoints going when data compresses very well.
    MAX_INPUT_IN_A_SLOT = 64 << 20

SLOT_BYTES = SLOT_IS_FULL_AT + MAX_CHUNK_BYTES + 4096


@cython.final
cdef class Collector:
    cdef object _slot, _exchange
    cdef list _results
    cdef Py_ssize_t _input
    # The chunks that are in no result yet, and where their entries lie. Those of the current file
    # begin at the mark.
    cdef list _ids, _sizes, _stored_sizes
    cdef Py_ssize_t _start, _end, _mark, _chunks_before_mark
    cdef bint _has_sent_some  # Of the current file's chunks.
    # The finished files that are in no result yet.
    cdef list _names, _stamps, _packed, _file_sizes

    def __init__(self, slot, exchange):
        self._slot, self._exchange, self._results = slot, exchange, []
        self._ids, self._sizes, self._stored_sizes = [], [], []
        self._names, self._stamps, self._packed, self._file_sizes = [], [], [], []

    def add_chunk(self, tuple chunk not None):
        chunk_id, size, stored_size, data = chunk
        if self._end >= SLOT_IS_FULL_AT or self._input >= MAX_INPUT_IN_A_SLOT:
            self.send(False)
        self._end = write_entry(self._slot, self._end, chunk_id, stored_size, data)
        self._input += size
        self._ids.append(chunk_id)
        self._sizes.append(size)
        self._stored_sizes.append(stored_size)
        return chunk_id, size, stored_size

    def finish(self, files, doubt=None, bint is_database=False):
        cdef bint is_alone = self._has_sent_some or doubt is not None or is_database
        if is_alone:
            self.end_group()
        for file in files:
            self._names.append(file.name)
            self._stamps.append(file.stamp)
            self._packed.append(file.packed)
            self._file_sizes.append(file.size)
        self._mark, self._chunks_before_mark = self._end, len(self._ids)
        self._has_sent_some = False
        if is_alone:
            self._pass_on_files(doubt, is_database)

    def restart(self):
        self._drop_current()
        if self._has_sent_some:
            self._results.append(ReadRestarted())

    def fail(self, error):
        self._drop_current()
        self.end_group()
        self._results.append(error)
        self._has_sent_some = False

    cpdef end_group(self):
        if self._names:
            self._pass_on_files(None, False)

    cpdef send(self, bint is_last):
        self.end_group()
        self._has_sent_some |= bool(self._ids)
        self._pass_on_chunks(len(self._ids), self._end)
        results, self._results = self._results, []
        self._input = self._start = self._end = self._mark = 0
        self._slot = self._exchange(results, is_last)

    cdef _drop_current(self):
        cdef Py_ssize_t kept = self._chunks_before_mark
        del self._ids[kept:], self._sizes[kept:], self._stored_sizes[kept:]
        self._end = self._mark

    cdef _pass_on_files(self, doubt, bint is_database):
        self._pass_on_chunks(self._chunks_before_mark, self._mark)
        columns = self._names, self._stamps, self._packed, self._file_sizes
        self._results.append(ReadFinished(*columns, doubt, is_database))
        self._names, self._stamps, self._packed, self._file_sizes = [], [], [], []

    cdef _pass_on_chunks(self, Py_ssize_t count, Py_ssize_t end):
        if count:
            columns = self._ids[:count], self._sizes[:count], self._stored_sizes[:count]
            self._results.append(Chunks(*columns, self._start))
            del self._ids[:count], self._sizes[:count], self._stored_sizes[:count]
        self._start, self._chunks_before_mark = end, 0

# cython: language_level=3, auto_pickle=False
"""One attempt at a file, from its status to its packed item. `reading.pyi` has the details."""

import time

cimport cython

from app.catalog.files_cache import UNTRUSTED
from app.catalog.items import pack_in_order
from app.engine.backup.contents import Contents
from app.engine.backup.metadata import describe
from app.engine.syscalls import expose_mapped_writes, fstat, has_changed as _has_changed


@cython.final
cdef class Reading:
    cdef readonly object name, before, descriptor, contents, packed, size
    cdef readonly list chunks
    cdef readonly bint has_changed
    cdef public object stamp
    cdef dict _item

    def __init__(self, bytes prefix, bytes name, before, descriptor, copy, stamper, before_disk):
        self.name, self.before, self.descriptor, self.chunks = name, before, descriptor, []
        is_settled = stamper.has_settled(before, time.time_ns())
        expose_mapped_writes(descriptor)
        if copy is None:
            self.contents = Contents(descriptor, before, before_disk)
        else:
            self.contents = Contents(copy, fstat(copy), before_disk)
        self.stamp = stamper.stamp(before, descriptor) if is_settled else UNTRUSTED
        self._item = describe(prefix + name, before, descriptor, self.chunks)

    def finish(self, sealed_chunks, collector):
        cdef tuple chunk
        cdef long long size = 0
        for chunk in sealed_chunks:
            self.chunks.append(collector.add_chunk(chunk))
            size += chunk[1]
        self.contents.forget()
        self.size, self.has_changed = size, _has_changed(self.descriptor, self.before)
        if self.has_changed or self.size != self._item[b"size"]:
            self.stamp, self._item[b"size"] = UNTRUSTED, self.size
        self.packed = pack_in_order(self._item)

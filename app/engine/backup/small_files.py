"""Turns a run of whole small files into chunks and items.

Each stage takes all the files in turn, which keeps its code in the processor's cache.
"""

from collections.abc import Container
from itertools import chain
from typing import NamedTuple

from app.catalog import items, plain
from app.catalog.files_cache import UNTRUSTED, Block
from app.engine.backup.metadata import owner_names
from app.engine.backup.stamps import Stamper
from app.engine.repository.compression import UNCOMPRESSED, Compression
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.known_chunks import MIN_HINTED_BYTES
from app.engine.syscalls import Status

WholeFile = tuple[Status, bytes, items.Item | None]
"""A file's status, its contents, and its flags and attributes if it may have any."""


class SmallFiles(NamedTuple):
    """Several whole files of at most one chunk each, with those chunks one after the other."""

    block: Block
    payloads: bytes | memoryview


class SmallFilePacker:
    def __init__(self, key: KeyCopy, compression: Compression, known: Container[bytes]):
        self._id_hash = key.build().id_hash
        self._overhead = key.overhead
        self._compress = compression.compress
        self._known = known

    def pack(
        self,
        prefix: bytes,
        stamper: Stamper,
        names: list[bytes],
        files: list[WholeFile],
        read_at: int,
    ) -> SmallFiles:
        """`read_at` is a time before the first of them was opened."""
        compress, known, overhead = self._compress, self._known, self._overhead
        statuses, contents, extras = zip(*files, strict=True)
        chunks = list(filter(None, contents))
        chunk_ids = list(map(self._id_hash, chunks))
        parts = [
            (UNCOMPRESSED, data)
            if len(data) >= MIN_HINTED_BYTES and chunk_id in known
            else compress(data)
            for data, chunk_id in zip(chunks, chunk_ids, strict=True)
        ]
        stored_sizes = [len(header) + len(body) + overhead for header, body in parts]
        packed = plain.pack_all(prefix[1:], names, statuses, chunk_ids, stored_sizes, owner_names)
        if any(extras):
            packed = [
                items.pack(items.unpack(item) | more) if more else item
                for item, more in zip(packed, extras, strict=True)
            ]
        stamps = [
            stamp if stamper.has_settled(status, read_at) else UNTRUSTED
            for stamp, status in zip(stamper.stamps(statuses), statuses, strict=True)
        ]
        block = Block(names, stamps, packed, list(map(len, contents)), chunk_ids, stored_sizes)
        return SmallFiles(block, b"".join(chain.from_iterable(parts)))

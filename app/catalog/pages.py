"""A folder's listing, read a page at a time as the user scrolls."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import chain, islice

from app.catalog import compressed
from app.catalog.reader import CatalogReader
from app.domain.backup import Entry, Listing, ListingOptions

NEAR_AN_END = 5000
_ROWS_IN_A_BLOCK = 1000


class Pages:
    """The catalog has no index for any order, so each page reads the whole folder. One far from
    both ends would also sort it, so the first of those keeps the sorted rows, compressed."""

    def __init__(
        self,
        reading: Callable[[], AbstractContextManager[CatalogReader]],
        backup_id: str,
        folder: bytes,
        options: ListingOptions,
    ):
        self._reading, self._backup_id, self._folder = reading, backup_id, folder
        self._options = options
        self._total = 0
        self._blocks: list[bytes] = []
        self._seqs: list[int] = []
        self._sorting = threading.Lock()

    def listing(self, offset: int, limit: int) -> Listing:
        """Comes before `entries`."""
        options = replace(self._options, offset=offset, limit=limit)
        with self._reading() as reader:
            listing = reader.listing(self._backup_id, self._folder, options)
        self._total = listing.total
        return listing

    def entries(self, offset: int, limit: int) -> Iterator[Entry]:
        """The transaction stays open until the iterator ends."""
        where = self._backup_id, self._folder
        with self._reading() as reader:
            if self._blocks or NEAR_AN_END < offset < self._total - limit - NEAR_AN_END:
                first, skipped = divmod(offset, _ROWS_IN_A_BLOCK)
                rest = chain.from_iterable(map(compressed.unpack, self._sorted(reader)[first:]))
                yield from reader.entries_of(*where, islice(rest, skipped, skipped + limit))
            else:
                options = replace(self._options, offset=offset, limit=limit)
                yield from reader.entries(*where, options)

    def _sorted(self, reader: CatalogReader) -> list[bytes]:
        with self._sorting:
            if self._seqs != reader.timeline.seqs:  # The rows name backups by their rank.
                rows, _ = reader.sorted_rows(self._backup_id, self._folder, self._options)
                blocks = iter(lambda: list(islice(rows, _ROWS_IN_A_BLOCK)), [])
                self._blocks = list(map(compressed.pack, blocks))
                self._seqs = reader.timeline.seqs
            return self._blocks

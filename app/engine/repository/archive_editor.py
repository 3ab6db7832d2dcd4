"""Writes an archive again with changes. Nothing is final until the repository is committed."""

import stat
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime

from borg.archive import Archive, Statistics
from borg.compress import CompressionSpec
from borg.helpers import ignore_invalid_archive_tam

from app.catalog import items
from app.engine.repository.base import Repository
from app.engine.repository.item_streams import Kept

_LARGEST_PIECE = 512 << 10


class ArchiveEditor:
    def __init__(self, repository: Repository, name: str):
        self._repository, self._name = repository, name
        with ignore_invalid_archive_tam():  # See `parse_record`.
            archive = Archive(repository.borg, repository.key, repository.manifest, name)
        self._metadata, self._obsolete = archive.metadata, [archive.id]
        self._change = Statistics()
        self._uncounted = Statistics()

    def set_comment(self, comment: str) -> None:
        self._metadata.comment = comment

    def set_time(self, time: datetime) -> None:
        self._metadata.time = f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%f}"

    def set_items(self, parts: Iterable[Kept | bytes | memoryview], compress: bool) -> None:
        """Remaining items keep their references. Pass the others to `remove` and `release`."""
        self._repository.key.compressor = CompressionSpec(
            "zstd,3" if compress else "none"
        ).compressor
        chunk_ids: list[bytes] = []
        dropped = Counter(self._metadata.items)
        for part in parts:
            if isinstance(part, Kept):
                chunk_ids += part.chunk_ids
                dropped.subtract(part.chunk_ids)
            else:
                starts = range(0, len(part), _LARGEST_PIECE)
                chunk_ids += [self._add(bytes(part[at : at + _LARGEST_PIECE])) for at in starts]
        self._obsolete += dropped.elements()
        self._metadata.items = chunk_ids

    def remove(self, item: items.Item) -> None:
        """Subtracts the item from the statistics that `borg info` shows."""
        if b"part" in item:
            self._change.nfiles_parts -= 1
        elif stat.S_ISREG(item[b"mode"]):
            self._change.nfiles -= 1

    def release(self, item: items.Item) -> None:
        """Drops the item's references to its chunks."""
        for chunk in item.get(b"chunks", ()):
            self._decref(chunk[0], self._change, b"part" in item)

    def save(self) -> bytes:
        """Returns the archive's new id."""
        repository, metadata = self._repository, self._metadata
        for key in ("size", "csize", "nfiles", "size_parts", "csize_parts", "nfiles_parts"):
            change = getattr(self._change, f"o{key}" if key.startswith("size") else key)
            if key in metadata:
                setattr(metadata, key, max(0, getattr(metadata, key) + change))
        data = repository.key.pack_and_authenticate_metadata(metadata.as_dict(), context=b"archive")
        archive_id = self._add(data)
        repository.manifest.archives[self._name] = (archive_id, metadata.time)
        for chunk_id in self._obsolete:
            self._decref(chunk_id, self._uncounted)
        repository.finish_writes()
        return archive_id

    def _add(self, data: bytes) -> bytes:
        chunk_id: bytes = self._repository.key.id_hash(data)
        self._repository.cache.add_chunk(chunk_id, data, self._uncounted, wait=False)
        self._repository.borg.async_response(wait=False)
        return chunk_id

    def _decref(self, chunk_id: bytes, figures: object, part: bool = False) -> None:
        self._repository.cache.chunk_decref(chunk_id, figures, wait=False, part=part)
        self._repository.borg.async_response(wait=False)

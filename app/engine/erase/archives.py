"""Reading archives item by item, and telling which items are to go."""

import re
import stat
from collections.abc import Iterator, Sequence
from typing import Any

import msgpack

from app.catalog.items import Item
from app.engine.link import Link
from app.engine.meter import Meter
from app.events import Phase
from app.model.paths import prefix_of

_PART = re.compile(rb"\.borg_part_\d+\Z")


class Doomed:
    """Compares with paths as Borg stores them, which is without the first slash."""

    def __init__(self, paths: Sequence[bytes]):
        self._paths = {path[1:] for path in paths}
        self._prefixes = tuple(prefix_of(path)[1:] for path in paths)

    def has(self, path: bytes) -> bool:
        return path in self._paths or path.startswith(self._prefixes)


def path_of(item: Item) -> bytes:
    """For a part of a file, that of the file."""
    path: bytes = item[b"path"]
    return _PART.sub(b"", path) if b"part" in item else path


def master_of(item: Item) -> bytes | None:
    """The name under which a hard link's contents are stored, if that is another."""
    return item[b"source"] if b"source" in item and not stat.S_ISLNK(item[b"mode"]) else None


class Reading:
    """Reports progress over a known number of passes through archives, and can be stopped."""

    def __init__(self, link: Link, phase: Phase, passes: int):
        self._link = link
        self._meter = Meter(link, phase)
        self._meter.total_work = passes * 1000

    def items(self, archive: Any) -> Iterator[Item]:
        meter, chunk_ids = self._meter, archive.metadata.items
        start = meter.work
        unpacker = msgpack.Unpacker(
            raw=True, use_list=False, strict_map_key=False, max_buffer_size=0
        )
        for done, data in enumerate(archive.pipeline.fetch_many(chunk_ids), start=1):
            if meter.is_due():
                meter.report()
                self._link.check()
            unpacker.feed(data)
            yield from unpacker
            meter.work = start + 1000 * done // len(chunk_ids)

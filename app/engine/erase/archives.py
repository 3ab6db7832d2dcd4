"""Reads archives item by item, and tells which items are to be erased."""

import re
import stat
from collections.abc import Iterator, Sequence

from app.catalog.items import Item
from app.domain.events import Phase
from app.domain.paths import prefix_of
from app.engine.repository.base import Repository
from app.engine.runtime.meter import ProgressMeter
from app.engine.runtime.parent import ParentConnection

_PART = re.compile(rb"\.borg_part_\d+\Z")


class PathsToErase:
    """Compares with paths as Borg stores them, which is without the first slash."""

    def __init__(self, paths: Sequence[bytes]):
        self._paths = {path[1:] for path in paths}
        self._prefixes = tuple(prefix_of(path)[1:] for path in paths)

    def has(self, path: bytes) -> bool:
        return path in self._paths or path.startswith(self._prefixes)


def path_of(item: Item) -> bytes:
    """The item's path. For a checkpoint's part file, the path of the whole file."""
    path: bytes = item[b"path"]
    return _PART.sub(b"", path) if b"part" in item else path


def master_of(item: Item) -> bytes | None:
    """For a hard link, the path of the master that holds its contents."""
    return item[b"source"] if b"source" in item and not stat.S_ISLNK(item[b"mode"]) else None


class ItemReader:
    """Reports progress over a known number of passes through archives, and can be stopped."""

    def __init__(self, repository: Repository, parent: ParentConnection, phase: Phase, passes: int):
        self._repository = repository
        self._meter = ProgressMeter(parent, phase)
        self._meter.total_work = passes * 1000

    def items(self, name: str) -> Iterator[Item]:
        meter, start = self._meter, self._meter.work

        def on_progress(share: float) -> None:
            meter.work = start + int(share * 1000)
            meter.tick()

        repository = self._repository
        yield from repository.items(repository.record(repository.archive(name)), on_progress)
        meter.work = start + 1000

"""Goes through archives, and tells which items are to be erased."""

import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from app.catalog.items import Item
from app.domain.events import Phase
from app.domain.paths import prefix_of
from app.engine.repository.archives import Record, parse_record
from app.engine.repository.base import Repository
from app.engine.repository.item_streams import ItemStreams, Progress
from app.engine.repository.read_ahead import ReadAhead
from app.engine.runtime.meter import ProgressMeter
from app.engine.runtime.parent import ParentConnection

T = TypeVar("T")

_WORK_OF_A_PASS = 1000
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


class ArchiveReader:
    """Reports progress over a known number of passes through archives, and can be stopped."""

    def __init__(self, repository: Repository, parent: ParentConnection, phase: Phase, passes: int):
        self._repository = repository
        self._records = ReadAhead(repository)
        self._meter = ProgressMeter(parent, phase)
        self._meter.total_work = passes * _WORK_OF_A_PASS
        self._done = -1

    def expect(self, names: Iterable[str]) -> None:
        self._records.expect(self._repository.archive(name).id for name in names)

    def record(self, name: str) -> Record:
        return parse_record(self._records.read(self._repository.archive(name).id))

    def next_pass(self) -> Progress:
        self._done += 1
        return self._show

    def summaries(self, name: str, streams: ItemStreams[T]) -> Iterator[T]:
        return streams.summaries(self.record(name).item_chunks, self.next_pass())

    def _show(self, share: float) -> None:
        self._meter.work = max(self._meter.work, int((self._done + share) * _WORK_OF_A_PASS))
        self._meter.tick()

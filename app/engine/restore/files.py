"""Hands each file to the workers, and defers hard links and colliding names until the end."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from app.catalog import items
from app.domain.paths import prefix_of, split
from app.domain.restore import Existing
from app.engine.repository.base import Repository
from app.engine.restore.attributes import finish_attributes
from app.engine.restore.file_writer import FileWriter, PlainWriteRequest, WriteRequest
from app.engine.restore.log import RestoreLog
from app.engine.restore.name_collisions import is_taken_by
from app.engine.restore.nearer_destination import NearerDestination
from app.engine.restore.results import WriteResult
from app.engine.restore.write_pool import WORK_FOR_A_FILE, WritePool
from app.engine.runtime.meter import ProgressMeter

_Group = tuple[str, bytes, int]
"""A hard-link group: backup id, master's path, and content key, as a path may be stored twice."""


class StoredEntry(NamedTuple):
    backup_id: str
    path: bytes
    packed: bytes
    size: int


class _Deferred(NamedTuple):
    group: _Group | None
    folder: bytes
    request: WriteRequest
    is_pick: bool
    similar: bytes | None


@dataclass
class FileRestorer:
    """`writer` is the main process's own, for the files that no worker writes."""

    _repository: Repository
    _nearer: NearerDestination | None
    _pool: WritePool
    writer: FileWriter
    _log: RestoreLog
    _meter: ProgressMeter

    def __post_init__(self) -> None:
        self._masters: dict[_Group, bytes | None] = {}
        self._flags: dict[_Group, items.Item] = {}
        self._deferred: list[_Deferred] = []

    def ask(
        self,
        file: StoredEntry,
        folder: bytes,
        name: bytes,
        existing: Existing | None,
        is_pick: bool = False,
        similar: bytes | None = None,
    ) -> None:
        """`similar` is an earlier name in the folder that the file system may treat as equal."""
        item = items.unpack(file.packed)
        master = items.link_group(item)
        group = (file.backup_id, master, items.content_key(item)) if master else None
        if group and b"bsdflags" in item:  # Some flags forbid links, so flags are set last.
            self._flags[group] = {b"bsdflags": item.pop(b"bsdflags")}
            file = file._replace(packed=items.pack(item))
        request = self._request(file, item, name, existing)
        if similar or group in self._masters:
            self._deferred.append(
                _Deferred(group, folder, WriteRequest(*request), is_pick, similar)
            )
            return
        if group:
            self._masters[group] = None
        callback = partial(self._receive, group, is_pick) if group or is_pick else None
        self._pool.ask(folder, request, file.size, callback)

    def write_now(self, file: StoredEntry, target: bytes) -> WriteResult:
        """Writes the file in the main process, replacing nothing, and logs the result."""
        folder, name = split(target)
        request = self._request(file, items.unpack(file.packed), name, Existing.KEEP_BOTH)
        return self._write(folder, WriteRequest(*request), None)

    def head(self, file: StoredEntry) -> bytes:
        """Returns the file's first chunk. Raises if that is damaged."""
        chunks = items.chunks_of(file.packed)[:1]
        located = zip(chunks, self._repository.locate(chunks), strict=True)
        return b"".join(self.writer.chunks.read(*each) for each in located)

    def finish(self) -> None:
        self._pool.finish()
        for group, folder, request, is_pick, similar in self._deferred:
            target = prefix_of(folder) + request.name
            if similar and request.existing and is_taken_by(similar, target):
                request = request._replace(existing=Existing.KEEP_BOTH)
            written = self._write(folder, request, self._masters.get(group) if group else None)
            self._receive(group, is_pick, written)
        for group, flags in self._flags.items():
            if path := self._masters.get(group):
                self._log.notes += finish_attributes(flags, path)

    def count_as_done(self, size: int) -> None:
        self._meter.files += 1
        self._meter.bytes += size
        self._meter.work += size + WORK_FOR_A_FILE

    def _request(
        self, file: StoredEntry, item: items.Item, name: bytes, existing: Existing | None
    ) -> PlainWriteRequest:
        positions = self._repository.locate(item.get(b"chunks", ()))
        nearer = self._nearer.chunks_for(file.path, item) if self._nearer else None
        return name, file.packed, positions, existing, nearer

    def _write(self, folder: bytes, request: WriteRequest, link_to: bytes | None) -> WriteResult:
        target = prefix_of(folder) + request.name
        results: list[WriteResult | None] = []
        self.writer.restore([(folder, [request])], results, link_to)
        written = results[0] or WriteResult(target, True)
        self._log.receive(target, written)
        self.count_as_done(items.size_of(items.unpack(request.packed)))
        return written

    def _receive(self, group: _Group | None, is_pick: bool, written: WriteResult) -> None:
        if group and written.path:
            self._masters[group] = written.path
        if is_pick and written.path:
            self._log.paths.append(written.path)

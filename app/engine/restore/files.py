"""Orders each file from the workers, and holds back those that must wait for another."""

from functools import partial
from typing import NamedTuple

from app.catalog import items, plain
from app.domain.restore import Existing
from app.engine.repository.chunks import locate
from app.engine.repository.session import Session
from app.engine.restore.attributes import set_final_flags
from app.engine.restore.file_writer import FileWriter, WriteRequest, WriteResult
from app.engine.restore.log import RestoreLog
from app.engine.restore.name_collisions import is_taken_by
from app.engine.restore.nearer_destination import NearerDestination
from app.engine.restore.write_pool import WORK_FOR_A_FILE, WritePool
from app.engine.runtime.meter import ProgressMeter

_Group = tuple[str, bytes, int]
"""A backup, the master's path, and its contents: other tools may store one path twice."""


class StoredEntry(NamedTuple):
    backup_id: str
    path: bytes
    packed: bytes
    size: int


class _Deferred(NamedTuple):
    group: _Group | None
    order: WriteRequest
    is_pick: bool
    twin: bytes | None


class FileRestorer:
    def __init__(
        self,
        session: Session,
        nearer: NearerDestination | None,
        pool: WritePool,
        writer: FileWriter,
        log: RestoreLog,
        meter: ProgressMeter,
    ):
        """`writer` is this process's own."""
        self._session, self._nearer = session, nearer
        self._pool, self.writer = pool, writer
        self._log, self._meter = log, meter
        self._first_names: dict[_Group, bytes | None] = {}
        self._flags: dict[_Group, items.Item] = {}
        self._later: list[_Deferred] = []

    def ask(
        self,
        file: StoredEntry,
        target: bytes,
        existing: Existing | None,
        is_pick: bool = False,
        twin: bytes | None = None,
    ) -> None:
        """`twin` is an earlier name in the folder that may turn out to be the same."""
        is_simple = not (is_pick or twin or self._nearer)
        if is_simple and (simple := plain.read(file.packed)) and not simple.has_links:
            locations = locate(self._session, simple.chunks)
            self._pool.ask((file.packed, locations, target, existing, None), file.size)
            return
        item = items.unpack(file.packed)
        master = items.link_group(item)
        group = (file.backup_id, master, items.content_key(item)) if master else None
        if group and b"bsdflags" in item:  # Some forbid making a link, so they come last.
            self._flags[group] = {b"bsdflags": item.pop(b"bsdflags")}
            file = file._replace(packed=items.pack(item))
        order = self._order(file, item, target, existing)
        if twin or group in self._first_names:
            self._later.append(_Deferred(group, order, is_pick, twin))
            return
        if group:
            self._first_names[group] = None
        self._pool.ask(order, file.size, partial(self._receive, group, is_pick))

    def write_now(self, file: StoredEntry, target: bytes) -> WriteResult:
        """Under a name that is free. The ledger hears of it."""
        return self._write(self._order(file, items.unpack(file.packed), target, None), None)

    def head(self, file: StoredEntry) -> bytes:
        """Its first chunk. Raises if that is damaged."""
        chunks = items.chunks_of(file.packed)[:1]
        located = zip(chunks, locate(self._session, chunks), strict=True)
        return b"".join(self.writer.chunks.read(*each) for each in located)

    def finish(self) -> None:
        self._pool.finish()
        for group, order, is_pick, twin in self._later:
            if twin and order.existing and is_taken_by(twin, order.target):
                order = order._replace(existing=Existing.KEEP_BOTH)
            written = self._write(order, self._first_names.get(group) if group else None)
            self._receive(group, is_pick, written)
        for group, flags in self._flags.items():
            if (path := self._first_names.get(group)) and (lack := set_final_flags(flags, path)):
                self._log.note(lack[0], path, lack[1])

    def count_as_done(self, size: int) -> None:
        self._meter.files += 1
        self._meter.bytes += size
        self._meter.work += size + WORK_FOR_A_FILE

    def _order(
        self, file: StoredEntry, item: items.Item, target: bytes, existing: Existing | None
    ) -> WriteRequest:
        locations = locate(self._session, item.get(b"chunks", ()))
        nearer = self._nearer.chunks_for(file.path, item) if self._nearer else None
        return WriteRequest(file.packed, locations, target, existing, nearer)

    def _write(self, order: WriteRequest, link_to: bytes | None) -> WriteResult:
        written = self.writer.restore(order, link_to)
        self._log.receive(order.target, written)
        self.count_as_done(items.size_of(items.unpack(order.packed)))
        return written

    def _receive(self, group: _Group | None, is_pick: bool, written: WriteResult) -> None:
        if group and written.path:
            self._first_names[group] = written.path
        if is_pick and written.path:
            self._log.paths.append(written.path)

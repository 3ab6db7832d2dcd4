"""Orders each file from the workers, and holds back the later names of a hard link."""

from collections.abc import Callable
from functools import partial

from app.catalog import items, plain
from app.engine.meter import Meter
from app.engine.restore.chunks import ChunkSource, locate
from app.engine.restore.file_writer import FileWriter, Order, Written
from app.engine.restore.folders import Made
from app.engine.restore.ledger import Ledger
from app.engine.restore.write_pool import WORK_FOR_A_FILE, WritePool
from app.engine.session import Session

_Group = tuple[str, bytes, int]
"""A backup, the master's path, and its contents: other tools may store one path twice."""


class FileOrders:
    def __init__(
        self,
        session: Session,
        pool: WritePool,
        ledger: Ledger,
        meter: Meter,
        tick: Callable[[], None],
    ):
        self._session = session
        self._pool = pool
        self._ledger = ledger
        self._meter = meter
        self._tick = tick
        self._first_names: dict[_Group, bytes | None] = {}
        self._later_names: list[tuple[_Group, Order, bool]] = []

    def ask(
        self, backup_id: str, packed: bytes, size: int, target: bytes, folder: Made, is_pick: bool
    ) -> None:
        if not is_pick and (file := plain.read(packed)) and not file.has_links:
            locations = locate(self._session, file.chunks)
            self._pool.ask((packed, locations, target, folder.existing), size)
            return
        item = items.unpack(packed)
        order = packed, locate(self._session, item.get(b"chunks", ())), target, folder.existing
        master = items.link_group(item)
        group = (backup_id, master, items.content_key(item)) if master else None
        if group and group in self._first_names:
            self._later_names.append((group, Order(*order), is_pick))
            self._meter.bytes += size
            self._meter.work += size
            return
        if group:
            self._first_names[group] = None
        self._pool.ask(order, size, partial(self._receive, group, is_pick))

    def finish(self) -> None:
        self._pool.finish()
        writer = FileWriter(ChunkSource.of(self._session), 1, lambda _: self._tick())
        for group, order, is_pick in self._later_names:
            written = writer.restore(order, self._first_names[group])
            self._ledger.receive(order.target, written)
            self._receive(group, is_pick, written)
            self._meter.files += 1
            self._meter.work += WORK_FOR_A_FILE
            self._tick()

    def _receive(self, group: _Group | None, is_pick: bool, written: Written) -> None:
        if group and written.path:
            self._first_names[group] = written.path
        if is_pick and written.path:
            self._ledger.paths.append(written.path)

"""The beginning of one stored file, for a preview."""

import itertools

from app.catalog import items
from app.catalog.reader import read
from app.domain.errors import HaypileError, Reason
from app.engine.repository.kinds import repository_for
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import ReadFile


def read_file(task: ReadFile, parent: ParentConnection) -> bytes:
    with read(task.repo.local.catalog, task.series) as catalog:
        found = catalog.item(task.backup_id, task.path)
    if found is None:
        raise HaypileError(Reason.PATH_NOT_IN_BACKUP, task.path)
    item = items.unpack(found[3])
    if b"chunks_healthy" in item:
        raise HaypileError(
            Reason.REPOSITORY_DAMAGED, task.repo.address, detail="repaired with zeros"
        )
    stored = item.get(b"chunks", ())
    starts = itertools.accumulate((chunk[1] for chunk in stored), initial=0)
    chunks = [chunk for chunk, start in zip(stored, starts, strict=False) if start < task.limit]
    data = bytearray()
    parent.raise_if_stopped()
    with repository_for(task.repo).open(parent.lock_waiter()) as repository:
        repository.require_backups({task.backup_id})
        reader = repository.chunk_reader()
        positions = reader.source.expect(chunks, repository.locate(chunks))
        for chunk, position in zip(chunks, positions, strict=True):
            parent.raise_if_stopped()
            data += reader.read(chunk, position)
    return bytes(data[: task.limit])

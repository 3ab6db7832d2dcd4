"""The beginning of one stored file, for a preview."""

import itertools

from app.catalog import items
from app.catalog.reader import read
from app.domain.errors import HaypileError, Reason
from app.engine.repository.chunks import (
    ChunkReader,
    ChunkSource,
    DamagedChunkError,
    locate,
    require_backups,
)
from app.engine.repository.session import open_session, patience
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
    parent.check()
    with open_session(task.repo, patience(parent)) as session:
        require_backups(session, {task.backup_id})
        source = ChunkSource.of(session)
        reader, locations = ChunkReader(source), source.expect(chunks, locate(session, chunks))
        for chunk, location in zip(chunks, locations, strict=True):
            parent.check()
            try:
                data += reader.read(chunk, location)
            except DamagedChunkError as error:
                raise HaypileError(
                    Reason.REPOSITORY_DAMAGED, task.repo.address, detail=str(error)
                ) from None
    return bytes(data[: task.limit])

"""The beginning of one stored file, for a preview."""

from app.borg.tasks import ReadFile
from app.catalog import items
from app.catalog.reader import read
from app.engine.link import Link
from app.engine.restore.chunks import (
    ChunkReader,
    ChunkSource,
    DamagedChunkError,
    locate,
    require_backups,
)
from app.engine.session import open_session, patience
from app.errors import HaypileError, Reason


def read_file(task: ReadFile, link: Link) -> bytes:
    with read(task.repo.folders.catalog(task.repo.id), task.series) as catalog:
        found = catalog.item(task.backup_id, task.path)
    if found is None:
        raise HaypileError(Reason.PATH_NOT_IN_BACKUP, task.path)
    item = items.unpack(found[3])
    if b"chunks_healthy" in item:
        raise HaypileError(
            Reason.REPOSITORY_DAMAGED, task.repo.folder, detail="repaired with zeros"
        )
    chunks = item.get(b"chunks", ())
    data = bytearray()
    link.check()
    with open_session(task.repo, patience(link)) as session:
        require_backups(session, {task.backup_id})
        reader = ChunkReader(ChunkSource.of(session))
        for chunk, location in zip(chunks, locate(session, chunks), strict=True):
            if len(data) >= task.limit:
                break
            link.check()
            try:
                data += reader.read(chunk, location)
            except DamagedChunkError as error:
                raise HaypileError(
                    Reason.REPOSITORY_DAMAGED, task.repo.folder, detail=str(error)
                ) from None
    return bytes(data[: task.limit])

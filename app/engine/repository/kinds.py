"""Which class serves which kind of location."""

from app.domain.location import Cloud, DriveFolder, Folder, Server
from app.engine.repository.base import Repository
from app.engine.repository.folder.repository import FolderRepository
from app.engine.repository.server.repository import ServerRepository
from app.jobs.tasks import RepoSpec

_KINDS: dict[type, type[Repository]] = {
    Folder: FolderRepository,
    DriveFolder: FolderRepository,
    Server: ServerRepository,
}


def repository_for(spec: RepoSpec) -> Repository:
    """The right Repository for the location. It is not open yet."""
    if isinstance(spec.location, Cloud):  # Its libraries would slow the start of every other task.
        from app.engine.repository.cloud.repository import CloudRepository

        return CloudRepository(spec)
    return _KINDS[type(spec.location)](spec)

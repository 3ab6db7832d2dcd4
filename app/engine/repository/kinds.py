"""Which class serves which kind of location."""

from app.domain.location import DriveFolder, Folder, Server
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
    return _KINDS[type(spec.location)](spec)

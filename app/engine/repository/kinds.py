"""Which class serves which kind of location."""

from app.domain.location import Cloud, Folder, Server
from app.engine.repository.base import Repository
from app.engine.repository.folder.repository import FolderRepository
from app.jobs.tasks import RepoSpec


def repository_for(spec: RepoSpec) -> Repository:
    """The right Repository for the location. It is not open yet."""
    # The remote kinds are imported only when needed, since they would slow every start.
    match spec.location:
        case Folder():
            return FolderRepository(spec)
        case Server():
            from app.engine.repository.server.repository import ServerRepository

            return ServerRepository(spec)
        case Cloud():
            from app.engine.repository.cloud.repository import CloudRepository

            return CloudRepository(spec)

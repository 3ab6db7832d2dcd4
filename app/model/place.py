"""What is known of a folder or a server before it becomes a destination."""

from dataclasses import dataclass

from app.model.server import Server


@dataclass(frozen=True)
class Space:
    free: int
    total: int


@dataclass(frozen=True)
class Place:
    folder: bytes
    """Where the repository is or would be: the chosen folder, or a subfolder of it.
    On a server, this is the address."""
    repository_id: str | None
    """Set when the folder already holds backups."""
    encrypted: bool
    space: Space | None
    """Borg does not tell how much room a server has."""
    shares_disk_with_sources: bool
    server: Server | None = None

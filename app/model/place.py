"""What is known of a folder before it becomes a destination."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Space:
    free: int
    total: int


@dataclass(frozen=True)
class Place:
    folder: bytes
    """Where the repository is or would be: the chosen folder, or a subfolder of it."""
    repository_id: str | None
    """Set when the folder already holds backups."""
    encrypted: bool
    space: Space
    shares_disk_with_sources: bool

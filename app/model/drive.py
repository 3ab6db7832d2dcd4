"""An external drive that is plugged in."""

from dataclasses import dataclass

from app.model.place import Space


@dataclass(frozen=True)
class Drive:
    """One file system. A drive with two partitions appears twice."""

    uuid: str
    label: str
    """The file system's label, else the drive's make and model, else the UUID."""
    size: int
    file_system: str
    mount_point: bytes | None = None
    space: Space | None = None
    """Known only while it is mounted."""

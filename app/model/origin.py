"""Which computer made a backup, and where else that computer backed up to."""

from dataclasses import dataclass

from app.model.plan import Destination


@dataclass(frozen=True)
class Origin:
    """Read back from a repository, all of it is untrusted."""

    computer: str = ""
    """A random id, made with the computer's settings and lost with them."""
    host: str = ""
    """Only to be shown."""
    home: bytes = b""
    real_home: bytes = b""
    """With symbolic links resolved, as the backup stores it."""
    destinations: tuple[Destination, ...] = ()

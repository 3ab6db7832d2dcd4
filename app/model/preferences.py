"""What the user chose for Haypile as a whole."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NoticeChoices:
    problems: bool = True
    """Failed, incomplete and overdue backups, and destinations that fill up."""
    drives: bool = True
    """When to plug a drive in, and when it is safe to unplug."""

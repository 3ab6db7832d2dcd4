"""Where a repository's chunks lie, for storage that shows its segments."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class SegmentIndex:
    positions: Any
    """The segment and offset of each chunk."""
    segments: dict[int, str]
    """The segment files up to the last commit. Later ones were left by an interrupted run."""
    is_damaged: bool
    lost_commit: int | None
    suspects: frozenset[int] = frozenset()
    """Segments that are known to be damaged without reading them."""

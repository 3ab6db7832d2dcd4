"""How far a repository's parity is up to date."""

import re
from dataclasses import dataclass
from datetime import datetime

from app.domain.errors import HaypileError, Problem, Reason, Remedy
from app.domain.plan import MAX_PARITY

USUAL_PERCENT = 5


@dataclass(frozen=True)
class ParityState:
    percent: int = 0
    """What this computer last asked for there."""
    is_behind: bool = False
    size: int = 0
    """The space that it takes."""
    tried: datetime | None = None
    problem: Problem | None = None
    """Why it is behind."""
    proofread_to: int = -1
    """The segment whose parity was last read back. Each update reads on from there."""

    @property
    def failure(self) -> Problem | None:
        """Waiting helps by itself, and damage has its own alarm."""
        is_news = self.problem and self.problem.reason.remedy not in (Remedy.WAIT, Remedy.REPAIR)
        return self.problem if is_news else None


RECOVERY_BLOCKS = 16
"""So many blocks of a segment may be damaged. par2's time grows with this number."""
SMALLEST_BYTES = 64 << 10
"""No segment gets less parity, and one that is no larger is simply copied."""


def parse_percent(text: str) -> int:
    found = re.fullmatch(r"\s*([0-9]{1,3})\s*%?\s*", text)
    if not found or int(found[1]) > MAX_PARITY:
        raise HaypileError(Reason.PARITY_INVALID, subject=text)
    return int(found[1])


def block_bytes(segment_bytes: int, percent: int) -> int:
    """par2 wants a multiple of four."""
    parity = max(segment_bytes * percent // 100, SMALLEST_BYTES)
    return -(-parity // (4 * RECOVERY_BLOCKS)) * 4

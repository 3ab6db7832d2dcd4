"""The state of a repository's parity, and how much parity a segment gets."""

import re
from datetime import datetime

from app.domain.errors import HaypileError, Problem, Reason, Remedy
from app.domain.plan import MAX_PARITY
from app.domain.values import frozen

USUAL_PERCENT = 5


@frozen
class ParityState:
    percent: int = 0
    """The percentage that this computer last requested for the repository."""
    is_behind: bool = False
    size: int = 0
    """The bytes that the parity takes."""
    tried: datetime | None = None
    problem: Problem | None = None
    """Why the parity is out of date."""
    proofread_to: int = -1
    """The last segment whose parity was verified. Each update goes on from there."""

    @property
    def failure(self) -> Problem | None:
        """The problem, unless it is temporary, or is damage, which has its own alarm."""
        is_news = self.problem and self.problem.reason.remedy not in (Remedy.WAIT, Remedy.REPAIR)
        return self.problem if is_news else None


RECOVERY_BLOCKS = 16
"""This many damaged blocks of a segment can be repaired. par2's time grows with the number."""
SMALLEST_BYTES = 64 << 10
"""The least parity that a segment gets. A segment of at most this size is simply copied."""


def parse_percent(text: str) -> int:
    found = re.fullmatch(r"\s*([0-9]{1,3})\s*%?\s*", text)
    if not found or int(found[1]) > MAX_PARITY:
        raise HaypileError(Reason.PARITY_INVALID, subject=text)
    return int(found[1])


def block_bytes(segment_bytes: int, percent: int) -> int:
    """The size of par2's blocks, which must be a multiple of four."""
    parity = max(segment_bytes * percent // 100, SMALLEST_BYTES)
    return -(-parity // (4 * RECOVERY_BLOCKS)) * 4

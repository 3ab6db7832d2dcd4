"""How much parity a plan asks for, and what a segment gets of it."""

import re

from app.errors import HaypileError, Reason
from app.model.plan import MAX_PARITY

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

"""The changed lines of two texts, in bounded time."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import Match, SequenceMatcher
from enum import Enum

MAX_BYTES = 1_000_000
MAX_LINES = 20_000
MAX_SHOWN_LINES = 1_000
MAX_SECONDS = 1.0
CONTEXT = 2


class LineKind(Enum):
    LINE_NUMBER = "@"
    SAME = " "
    REMOVED = "−"
    ADDED = "+"


@dataclass(frozen=True)
class Line:
    kind: LineKind
    text: str
    """For LINE_NUMBER, the number of the next line in the newer text."""


class _TimeLimitedMatcher(SequenceMatcher[str]):
    """difflib can take cubic time. What is left at the deadline counts as replaced."""

    def __init__(self, old: Sequence[str], new: Sequence[str], seconds: float):
        super().__init__(None, old, new)
        self._deadline = time.monotonic() + seconds

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        if time.monotonic() >= self._deadline:
            return Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


def changed_lines(
    old: Sequence[str], new: Sequence[str], seconds: float = MAX_SECONDS
) -> Iterator[Line]:
    start = max(0, _shared_start(old, new) - CONTEXT)
    old, new = old[start:], new[start:]
    end = max(0, _shared_start(old[::-1], new[::-1]) - CONTEXT)
    old, new = old[: len(old) - end], new[: len(new) - end]
    for group in _TimeLimitedMatcher(old, new, seconds).get_grouped_opcodes(CONTEXT):
        yield Line(LineKind.LINE_NUMBER, str(start + group[0][3] + 1))
        for tag, old_from, old_to, new_from, new_to in group:
            if tag == "equal":
                yield from (Line(LineKind.SAME, text) for text in new[new_from:new_to])
            else:
                yield from (Line(LineKind.REMOVED, text) for text in old[old_from:old_to])
                yield from (Line(LineKind.ADDED, text) for text in new[new_from:new_to])


def _shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(old), len(new)))

"""Two texts as aligned lines with the changed words marked, in bounded time."""

import re
import time
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from itertools import product, zip_longest

from app.domain.decoded import MAX_LINE, Line, Row

MAX_SECONDS = 2.0
CONTEXT = 2
_WORDS = re.compile(r"\w+|\s+|.")
_ALIKE = 0.3
"""The share of their words that two lines must have in common to count as one edited line."""
_MAX_CANDIDATES = 2_500
_KEPT_OF_LONG_PART = 200

Pair = tuple[int | None, int | None]


class _TimeLimitedMatcher(SequenceMatcher[str]):
    """difflib can take cubic time. What is left at the deadline counts as replaced."""

    def __init__(self, old: Sequence[str], new: Sequence[str], deadline: float):
        super().__init__(None, old, new)
        self._deadline = deadline

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        if time.process_time() >= self._deadline:
            return Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


def rows(old: Sequence[str], new: Sequence[str], seconds: float = MAX_SECONDS) -> Iterator[Row]:
    """Nothing if they are the same. Lines and words each get `seconds` of the processor."""
    changes = _changes(old, new, time.process_time() + seconds)
    deadline = time.process_time() + seconds
    old_at = new_at = 0

    def same(start: int, stop: int) -> Iterator[Row]:
        for at in range(start, stop):
            parts = _shortened([old[old_at + at]])
            yield Row(Line(old_at + at + 1, parts), Line(new_at + at + 1, parts))

    def between(count: int, after: int, before: int) -> Iterator[Row]:
        if count <= after + before + 1:
            yield from same(0, count)
            return
        yield from same(0, after)
        yield Row(None, None, skipped=count - after - before)
        yield from same(count - before, count)

    for number, (removed, added) in enumerate(changes):
        yield from between(removed.start - old_at, CONTEXT if number else 0, CONTEXT)
        for left, right in _paired(old, new, removed, added):
            was, now = _marked(
                "" if left is None else old[left], "" if right is None else new[right], deadline
            )
            yield Row(
                None if left is None else Line(left + 1, _shortened(was)),
                None if right is None else Line(right + 1, _shortened(now)),
                is_changed=True,
            )
        old_at, new_at = removed.stop, added.stop
    if changes:
        yield from between(len(old) - old_at, CONTEXT, 0)


def _changes(old: Sequence[str], new: Sequence[str], deadline: float) -> list[tuple[range, range]]:
    start = _shared_start(old, new)
    old, new = old[start:], new[start:]
    end = _shared_start(old[::-1], new[::-1])
    matcher = _TimeLimitedMatcher(old[: len(old) - end], new[: len(new) - end], deadline)
    return [
        (range(start + old_from, start + old_to), range(start + new_from, start + new_to))
        for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes()
        if tag != "equal"
    ]


def _shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(old), len(new)))


def _paired(old: Sequence[str], new: Sequence[str], removed: range, added: range) -> Iterator[Pair]:
    """An edited line stays beside its former self, though lines were put in above it."""
    if 1 < len(removed) * len(added) <= _MAX_CANDIDATES:
        before = [(at, set(old[at].split())) for at in removed]
        after = [(at, set(new[at].split())) for at in added]
        likeness, left, right = max(
            ((len(a & b) / (len(a | b) or 1), i, j) for (i, a), (j, b) in product(before, after)),
            key=lambda candidate: candidate[0],
        )
        if likeness >= _ALIKE:
            yield from _paired(old, new, range(removed.start, left), range(added.start, right))
            yield left, right
            yield from _paired(
                old, new, range(left + 1, removed.stop), range(right + 1, added.stop)
            )
            return
    yield from zip_longest(removed, added)


def _marked(old: str, new: str, deadline: float) -> tuple[list[str], list[str]]:
    """The parts of both lines. A lone space between two changes belongs to them."""
    before, after = _WORDS.findall(old), _WORDS.findall(new)
    joined: list[tuple[range, range]] = []
    for removed, added in _changes(before, after, deadline):
        if joined and before[joined[-1][0].stop : removed.start] == [" "]:
            first = joined.pop()
            removed, added = range(first[0].start, removed.stop), range(first[1].start, added.stop)
        joined.append((removed, added))
    return _parts(before, [one[0] for one in joined]), _parts(after, [one[1] for one in joined])


def _parts(words: list[str], changed: list[range]) -> list[str]:
    edges = [0, *(edge for span in changed if span for edge in (span.start, span.stop))]
    stops = [*edges[1:], len(words)]
    return ["".join(words[start:stop]) for start, stop in zip(edges, stops, strict=True)]


def _shortened(parts: list[str]) -> tuple[str, ...]:
    """A very long line loses the middle of each part, and then its end."""
    if sum(map(len, parts)) < MAX_LINE:
        return tuple(parts)
    kept, room, edge = [], MAX_LINE - 2, _KEPT_OF_LONG_PART
    for part in parts:
        part = part if len(part) <= 3 * edge else f"{part[:edge]} … {part[-edge:]}"
        kept.append(part if len(part) <= room else part[:room] + "…")
        if (room := room - len(part)) < 0:
            break
    return tuple(kept)

"""Finds the patterns that match a text, in a time that hardly depends on how many there are."""

import fnmatch
import itertools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from re import _parser  # type: ignore[attr-defined]
from typing import Generic, TypeVar

from app.domain.paths import to_text
from app.domain.values import frozen

T = TypeVar("T")

_WILDCARD = re.compile(r"\[!?\]?[^\]]*\]|[*?\[]")
_LONGEST_KEY = 64  # Bounds the nesting of the expression that finds the keys.


@frozen
class ShellPattern:
    text: str

    @cached_property
    def test(self) -> Callable[[str], object]:
        return re.compile(fnmatch.translate(self.text)).match

    def literals(self) -> list[str]:
        """Pieces that every matching text contains."""
        return _WILDCARD.split(self.text)


@frozen
class Regex:
    text: str

    @cached_property
    def test(self) -> Callable[[str], object]:
        return re.compile(self.text).search

    def literals(self) -> list[str]:
        parsed = _parser.parse(self.text)
        pieces = "".join(chr(value) if kind is _parser.LITERAL else "\0" for kind, value in parsed)
        # For "i" and beyond ASCII, `re` takes more letters as equal than `casefold` does.
        return re.split("[\0iI\x80-\U0010ffff]" if parsed.state.flags & re.I else "\0", pieces)


Pattern = ShellPattern | Regex


class PatternIndex(Generic[T]):
    """Files each pattern under a *key*, a piece of text that all its matches contain.

    Only the patterns whose key is in a text are compiled and tried on it.
    """

    def __init__(self, new: Callable[[], T]):
        self.values: dict[Pattern, T] = defaultdict(new)
        """Must be complete before the first search."""

    def find(self, text: str) -> list[T]:
        folded, likely, start = text.casefold(), self._by_key.get("", []), 0
        while key := self._next_key(folded, start):
            likely, start = likely + self._within(key[0]), key.start() + 1
        if not likely:
            return []
        return [self.values[pattern] for pattern in dict.fromkeys(likely) if pattern.test(text)]

    def matched(self, prefix: str, names: Sequence[bytes]) -> list[bytes]:
        """The names that match once the prefix is put before them."""
        joined = to_text(b"/".join(names))
        folded, start = joined.casefold(), prefix.casefold()
        has_key: Callable[[str], object] = bool if "" in self._by_key else self._next_key
        if not prefix and not has_key(folded):
            return []
        likely = map(has_key, map(start.__add__, folded.split("/")))
        pairs = itertools.compress(zip(names, joined.split("/"), strict=False), likely)
        return [name for name, text in pairs if self.find(prefix + text)]

    def _within(self, key: str) -> list[Pattern]:
        """The search finds only the longest key at each place, which may begin with others."""
        by_key = self._by_key
        return [each for end in range(len(key)) for each in by_key.get(key[: end + 1], ())]

    @cached_property
    def _by_key(self) -> dict[str, list[Pattern]]:
        choices = {
            pattern: [piece.casefold()[-_LONGEST_KEY:] for piece in pattern.literals() if piece]
            for pattern in self.values
        }
        uses = Counter(itertools.chain.from_iterable(choices.values()))
        by_key = defaultdict(list)
        for pattern, keys in choices.items():
            by_key[min(keys, key=lambda key: (uses[key], -len(key)), default="")].append(pattern)
        return dict(by_key)

    @cached_property
    def _next_key(self) -> Callable[..., re.Match[str] | None]:
        keys = sorted(filter(None, self._by_key))
        return re.compile(_longest_of(keys) if keys else "(?!)").search


def _longest_of(texts: list[str]) -> str:
    """An expression for sorted texts, shaped as a tree, since `re` tries alternatives in turn."""
    common = os.path.commonprefix(texts)  # noqa: RUF071  These are no paths.
    rests = [text[len(common) :] for text in texts if text != common]
    if not rests:
        return re.escape(common)
    groups = itertools.groupby(rests, key=lambda rest: rest[0])
    branches = "|".join(_longest_of(list(group)) for _, group in groups)
    return f"{re.escape(common)}(?:{branches}){'?' * (len(rests) < len(texts))}"

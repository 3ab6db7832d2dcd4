"""Borg's ordered rules, which can include as well as exclude. The first that matches decides."""

import posixpath
import re
from fnmatch import fnmatchcase
from itertools import takewhile

from app.domain.errors import HaypileError, Reason
from app.domain.values import frozen

BORG_STYLES = ("fm", "sh", "re", "pp", "pf")
MAX_PATTERN_LENGTH = 4096

_LOOKS_AHEAD = re.compile(r"\$|\\[ZzbB]|\(\?[=!]")
_MAY_SPAN_NAMES = {"fm": r"[*?\[]", "sh": r"\*\*|\[", "pp": r"\0", "pf": r"\0", "re": ""}


@frozen
class BorgRoot:
    """A source that the rules were written for. They leave a source that is added later alone."""

    source: bytes
    spelling: bytes
    """The path that Borg was given, and so tried its rules on. It may be relative."""


@frozen
class BorgRule:
    action: str
    """`+` includes, `-` excludes, and `!` excludes without looking inside, as `--exclude` does."""
    style: str
    body: str
    written: str

    @classmethod
    def parse(cls, action: str, text: str, default_style: str, written: str = "") -> "BorgRule":
        styled = len(text) > 2 and text[2] == ":" and text[:2].isalnum()
        style, body = (text[:2], text[3:]) if styled else (default_style, text)
        return cls(action, style, body, written or text)

    @classmethod
    def from_line(cls, line: str) -> "BorgRule":
        return cls.parse(line[:1], line[2:], "", line)

    @property
    def line(self) -> str:
        """As it is stored: a line of Borg's `--patterns-from`."""
        return f"{self.action} {self.style}:{self.body}"

    @property
    def is_valid(self) -> bool:
        if self.action not in ("+", "-", "!") or self.style not in BORG_STYLES:
            return False
        try:
            re.compile(self.body if self.style == "re" else "")
        except (re.error, OverflowError, RecursionError):
            return False
        return 0 < len(self.body) <= MAX_PATTERN_LENGTH and "\0" not in self.body

    @property
    def covers_contents(self) -> bool:
        """Whether it is sure to match everything inside a folder that it matches."""
        return self.style != "pf" and not (self.style == "re" and _LOOKS_AHEAD.search(self.body))

    def may_match_below(self, folder: str) -> bool:
        """False only if it matches nothing in the folder."""
        spans = re.compile(_MAY_SPAN_NAMES[self.style]).search
        parts = posixpath.normpath(self.body).lstrip("/").split("/")
        leading = takewhile(lambda part: part and not spans(part), parts)
        return all(
            fnmatchcase(name, part) if self.style == "sh" else name == part
            for name, part in zip(folder.lstrip("/").split("/"), leading, strict=False)
        )


def check_borg_rule(line: str) -> str:
    rule = BorgRule.from_line(line)
    if not rule.is_valid or rule.line != line:
        raise HaypileError(Reason.PATTERN_MALFORMED, subject=line[:60])
    return line

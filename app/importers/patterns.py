"""Borg's rules as Haypile's exclusions, which the user can measure and edit one by one.

That is done only if they leave out the same files. Otherwise the plan keeps Borg's rules as they
are. Three differences matter:

- The first of Borg's rules that matches decides, and a rule may include. We only exclude.
- Borg still looks inside a folder that a `-` rule leaves out. We never do.
- We also try a pattern on a source's path with its symbolic links resolved.
"""

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from app.domain.borg_rules import BorgRule
from app.domain.errors import HaypileError
from app.domain.exclusions import check_pattern
from app.domain.matching import Matcher, Rule
from app.domain.paths import to_path
from app.domain.wildcards import has_wildcard

_OTHERWISE_IN_SHELL_STYLE = re.compile(r"\\|[^/]\*\*/|\*\*/?$|\[")


@dataclass
class Exclusions:
    paths: list[bytes] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)


def convert(rules: Sequence[BorgRule], sources: Sequence[bytes]) -> Exclusions | None:
    """None if any rule has no equivalent."""
    result = Exclusions()
    links = [(s, real) for s in sources if (real := os.path.realpath(s)) != s]
    for rule in rules:
        pattern = _as_pattern(rule)
        if not (_only_excludes(rule) and _is_valid(pattern)) or _catches_a_link(pattern, links):
            return None
        if pattern.startswith("pp:"):
            result.paths.append(to_path(pattern[3:]))
        else:
            result.patterns.append(pattern)
    return result


def _only_excludes(rule: BorgRule) -> bool:
    """Whether Borg left out everything inside a folder that the rule matches."""
    is_whole = rule.action == "!" or (rule.action == "-" and rule.covers_contents)
    return is_whole and ".." not in rule.body.split("/")


def _as_pattern(rule: BorgRule) -> str:
    """Empty if we have no equivalent."""
    if rule.style == "re":
        return "re:" + rule.body
    # To Borg, a/** also matches a itself.
    body = rule.body.removesuffix("/**") if rule.style == "sh" else rule.body
    contents_only = rule.body.endswith("/") and rule.style in ("fm", "sh")
    if rule.style in ("pp", "pf") or not (contents_only or has_wildcard(to_path(body))):
        return "pp:" + posixpath.normpath("/" + body.lstrip("/"))
    if rule.style == "sh" and _OTHERWISE_IN_SHELL_STYLE.search(body):
        return ""
    return f"{rule.style}:{posixpath.normpath(body)}{'/' * contents_only}"


def _is_valid(pattern: str) -> bool:
    try:
        return check_pattern(pattern) == pattern
    except HaypileError:
        return False


def _catches_a_link(pattern: str, links: Sequence[tuple[bytes, bytes]]) -> bool:
    """Whether the pattern matches in a source only after the source's symbolic link is resolved."""
    if not links:
        return False
    matcher = Matcher([(Rule(pattern=pattern), pattern)], (), (), {})
    return any(
        matcher.matching(real + b"/x", b"x", True)
        and not matcher.matching(source + b"/x", b"x", True)
        for source, real in links
    )

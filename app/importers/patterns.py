"""Borg's include and exclude rules as Haypile's exclusions.

A rule is carried over only where ours leaves out no file that Borg stored. Any other is listed,
so that more is backed up, never less. Three differences matter:

- The first of Borg's rules that matches decides, and a rule may include. We only exclude.
- Borg still looks inside a folder that a `-` rule leaves out. We never do.
- We also try a pattern on a source's path with its symbolic links resolved.
"""

import glob
import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from app.domain.errors import HaypileError
from app.domain.exclusions import BORG_STYLES, check_pattern
from app.domain.matching import Matcher, Rule
from app.domain.paths import is_within, parents, to_path, to_text

_MOST_STARS = 4
"""With more stars, a regular expression could take minutes on one path."""
_WILDCARD = re.compile(r"[*?\[]")
_LOOKS_AHEAD = re.compile(r"\$|\\[ZzbB]|\(\?[=!]")
_OTHERWISE_IN_SHELL_STYLE = re.compile(r"\\|[^/]\*\*/")


@dataclass(frozen=True)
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
        if style == "sh" and body.strip("/*"):
            body = body.removesuffix("/**")  # To Borg, a/** also matches a itself.
        return cls(action, style, body, written or text)

    @property
    def is_literal(self) -> bool:
        return self.style in ("pp", "pf") or not (self.style == "re" or _WILDCARD.search(self.body))

    @property
    def stem(self) -> bytes:
        """The deepest path that contains everything that the rule matches."""
        if self.style == "re":
            return b"/"
        fixed = self.body
        if not self.is_literal:
            fixed = _WILDCARD.split(posixpath.normpath(fixed))[0].rpartition("/")[0]
        return to_path(posixpath.normpath("/" + fixed.lstrip("/")))

    def below(self, folder: str) -> "BorgRule":
        """Makes the rule absolute, for a Borg that ran in `folder` and saw relative paths."""
        if self.style == "re":
            return replace(self, style="")
        prefix = folder if self.style in ("pp", "pf") else glob.escape(folder)
        return replace(self, body=f"{prefix}/{self.body.lstrip('/')}")


@dataclass
class Exclusions:
    paths: list[bytes] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)


def convert(rules: Sequence[BorgRule], sources: Sequence[bytes]) -> Exclusions:
    result = Exclusions()
    links = [(s, real) for s in sources if (real := os.path.realpath(s)) != s]
    # Borg applies `pf:` rules before all others, wherever they are in the list.
    whole_paths = sorted((r for r in rules if r.style == "pf"), key=lambda r: r.action != "+")
    ordered = whole_paths + [rule for rule in rules if rule.style != "pf"]
    includes: list[tuple[bytes, bool]] = []
    opens_folders = False
    for rule in ordered:
        stem = rule.stem
        if opens_folders and rule.action == "!":
            # An earlier rule may match the same folder first, and let Borg look inside.
            rule = replace(rule, action="-")
        opens_folders |= rule.action == "-" and not _is_sound(rule)
        if rule.action == "+":
            includes.append((stem, rule.is_literal and rule.style != "pf"))
            continue
        rivals = [(p, whole) for p, whole in includes if is_within(p, stem) or is_within(stem, p)]
        if any(whole and is_within(stem, path) for path, whole in rivals):
            continue  # An earlier rule included all that this one matches.
        pattern = _with_exceptions(rule, rivals) if rivals else _plain(rule)
        if not (_is_sound(rule) and _is_valid(pattern)) or _catches_a_link(pattern, links):
            result.lost.append(rule.written)
        elif pattern.startswith("pp:"):
            result.paths.append(stem)
        else:
            result.patterns.append(pattern)
    return result


def _is_sound(rule: BorgRule) -> bool:
    """Whether Borg left out everything inside a folder that the rule matches."""
    if rule.action == "-" and rule.style == "pf":
        return os.path.isfile(rule.stem)
    if rule.action == "-" and rule.style == "re":
        return not _LOOKS_AHEAD.search(rule.body)
    return rule.style in BORG_STYLES and ".." not in rule.body.split("/")


def _plain(rule: BorgRule) -> str:
    """The rule as one of our patterns. Empty if we have no equivalent."""
    if rule.style == "re":
        return "re:" + rule.body
    contents_only = rule.body.endswith("/") and rule.style in ("fm", "sh")
    if rule.is_literal and not contents_only:
        return "pp:" + to_text(rule.stem)
    if rule.style == "sh" and _OTHERWISE_IN_SHELL_STYLE.search(rule.body):
        return ""
    return f"{rule.style}:{posixpath.normpath(rule.body)}{'/' * contents_only}"


def _with_exceptions(rule: BorgRule, includes: Sequence[tuple[bytes, bool]]) -> str:
    """A regular expression that spares the included folders. Empty if there is none."""
    matches = _as_regex(rule)
    if not matches or not all(whole for _, whole in includes):
        return ""
    spared = [f"({_any_of([path for path, _ in includes])})(/|$)"]
    ways = {parent for path, _ in includes for parent in parents(path)} - {b"/"}
    ways = {way for way in ways if is_within(way, rule.stem)}
    if ways and rule.action == "-":
        spared.append(f"({_any_of(sorted(ways))})$")
    return f"re:^(?!{'|'.join(spared)}|$){matches}"


def _any_of(paths: Sequence[bytes]) -> str:
    return "|".join(re.escape(to_text(path[1:])) for path in paths)


def _as_regex(rule: BorgRule) -> str:
    """Matches from the start of a path: what the rule names, and everything below that."""
    if rule.style == "re":
        # Our own groups in front would renumber the expression's back-references.
        return "" if re.search(r"\\[1-9]", rule.body) else f".*({rule.body})"
    if rule.style in ("pp", "pf"):
        return _any_of([rule.stem]) + "(/|$)" if rule.stem != b"/" else "."
    if "[" in rule.body:
        return ""
    wild = {"**/": "([^/]*/)*", "*": "[^/]*", "?": "[^/]"}
    if rule.style == "fm":
        wild = {"**/": ".*/", "*": ".*", "?": "."}
    body = posixpath.normpath(rule.body).lstrip("/") + "/*" * rule.body.endswith("/")
    parts = re.split(r"(\*\*/|\*|\?)", body.lstrip("/"))
    if sum("*" in part for part in parts) > _MOST_STARS:
        return ""
    return "".join(wild.get(part) or re.escape(part) for part in parts) + "(/|$)"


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

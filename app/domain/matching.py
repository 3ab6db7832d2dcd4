"""Which exclusions match a path. `exclusions.py` has the syntax."""

import fnmatch
import itertools
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from app.domain.backup import Root
from app.domain.exclusions import split_style
from app.domain.paths import is_within, rebased, split, to_path, to_text
from app.domain.plan import Preset
from app.domain.values import frozen

Test = Callable[[str], object]


@frozen
class Rule:
    """One exclusion: exactly one field is set."""

    path: bytes | None = None
    pattern: str | None = None
    preset: Preset | None = None


@frozen
class _Glob:
    rule: Rule
    parts: Sequence[Test | None]
    """One test for each name. None stands for `**`."""
    at_disk_root: bool
    at_sources: bool
    folders_only: bool

    def matches(self, names: Sequence[str]) -> bool:
        # Sets of positions instead of backtracking, so that many `**` stay cheap.
        reached = {0}
        for part in self.parts:
            if part is None:
                reached = set(range(min(reached), len(names) + 1))
            else:
                reached = {at + 1 for at in reached if at < len(names) and part(names[at])}
            if not reached:
                return False
        return len(names) in reached


def _name_regex(part: str) -> str:
    literal = re.sub(r"\\(.)", lambda m: f"[{m[1]}]" if m[1] in "*?[" else m[1], part)
    return fnmatch.translate(literal)


def _required_text(part: str) -> str:
    """A substring that every matching name contains."""
    before_escapes = re.split(r"[\[\\]", part)[0]
    return max(re.split(r"[*?]", before_escapes), key=len)


class Matcher:
    def __init__(
        self,
        rules: Iterable[tuple[Rule, str]],
        paths: Iterable[bytes],
        roots: Sequence[Root],
        variables: Mapping[str, Sequence[bytes]],
    ):
        """`variables` gives the paths that `~`, `$HOME` and the like may stand for."""
        self._roots = roots
        self._variables = variables
        self._paths: dict[bytes, list[Rule]] = defaultdict(list)
        self._names_in: dict[bytes, set[bytes]] = defaultdict(set)
        self._by_name: dict[bytes, list[_Glob]] = defaultdict(list)
        self._by_wildcard: dict[str, list[_Glob]] = defaultdict(list)
        self._whole_path: list[tuple[Rule, Test]] = []
        self._required: set[str] = set()
        for path in paths:
            self._add_path(Rule(path=path), path)
        for rule, pattern in rules:
            self._add(rule, *split_style(pattern))
        self._any_required = re.compile("|".join(map(re.escape, self._required))).search
        self._any_wildcard = re.compile("|".join(self._by_wildcard)).match
        self._wildcards = [(re.compile(r).match, globs) for r, globs in self._by_wildcard.items()]

    def suspects(self, folder: bytes, names: list[bytes]) -> set[bytes]:
        """A fast prefilter: includes every name for which `matching` would find a rule."""
        if self._whole_path:
            return set(names)
        found = self._by_name.keys() & names
        found.update(self._names_in.get(folder, ()))
        if self._wildcards and self._any_required(joined := to_text(b"/".join(names))):
            found.update(itertools.compress(names, map(self._any_wildcard, joined.split("/"))))
        return found

    def matching(self, path: bytes, name: bytes, is_folder: bool) -> list[Rule]:
        """The rules that match this exact path. The caller checks its parent folders."""
        found = list(self._paths[path]) if path in self._paths else []
        globs = self._by_name.get(name, ())
        if self._wildcards and self._any_wildcard(text := to_text(name)):
            globs = [*globs, *(g for test, some in self._wildcards if test(text) for g in some)]
        for glob in globs:
            if (is_folder or not glob.folders_only) and any(
                glob.matches(to_text(spelling).split("/")[1:])
                for spelling in self._spellings(path, glob.at_disk_root, glob.at_sources)
            ):
                found.append(glob.rule)
        for rule, test in self._whole_path:
            if any(test(to_text(spelling[1:])) for spelling in self._spellings(path, True, False)):
                found.append(rule)
        return found

    def _spellings(self, path: bytes, absolute: bool, relative: bool) -> Iterator[bytes]:
        if absolute:
            yield path
        for root in self._roots:
            if is_within(path, root.path):
                if absolute and root.source != root.path:
                    yield rebased(path, root.path, root.source)
                if relative:
                    yield rebased(path, root.path, b"/")

    def _add_path(self, rule: Rule, path: bytes) -> None:
        spellings = {
            rebased(path, r.source, r.path) for r in self._roots if is_within(path, r.source)
        }
        for spelling in spellings | {path}:
            self._paths[spelling].append(rule)
            self._names_in[split(spelling)[0]].add(split(spelling)[1])

    def _add(self, rule: Rule, style: str, body: str) -> None:
        if style in ("pp", "pf"):
            path = posixpath.normpath("/" + body.lstrip("/"))
            self._add_path(rule, to_path(path))
        elif style == "re":
            self._whole_path.append((rule, re.compile(body).search))
        elif style == "fm":
            shell = body.lstrip("/") + "*" * body.endswith("/")
            self._whole_path.append((rule, re.compile(fnmatch.translate(shell)).match))
        elif style == "sh":
            self._add_glob(rule, body + "*" * body.endswith("/"), True, False)
        else:
            self._add_plain(rule, body)

    def _add_plain(self, rule: Rule, pattern: str) -> None:
        head, slash, rest = pattern.partition("/")
        if head in self._variables:
            for folder in self._variables[head]:
                literal = re.sub(r"[*?\[\\]", r"\\\g<0>", to_text(folder))
                self._add_glob(rule, literal + slash + rest, True, False)
        elif head in ("", "."):
            self._add_glob(rule, rest, not head, True)
        else:
            # Relative to the sources, so that a folder above a source never matches.
            self._add_glob(rule, "**/" + pattern, head == "**", True)

    def _add_glob(self, rule: Rule, pattern: str, at_disk_root: bool, at_sources: bool) -> None:
        names = [name for name in pattern.split("/") if name not in ("", ".")]
        if not names:
            return
        if names[-1] == "**":
            names[-1] = "*"
        parts = [None if name == "**" else re.compile(_name_regex(name)).match for name in names]
        glob = _Glob(rule, parts, at_disk_root, at_sources, pattern.endswith("/"))
        if re.search(r"[*?\[\\]", names[-1]):
            self._by_wildcard[_name_regex(names[-1])].append(glob)
            self._required.add(_required_text(names[-1]))
        else:
            self._by_name[to_path(names[-1])].append(glob)

"""Which exclusions match a path. `exclusions.py` has the syntax.

Globs form a tree with one step for each name. A folder is at some *places* in that tree, which
follow from its parent's, so a name meets only the globs that can end in its folder.
"""

import hashlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Generic, TypeVar

from app.domain.backup import Root
from app.domain.exclusions import split_style
from app.domain.paths import is_within, prefix_of, rebased, split, to_path, to_text
from app.domain.pattern_index import Pattern, PatternIndex, Regex, ShellPattern
from app.domain.plan import Preset
from app.domain.values import frozen

T = TypeVar("T")

_SPECIAL = re.compile(r"[*?\[\\]")
_FOLDERS_REMEMBERED = 10_000


@frozen
class Rule:
    """One exclusion: exactly one field is set."""

    path: bytes | None = None
    pattern: str | None = None
    preset: Preset | None = None


_Ending = tuple[Rule, bool]
"""A glob's rule, and whether it matches folders only."""


class _Names(Generic[T]):
    """A value for each name, which may have wildcards."""

    def __init__(self, new: Callable[[], T]):
        self._literal: dict[bytes, T] = defaultdict(new)
        self._wild = PatternIndex(new)

    def at(self, name: str) -> T:
        if not _SPECIAL.search(name):
            return self._literal[to_path(name)]
        shell = re.sub(r"\\(.)", lambda m: f"[{m[1]}]" if m[1] in "*?[" else m[1], name)
        return self._wild.values[ShellPattern(shell)]

    def find(self, name: bytes) -> list[T]:
        found = self._wild.find(to_text(name)) if self._wild.values else []
        return [self._literal[name], *found] if name in self._literal else found

    def matched(self, names: list[bytes]) -> set[bytes]:
        found = self._literal.keys() & names if self._literal else set()
        if self._wild.values:
            found.update(self._wild.matched("", names))
        return found


class _Place:
    def __init__(self, spans_folders: bool = False):
        self.spans_folders = spans_folders
        self.folders = _Names(_Place)
        self.endings: _Names[list[_Ending]] = _Names(list)
        self.any_depth: _Place | None = None
        """Where `**` leads."""

    def add(self, names: Sequence[str], ending: _Ending) -> None:
        place = self
        for name in names[:-1]:
            if name != "**":
                place = place.folders.at(name)
            elif not place.spans_folders:
                place.any_depth = place.any_depth or _Place(spans_folders=True)
                place = place.any_depth
        place.endings.at(names[-1]).append(ending)


def _entered(places: Iterable[_Place]) -> list[_Place]:
    """Adds what `**` leads to, since it may stand for no folder at all."""
    return [each for place in places for each in (place, place.any_depth) if each]


def _below(places: Iterable[_Place], name: bytes) -> list[_Place]:
    below = []
    for place in places:
        if place.spans_folders:
            below.append(place)
        if found := place.folders.find(name):
            below += _entered(found)
    return list(dict.fromkeys(below))


def _endings(places: Iterable[_Place], name: bytes) -> list[_Ending]:
    return [ending for place in places for some in place.endings.find(name) for ending in some]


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
        self._links = [root for root in roots if root.source != root.path]
        self._variables = variables
        self._resolved: list[object] = [*roots]
        self._paths: dict[bytes, list[_Ending]] = defaultdict(list)
        self._names_in: dict[bytes, set[bytes]] = defaultdict(set)
        self._disk_root, self._sources = _Place(), _Place()
        self._whole_path: PatternIndex[list[Rule]] = PatternIndex(list)
        for path in paths:
            self._add_path(Rule(path=path), path)
        for rule, pattern in rules:
            self._add(rule, *split_style(pattern))
        self._starts = {root.path: _entered([self._sources]) for root in roots}
        self._starts.setdefault(b"/", []).extend(_entered([self._disk_root]))
        for root in self._links:
            self._add_link(root)
        self._places: dict[bytes, list[_Place]] = {}

    @cached_property
    def signature(self) -> bytes:
        """Equal for matchers with the same roots and resolved patterns, in any order."""
        return hashlib.sha256("\n".join(sorted(set(map(ascii, self._resolved)))).encode()).digest()

    def suspects(self, folder: bytes, names: list[bytes]) -> set[bytes]:
        """A fast prefilter: includes every name for which `matching` would find a rule."""
        found = set(self._names_in.get(folder, ()))
        for place in self._places_of(folder):
            found |= place.endings.matched(names)
        if self._whole_path.values:
            for spelling in self._spellings(folder):
                found.update(self._whole_path.matched(to_text(prefix_of(spelling)[1:]), names))
        return found

    def matching(self, path: bytes, name: bytes, is_folder: bool) -> list[Rule]:
        """The rules that match this exact path. The caller checks its parent folders."""
        endings = [*self._paths.get(path, ()), *_endings(self._places_of(split(path)[0]), name)]
        found = [rule for rule, folders_only in endings if is_folder or not folders_only]
        if self._whole_path.values:
            for spelling in self._spellings(path):
                for rules in self._whole_path.find(to_text(spelling[1:])):
                    found += rules
        return list(dict.fromkeys(found))

    def _places_of(self, folder: bytes) -> list[_Place]:
        unknown = []
        while (places := self._places.get(folder)) is None and folder != b"/":
            unknown.append(folder)
            folder = split(folder)[0]
        if places is None:
            places = self._starts[b"/"]
        if len(self._places) > _FOLDERS_REMEMBERED:
            self._places.clear()
        for each in reversed(unknown):
            places = _below(places, split(each)[1]) + self._starts.get(each, [])
            self._places[each] = places
        return places

    def _spellings(self, path: bytes) -> Iterator[bytes]:
        yield path
        for root in self._links:
            if is_within(path, root.path):
                yield rebased(path, root.path, root.source)

    def _add_link(self, root: Root) -> None:
        """Absolute globs also match a source under the name that the plan has for it."""
        above = places = _entered([self._disk_root])
        for name in filter(None, root.source.split(b"/")):
            above, places = places, _below(places, name)
        self._starts[root.path] += places
        folder, name = split(root.path)
        as_named = _endings(above, split(root.source)[1])
        self._paths[root.path] += [each for each in _endings(above, name) if each in as_named]
        if self._paths[root.path] or self._whole_path.values:
            self._names_in[folder].add(name)

    def _add_path(self, rule: Rule, path: bytes) -> None:
        self._resolved.append(path)
        spellings = {
            rebased(path, r.source, r.path) for r in self._links if is_within(path, r.source)
        }
        for spelling in spellings | {path}:
            self._paths[spelling].append((rule, False))
            self._names_in[split(spelling)[0]].add(split(spelling)[1])

    def _add(self, rule: Rule, style: str, body: str) -> None:
        if style in ("pp", "pf"):
            path = posixpath.normpath("/" + body.lstrip("/"))
            self._add_path(rule, to_path(path))
        elif style == "re":
            self._add_whole_path(rule, Regex(body))
        elif style == "fm":
            self._add_whole_path(rule, ShellPattern(body.lstrip("/") + "*" * body.endswith("/")))
        elif style == "sh":
            self._add_glob(rule, body + "*" * body.endswith("/"), True, False)
        else:
            self._add_plain(rule, body)

    def _add_whole_path(self, rule: Rule, pattern: Pattern) -> None:
        self._resolved.append(pattern)
        self._whole_path.values[pattern].append(rule)

    def _add_plain(self, rule: Rule, pattern: str) -> None:
        head, slash, rest = pattern.partition("/")
        if head in self._variables:
            for folder in self._variables[head]:
                literal = _SPECIAL.sub(r"\\\g<0>", to_text(folder))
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
        folders_only = pattern.endswith("/")
        self._resolved.append((names, at_disk_root, at_sources, folders_only))
        if at_disk_root:
            self._disk_root.add(names, (rule, folders_only))
        if at_sources:
            self._sources.add(names, (rule, folders_only))

"""Translates paths and patterns for a computer whose home folder has another path."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from app.domain.origin import Origin
from app.domain.paths import is_within, rebased, to_text
from app.domain.plan import Selection
from app.domain.settings import normalised


def is_normal_path(path: bytes) -> bool:
    """Whether a path is absolute and normalised. One from an archive's comment may hold `..`."""
    return path == normalised(path) != b"/" and b"\0" not in path


def in_new_home(path: bytes, old_homes: Iterable[bytes], home: bytes) -> bytes:
    """The path's equivalent in today's home folder. Paths outside the old ones are unchanged."""
    for old in old_homes:
        if is_normal_path(old) and is_normal_path(home) and is_within(path, old):
            return rebased(path, old, home)
    return path


def mounts_at(home: bytes, mounts: Iterable[bytes], old_home: bytes) -> list[bytes]:
    """Where a backup's mount points are now, without those that held the old home folder."""
    return [
        in_new_home(mount, [old_home], home)
        for mount in mounts
        if is_normal_path(mount) and not is_within(old_home, mount)
    ]


def selection_at(home: bytes, selection: Selection, origin: Origin) -> Selection:
    old = (origin.home, origin.real_home)
    moved = partial(in_new_home, old_homes=old, home=home)
    return replace(
        selection,
        sources=tuple(map(moved, selection.sources)),
        wildcards=tuple(map(moved, selection.wildcards)),
        # The spelling stays, so the rules go on matching.
        borg_roots=tuple(replace(root, source=moved(root.source)) for root in selection.borg_roots),
        excluded_paths=tuple(map(moved, selection.excluded_paths)),
        patterns=tuple(_pattern_at(home, each, old) for each in selection.patterns),
    )


def _pattern_at(home: bytes, pattern: str, old_homes: Iterable[bytes]) -> str:
    """Regular expressions are unchanged, since the home folder cannot be identified in them."""
    new = to_text(home)
    for old in filter(is_normal_path, old_homes):
        start = rf"(?:(fm|sh|pp|pf):/?|/){re.escape(to_text(old)[1:])}(?=/|\Z)"
        if found := re.match(start, pattern):
            style = f"{found[1]}:" if found[1] else ""
            literal = new if found[1] in ("pp", "pf") else re.sub(r"[*?\[]", r"[\g<0>]", new)
            return pattern if old == home else style + literal + pattern[found.end() :]
    return pattern

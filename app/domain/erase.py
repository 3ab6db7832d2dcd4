"""Values and rules for erasing files from every backup of a plan."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from enum import StrEnum

from app.domain.backup import Root
from app.domain.damage import Damage
from app.domain.destination import Destination
from app.domain.errors import Problem
from app.domain.new_home import in_new_home
from app.domain.paths import is_within, outermost, prefix_of, rebased, split
from app.domain.plan import Selection
from app.domain.values import frozen

MAX_PATHS = 200


class Relation(StrEnum):
    """How a file that stays is related to one that is erased."""

    HARD_LINK = "hard-link"
    COPY = "copy"
    PART = "part"


@frozen
class RelatedFile:
    path: bytes
    relation: Relation


@frozen
class Occurrences:
    """Where the paths to erase occur in one repository."""

    stored_paths: tuple[bytes, ...] = ()
    """The requested paths, and the forms in which sources that are symbolic links store them."""
    backups: int = 0
    checkpoints: int = 0
    files: int = 0
    """The largest number in any one backup."""
    size: int = 0
    related: tuple[RelatedFile, ...] = ()
    """The first of the `related_count` related files in the plan's own backups."""
    related_count: int = 0
    other_archives: tuple[str, ...] = ()
    """Archives of other plans or programs that hold one of the paths, or share its contents."""
    unread_archives: tuple[str, ...] = ()
    append_only: bool = False
    in_settings: bool = False
    """Whether the settings stored with a backup name a path, as a source or an exclusion."""

    @property
    def found(self) -> bool:
        return bool(self.backups or self.checkpoints)

    @property
    def leaves_something(self) -> bool:
        return bool(self.related or self.other_archives or self.unread_archives or self.append_only)


@frozen
class EraseReport:
    """A preview or a result. If there is a problem, the occurrences are unknown."""

    destination: Destination
    occurrences: Occurrences = Occurrences()
    problem: Problem | None = None


@frozen
class PendingErase:
    """Recorded before the work starts, and removed once nothing is left to do."""

    paths: tuple[bytes, ...] = ()
    tried: datetime | None = None


UNNAMED = "…".encode()
"""Replaces an erased name in the history."""


def is_erased(path: bytes, erased: Iterable[bytes]) -> bool:
    return any(is_within(path, each) for each in erased)


def is_named_in(selection: Selection, erased: Sequence[bytes]) -> bool:
    return any(is_erased(path, erased) for path in (*selection.sources, *selection.excluded_paths))


def as_stored(paths: Sequence[bytes], roots: Iterable[Root]) -> list[bytes]:
    """A source that is a symbolic link is stored under the path that it points to."""
    resolved = (
        rebased(path, root.source, root.path)
        for root in roots
        for path in paths
        if is_within(path, root.source)
    )
    return outermost([*paths, *resolved])


def in_every_home(paths: Sequence[bytes], homes: Collection[bytes]) -> list[bytes]:
    """Adds each path's equivalent in every home folder that the backups have known."""
    innermost_first = sorted(homes, key=len, reverse=True)
    return [*paths, *(in_new_home(path, innermost_first, home) for path in paths for home in homes)]


def without(selection: Selection, paths: Sequence[bytes], roots: Sequence[Root]) -> Selection:
    """Returns a selection that no longer backs the paths up. `roots` are its resolved sources."""
    stored = as_stored(paths, roots)
    kept = [r for r in roots if not is_erased(r.source, paths) and not is_erased(r.path, stored)]
    tops = {root.source for root in kept}
    known = as_stored(selection.excluded_paths, roots)
    new = [
        rebased(path, root.path, root.source)
        for path in stored
        for root in kept
        if is_within(path, root.path) and not is_erased(path, known)
    ]
    return replace(
        selection,
        sources=tuple(each for each in selection.sources if selection.top_of(each) in tops),
        excluded_paths=(*selection.excluded_paths, *outermost(new)),
    )


def unnamed(path: bytes, erased: Iterable[bytes]) -> bytes:
    for each in erased:
        if is_within(path, each):
            return prefix_of(split(each)[0]) + UNNAMED
    return path


def unlisted(damage: Damage, erased: Sequence[bytes]) -> Damage:
    groups = (
        replace(group, paths=tuple(path for path in group.paths if not is_erased(path, erased)))
        for group in damage.files
    )
    return replace(damage, files=tuple(group for group in groups if group.paths))


class PathMentions:
    """Finds the lines of a log that mention one of the names, however Python escaped it."""

    def __init__(self, paths: Iterable[bytes]):
        spellings = set()
        for name in (split(path)[1] for path in paths):
            text = name.decode(errors="surrogateescape")
            escaped = text.encode(errors="backslashreplace").decode()
            spellings |= {text, escaped, repr(text)[1:-1], repr(name)[2:-1]}
        names = "|".join(map(re.escape, spellings))
        self._lines = re.compile(rf"^.*(?<![\w.-])(?:{names})(?!\w).*\n?", re.MULTILINE)

    def removed_from(self, text: str) -> str:
        return self._lines.sub("", text)

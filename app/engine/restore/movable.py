"""Sorts out what can be moved away: a folder only with all that is in it, and a unit only whole."""

import os
import stat
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from app.desktop.database_files import has_database_signs
from app.desktop.mount_table import MountTable
from app.desktop.open_files import OpenFiles
from app.domain import units
from app.domain.paths import is_within_any, parents, prefix_of, split
from app.engine.restore.databases import ENDINGS

Entry = tuple[bytes, os.stat_result]


class Part(NamedTuple):
    """A file, a folder with all that is in it, or a database with its logs."""

    path: bytes
    endings: tuple[bytes, ...]
    entries: list[Entry]

    @property
    def files(self) -> list[Entry]:
        return [each for each in self.entries if not stat.S_ISDIR(each[1].st_mode)]

    def is_as_judged(self) -> bool:
        """Judging a large folder takes long enough for somebody to save a file in it."""
        try:
            return all(_stamp(os.lstat(path)) == _stamp(then) for path, then in self.entries)
        except OSError:
            return False


@dataclass
class Sorted:
    parts: list[Part] = field(default_factory=list)
    incomplete: list[bytes] = field(default_factory=list)
    """Units that stay since a part of them does."""
    in_use: list[bytes] = field(default_factory=list)
    unseen: list[bytes] = field(default_factory=list)
    """Other file systems, and what could not be read."""


class Sorter:
    def __init__(self, may_go: Callable[[bytes, os.stat_result], bool], tick: Callable[[], None]):
        """A folder that may not go is not looked into. No symbolic link is followed."""
        self._may_go, self._tick = may_go, tick
        self._mounts, self._open_files = MountTable().entries, OpenFiles()

    def sort(self, top: bytes, names: Collection[bytes]) -> Sorted:
        """Considers the entries of `top` that have these names, and all that is below them."""
        result, staying, atomic = Sorted(), {top}, set()
        found: list[Part] = []
        pending: list[tuple[bytes, int, Collection[bytes]]] = [(top, os.lstat(top).st_dev, names)]
        while pending:
            folder, device, inside = pending.pop()
            for path, endings in self._units(folder, set(inside), is_listed=folder != top):
                self._tick()
                part = self._judged(path, endings, device, result)
                listed = self._listed(part, result) if part else None
                if part is None or listed is None or self._is_in_use(part, listed, result):
                    staying.update(parents(path))
                    continue
                found.append(part)
                if listed:
                    pending.append((path, device, listed))
                if units.atomic_folder_kind(listed):
                    atomic.add(path)
        result.incomplete += sorted(atomic & staying)
        result.parts = _outermost(found, staying, atomic & staying)
        return result

    def _units(
        self, folder: bytes, names: set[bytes], is_listed: bool
    ) -> Iterator[tuple[bytes, tuple[bytes, ...] | None]]:
        """Each path with its files' endings. None for a database with a file that is not named."""
        prefix, done = prefix_of(folder), set()

        def exists(name: bytes) -> bool:
            return name in names if is_listed else os.path.lexists(prefix + name)

        for name in sorted(names):
            if name in done:
                continue
            database = units.database_of(name)
            # The database goes first, so that it never lies there without its log.
            endings = tuple(ending for ending in reversed(ENDINGS) if exists(database + ending))
            if endings not in ((), (b"",)) and has_database_signs(prefix + database):
                done.update(members := {database + ending for ending in endings})
                yield prefix + database, endings if members <= names else None
            elif endings:
                yield prefix + name, (b"",)

    def _judged(
        self, path: bytes, endings: tuple[bytes, ...] | None, device: int, result: Sorted
    ) -> Part | None:
        if endings is None:
            result.incomplete.append(path)
            return None
        if path in self._mounts:  # It may hang, so it is not touched.
            result.unseen.append(path)
            return None
        try:
            entries = [(path + ending, os.lstat(path + ending)) for ending in endings]
        except OSError as error:
            result.unseen += [] if isinstance(error, FileNotFoundError) else [path]
            return None
        verdicts = [self._may_go(*entry) for entry in entries]
        if not all(verdicts):
            result.incomplete += [path] if any(verdicts) else []
            return None
        if any(stat.S_ISDIR(status.st_mode) and status.st_dev != device for _, status in entries):
            result.unseen.append(path)
            return None
        return Part(path, endings, entries)

    def _listed(self, part: Part, result: Sorted) -> list[bytes] | None:
        try:
            return os.listdir(part.path) if stat.S_ISDIR(part.entries[0][1].st_mode) else []
        except OSError:
            result.unseen.append(part.path)
            return None

    def _is_in_use(self, part: Part, listed: list[bytes], result: Sorted) -> bool:
        """A program would go on writing to a unit that was moved, and make a second one here."""
        opened = self._open_files.paths()
        if units.atomic_folder_kind(listed):
            is_in_use = any(path.startswith(prefix_of(part.path)) for path in opened)
        else:
            is_open = any(path in opened for path, _ in part.entries)
            is_in_use = is_open and has_database_signs(part.path)
        result.in_use += [part.path] if is_in_use else []
        return is_in_use


def _outermost(found: list[Part], staying: set[bytes], kept_whole: set[bytes]) -> list[Part]:
    """`found` has each folder before what is in it."""
    parts, part_holding = [], dict[bytes, Part]()
    for each in found:
        if each.path in staying or (kept_whole and is_within_any(each.path, kept_whole)):
            continue
        if outer := part_holding.get(split(each.path)[0]):
            outer.entries.extend(each.entries)
        else:
            parts.append(each)
        if stat.S_ISDIR(each.entries[0][1].st_mode):
            part_holding[each.path] = outer or each
    return parts


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    """Without ctime, which moving another name of the same file changes."""
    return status.st_ino, status.st_size, status.st_mtime_ns

"""Sorts the files of a restore by what is in their place now, judging by size and time."""

import contextlib
import os
import stat
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

from app.catalog import items
from app.catalog.reader import CatalogReader
from app.desktop.database_files import has_database_signs
from app.domain import units
from app.domain.backup import EPOCH
from app.domain.paths import parents, prefix_of, rebased, split
from app.domain.placement import chosen_folder, names_beside
from app.domain.restore import Existing, Group, NamedFile, Placement, RestoreRequest, Summary


class _Stored(NamedTuple):
    backup_id: str
    path: bytes
    target: bytes
    mode: int
    size: int
    mtime: int


@dataclass
class Amount:
    files: int = 0
    size: int = 0
    paths: set[bytes] = field(default_factory=set)

    def add(self, path: bytes, files: int, size: int) -> None:
        self.paths.add(path)
        self.files += files
        self.size += size


class Comparison:
    def __init__(self, reader: CatalogReader, request: RestoreRequest, defaults: Set[bytes]):
        """`defaults` are the files that the account came with, which hold nobody's edits."""
        self._reader, self._request, self._defaults = reader, request, defaults
        self.summary = Summary()
        self.lacking, self.differing = Amount(), Amount()
        self.size = 0
        self.has_earlier_copies = False

    def add(self, placement: Placement) -> None:
        self._placement = placement
        self._from_older = {path for _, path in placement.older}
        self._databases: set[bytes] = set()
        for backup_id, path in ((placement.backup_id, placement.path), *placement.older):
            entry = self._reader.entry(backup_id, path)
            if entry is None or (path in self._from_older and backup_id == placement.backup_id):
                continue
            target = rebased(path, placement.path, placement.target)
            top = _Stored(backup_id, path, target, entry.mode, entry.size, entry.mtime_ns)
            chosen = placement.base or chosen_folder(target, self._request.target, entry.backup)
            links = (p for p in parents(target) if len(p) > len(chosen) and os.path.islink(p))
            if link := next(links, None):
                self._differs(top, [(path, os.lstat(link))])
            else:
                self._walk(top)

    def _walk(self, top: _Stored) -> None:
        pending = [top] if self._database(top) is False else []
        while pending:
            stored = pending.pop()
            if not (current := _status_of(stored.target)):
                self._lacks(stored)
            elif stat.S_ISDIR(stored.mode) and stat.S_ISDIR(current.st_mode):
                pending += self._inside(stored)
            elif self._is_same(stored, current) or self._was_restored_beside(stored):
                self.summary.count(self._placement, Group.SAME)
                self.size += stored.size
            else:
                self._differs(stored, [(stored.path, current)])

    def _inside(self, folder: _Stored) -> list[_Stored]:
        """The entries that are compared one by one. A unit that differs is restored whole."""
        children = self._children(folder)
        stored, current = {split(each.path)[1] for each in children}, _names_in(folder.target)
        is_atomic = units.atomic_folder_kind(stored) or units.atomic_folder_kind(current)
        if is_atomic and (changed := list(self._changed_in(folder))):
            self._differs(folder, changed)
            return []
        if not (databases := units.with_logs([*stored, *current])):
            return children
        return [
            each
            for each in children
            if units.database_of(split(each.path)[1]) not in databases or not self._database(each)
        ]

    def _database(self, member: _Stored) -> bool:
        """Whether the file belongs to a database that differs. If so, all of that is counted."""
        path, target = units.database_of(member.path), units.database_of(member.target)
        if path in self._databases:
            return True
        logs = [each for each in units.LOGS if os.path.lexists(target + each)]
        if stat.S_ISDIR(member.mode) or not (logs or member.path != path or self._logs(member)):
            return False
        members = {
            ending: _Stored(member.backup_id, e.path, target + ending, e.mode, e.size, e.mtime_ns)
            for ending in (b"", *units.COMPANIONS)
            if (e := self._reader.entry(member.backup_id, path + ending))
        }
        changed = [
            (path + ending, current)
            for ending in (b"", *logs)
            if (current := _status_of(target + ending))
            and not (ending in members and self._is_same(members[ending], current))
        ]
        if not (changed and has_database_signs(target)):
            return False
        self._databases.add(path)
        size = sum(each.size for each in members.values())
        self._differs(member._replace(target=target, size=size), changed, len(members))
        return True

    def _logs(self, database: _Stored) -> bool:
        return any(self._reader.entry(database.backup_id, database.path + e) for e in units.LOGS)

    def _changed_in(self, top: _Stored) -> Iterator[tuple[bytes, os.stat_result]]:
        pending = [top]
        while pending:
            folder = pending.pop()
            stored = {each.target: each for each in self._children(folder)}
            for name in _names_in(folder.target):
                path, target = prefix_of(folder.path) + name, prefix_of(folder.target) + name
                current = _status_of(target)
                if not current or stat.S_ISSOCK(current.st_mode):
                    continue
                if stat.S_ISDIR(current.st_mode):
                    pending.append(folder._replace(path=path, target=target))
                elif target not in stored or not self._is_same(stored[target], current):
                    yield path, current

    def _children(self, folder: _Stored) -> list[_Stored]:
        source, prefix = prefix_of(folder.path), prefix_of(folder.target)
        return [
            _Stored(folder.backup_id, source + name, prefix + name, *rest)
            for name, *rest in self._reader.children(folder.backup_id, folder.path)
            if source + name not in self._from_older
        ]

    def _is_same(self, stored: _Stored, current: os.stat_result) -> bool:
        """A file that was only touched is known to be the same, if a later backup has it."""
        if stat.S_IFMT(stored.mode) != stat.S_IFMT(current.st_mode):
            return False
        if stat.S_ISREG(stored.mode) and stored.size != current.st_size:
            return False
        if stored.mtime == items.as_listed(current.st_mtime_ns):
            return True
        content = self._reader.content_like(stored.path, current)
        found = content is not None and self._reader.item(stored.backup_id, stored.path)
        return bool(found and items.summarise(found[3])[2] == content)

    def _was_restored_beside(self, stored: _Stored) -> bool:
        """Keeping both makes no second copy."""
        folder, name = split(stored.target)
        if self._request.existing is not Existing.KEEP_BOTH or stat.S_ISDIR(stored.mode):
            return False
        others = (prefix_of(folder) + each for each in names_beside(name, b"restored", False))
        copies = iter(lambda: _status_of(next(others)), None)
        is_there = any(self._is_same(stored, copy) for copy in copies)
        self.has_earlier_copies |= is_there
        return is_there

    def _files_in(self, stored: _Stored) -> int:
        is_folder = stat.S_ISDIR(stored.mode)
        return self._reader.count_files(stored.backup_id, stored.path) if is_folder else 1

    def _differs(
        self, stored: _Stored, changed: Sequence[tuple[bytes, os.stat_result]], files: int = 0
    ) -> None:
        files = files or self._files_in(stored)
        self.differing.add(stored.target, files, stored.size)
        self.size += stored.size
        is_unsaved = stored.target not in self._defaults and any(
            not stat.S_ISDIR(current.st_mode) and self._reader.content_like(path, current) is None
            for path, current in changed
        )
        newest = items.as_listed(max(current.st_mtime_ns for _, current in changed))
        modified = EPOCH + timedelta(microseconds=newest // 1000)
        named = NamedFile(Group.OLDER, self._placement, stored.target, is_unsaved, modified, files)
        self.summary.add(named)

    def _lacks(self, top: _Stored) -> None:
        files = self._files_in(top)
        self.lacking.add(top.target, files, top.size)
        self.size += top.size
        pending = [top]
        while pending and self.summary.has_room(Group.BACK):
            if stat.S_ISDIR((stored := pending.pop()).mode):
                pending += reversed(self._children(stored))
                continue
            files -= 1
            deleted = next((each.deleted for each in self._reader.versions(stored.path)), None)
            self.summary.add(NamedFile(Group.BACK, self._placement, stored.target, time=deleted))
        self.summary.count(self._placement, Group.BACK, files)


def _status_of(path: bytes) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def _names_in(folder: bytes) -> list[bytes]:
    with contextlib.suppress(OSError):
        return os.listdir(folder)
    return []

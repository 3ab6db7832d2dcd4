"""Sorts the files of a restore by what is in their place now, judging by size and times."""

import contextlib
import os
import stat
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from app.catalog import items
from app.catalog.reader import CatalogReader
from app.desktop.database_files import has_database_signs
from app.domain import units
from app.domain.backup import from_nanoseconds
from app.domain.paths import parents, prefix_of, rebased, split
from app.domain.placement import chosen_folder, names_beside
from app.domain.restore import Existing, Group, NamedFile, Placement, RestoreRequest, Summary


class _Stored(NamedTuple):
    backup_id: str
    path: bytes
    target: bytes
    mode: int
    size: int
    packed: bytes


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
        self._placement, timeline = placement, self._reader.timeline
        self._from_older = {path for _, path in placement.older}
        self._databases: set[bytes] = set()
        for backup_id, path in ((placement.backup_id, placement.path), *placement.older):
            found = self._reader.item(backup_id, path)
            if found is None or (path in self._from_older and backup_id == placement.backup_id):
                continue
            target = rebased(path, placement.path, placement.target)
            top = _Stored(backup_id, path, target, *found[1:])
            backup = timeline.backups[timeline.rank(backup_id)]
            chosen = placement.base or chosen_folder(target, self._request.target, backup)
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
            else:
                self._compare(stored, current)

    def _compare(self, stored: _Stored, current: os.stat_result) -> None:
        group = self._group_of(stored, current)
        if group is Group.OLDER and not self._was_restored_beside(stored):
            self._differs(stored, [(stored.path, current)])
            return
        self.size += stored.size
        if group is Group.UNSURE:
            self.summary.add(NamedFile(group, self._placement, stored.target))
        else:
            self.summary.count(self._placement, Group.SAME)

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
            ending: _Stored(member.backup_id, path + ending, target + ending, *found[1:])
            for ending in (b"", *units.COMPANIONS)
            if (found := self._reader.item(member.backup_id, path + ending))
        }
        changed = [
            (path + ending, current)
            for ending in (b"", *logs)
            if (current := _status_of(target + ending))
            and not (ending in members and self._may_be_same(members[ending], current))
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
                elif target not in stored or not self._may_be_same(stored[target], current):
                    yield path, current

    def _children(self, folder: _Stored) -> list[_Stored]:
        source, prefix = prefix_of(folder.path), prefix_of(folder.target)
        return [
            _Stored(folder.backup_id, source + name, prefix + name, mode, size, packed)
            for name, mode, size, packed in self._reader.items(folder.backup_id, folder.path)
            if source + name not in self._from_older
        ]

    def _group_of(self, stored: _Stored, current: os.stat_result) -> Group:
        """Some programs put the modification time back, so only an equal ctime is proof."""
        if stat.S_IFMT(stored.mode) != stat.S_IFMT(current.st_mode):
            return Group.OLDER
        if stat.S_ISREG(stored.mode) and stored.size != current.st_size:
            return Group.OLDER
        item = items.unpack(stored.packed)
        if items.has_times_of(item, current) or (stat.S_ISREG(stored.mode) and not stored.size):
            return Group.SAME
        # Another backup may have the file as it is now.
        content, alike = items.content_key(item), self._reader.items_like(stored.path, current)
        if exact := next((each for each in alike if items.has_times_of(each, current)), None):
            return Group.SAME if items.content_key(exact) == content else Group.OLDER
        return Group.UNSURE if content in map(items.content_key, alike) else Group.OLDER

    def _may_be_same(self, stored: _Stored, current: os.stat_result) -> bool:
        return self._group_of(stored, current) is not Group.OLDER

    def _was_restored_beside(self, stored: _Stored) -> bool:
        """Keeping both makes no second copy."""
        folder, name = split(stored.target)
        if self._request.existing is not Existing.KEEP_BOTH or stat.S_ISDIR(stored.mode):
            return False
        others = (prefix_of(folder) + each for each in names_beside(name, b"restored", False))
        copies = iter(lambda: _status_of(next(others)), None)
        is_there = any(self._may_be_same(stored, copy) for copy in copies)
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
        is_unsaved = stored.target not in self._defaults and self._has_unsaved(changed)
        newest = items.as_listed(max(current.st_mtime_ns for _, current in changed))
        modified = from_nanoseconds(newest)
        named = NamedFile(Group.OLDER, self._placement, stored.target, is_unsaved, modified, files)
        self.summary.add(named)

    def _has_unsaved(self, changed: Sequence[tuple[bytes, os.stat_result]]) -> bool | None:
        files = (each for each in changed if not stat.S_ISDIR(each[1].st_mode))
        answers = {self._reader.is_unsaved(*each) for each in files}
        return True in answers or (None if None in answers else False)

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

"""Looks at the disks that a backup came from, and waits for none of them for long.

Each answer leaves out the paths that cannot be judged: those on a disk that is absent or does not
answer in time, in a missing source, or in a folder that cannot be read.
"""

import contextlib
import os
import stat
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from enum import Enum, auto
from functools import cache, partial
from typing import NamedTuple, TypeVar

from app.desktop.birth_time import birth_time
from app.desktop.hanging import HangGuard
from app.desktop.markers import MARKERS, markers_in
from app.desktop.mount_table import MountTable
from app.domain.backup import Backup, microseconds
from app.domain.left_out import LeftOut
from app.domain.moves import Sighting
from app.domain.paths import innermost_holding, is_within, is_within_any, parents, prefix_of, split
from app.domain.plan import Plan

T = TypeVar("T")
_COARSEST_TIME_NS = 2 * 10**9


class OnDisk(Enum):
    GONE = auto()
    UNTOUCHED = auto()
    """Since the backup began."""
    TOUCHED = auto()
    LEFT_OUT = auto()
    """There, but too large, or in a folder that has a marker."""


class Contents(NamedTuple):
    names: set[bytes]
    changed_ns: int | None
    """None if the folder is gone."""


Listing = tuple[int, frozenset[bytes]]
"""A folder's modification time, and the names in it."""


class Sample(NamedTuple):
    """A file of a folder that is gone, which stands for all `files` there."""

    folder: bytes
    name: bytes
    key: tuple[int, int]
    files: int
    folders: list[bytes]

    def sighted_in(self, folder: bytes) -> Sighting:
        return Sighting(prefix_of(folder) + self.name, False, self.folder, self.files)

    def is_in(self, folder: bytes) -> bool:
        status = os.lstat(prefix_of(folder) + self.name)
        return move_key(status.st_mode, status.st_size, status.st_mtime_ns) == self.key


def move_key(mode: int, size: int, mtime_ns: int) -> tuple[int, int] | None:
    return (size, mtime_ns) if size and stat.S_ISREG(mode) else None


class SourceDisks:
    def __init__(
        self, plan: Plan, backup: Backup, left_out: LeftOut, guard: HangGuard, seconds: float
    ):
        self._selection = plan.settings.selection
        self._left_out, self._guard, self._seconds = left_out, guard, seconds
        self._began_ns = microseconds(backup.time) * 1000
        self._roots = {root.path for root in backup.roots}
        self._gaps = set(backup.gaps)
        self._expected = {*backup.mounts, *backup.absent, *plan.source_mounts}
        self._table = table = MountTable()
        self._absent = {mount for mount in self._expected if not table.is_mounted(mount)}
        self._mount_of_folder = cache(self._find_mount)
        self._exists = cache(os.path.lexists)
        self._has_marker = cache(self._find_marker)
        self._is_marked = cache(self._find_marker_above)
        self._has_change_times = cache(lambda mount: table.has_change_times(table.holding(mount)))
        self.late: set[bytes] = set()
        """The mount points that did not answer in time."""

    def states(self, paths: Iterable[bytes]) -> dict[bytes, OnDisk]:
        return self._ask(paths, self._state)

    def changed_folders(self, times: Mapping[bytes, int]) -> dict[bytes, Contents]:
        """Those folders that may have changed, given their times in the backup."""
        inside = (folder for folder in times if is_within_any(folder, self._roots))
        found = self._ask(inside, lambda folder: self._contents_if_changed(folder, times[folder]))
        return {folder: contents for folder, contents in found.items() if contents}

    def below(self, tops: Iterable[bytes], samples: Mapping[Listing, Sample]) -> list[Sighting]:
        """All that the next backup would take at and below these paths, each on its own disk."""
        walked = self._ask(tops, partial(self._walk, samples))
        return [one for found in walked.values() for one in found]

    def older_than_backup(self, paths: Iterable[bytes]) -> set[bytes]:
        born = self._ask(paths, birth_time)
        return {path for path, time in born.items() if time and time < self._began_ns}

    def is_late(self, path: bytes) -> bool:
        return self._mount_of(path) in self.late

    def _ask(self, paths: Iterable[bytes], look: Callable[[bytes], T]) -> dict[bytes, T]:
        by_mount = defaultdict(list)
        for path in paths:
            by_mount[self._mount_of(path)].append(path)
        answers: dict[bytes, T] = {}
        for mount, some in by_mount.items():
            if mount is None or mount in self.late:
                continue
            try:
                found = self._guard.call(mount, partial(_each, some, look), self._seconds)
            except TimeoutError:
                self.late.add(mount)
                continue
            # A disk that was unmounted meanwhile looked like deleted files.
            if mount == b"/" or MountTable().is_mounted(mount):
                answers |= found
        return answers

    def _mount_of(self, path: bytes) -> bytes | None:
        is_mount_point = path in self._table.entries or path in self._absent
        return self._mount_of_folder(path if is_mount_point else split(path)[0])

    def _find_mount(self, folder: bytes) -> bytes | None:
        """None where the disk is absent, or a new mount hides what the backup saw."""
        mount = self._table.holding(folder).folder
        root = innermost_holding(folder, self._roots)
        is_new = mount not in self._expected and not is_within(root, mount) and root in self._roots
        return None if is_new or is_within_any(folder, self._absent) else mount

    def _status(self, path: bytes) -> os.stat_result | None:
        """None if it is gone from a source that is still there."""
        try:
            return os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            root = innermost_holding(path, self._roots)
            if root in self._roots and self._exists(root):
                return None
            raise

    def _state(self, path: bytes) -> OnDisk:
        if (status := self._status(path)) is None:
            return OnDisk.GONE
        if self._is_left_out(path, status):
            return OnDisk.LEFT_OUT
        return OnDisk.UNTOUCHED if status.st_ctime_ns < self._began_ns else OnDisk.TOUCHED

    def _contents_if_changed(self, folder: bytes, mtime_ns: int) -> Contents | None:
        if (status := self._status(folder)) is None:
            return Contents(set(), None)
        is_unchanged = (
            status.st_mtime_ns == mtime_ns
            and status.st_ctime_ns < self._began_ns - _COARSEST_TIME_NS
            and self._has_change_times(self._mount_of(folder))
        )
        if stat.S_ISLNK(status.st_mode) or is_unchanged:
            return None
        names = os.listdir(folder) if stat.S_ISDIR(status.st_mode) else ()
        return Contents(set(names), status.st_mtime_ns)

    def _walk(self, samples: Mapping[Listing, Sample], top: bytes) -> list[Sighting]:
        found, pending = [], [top]
        while pending:
            path = pending.pop()
            if path in self._table.entries or path in self._gaps:
                continue
            with contextlib.suppress(OSError):
                status = os.lstat(path)
                is_folder = stat.S_ISDIR(status.st_mode)
                if not (self._left_out.top(path, is_folder) or self._is_left_out(path, status)):
                    key = move_key(status.st_mode, status.st_size, status.st_mtime_ns)
                    found.append(Sighting(path, is_folder, key))
                    names = os.listdir(path) if is_folder else []
                    sample = samples.get((status.st_mtime_ns, frozenset(names))) if names else None
                    if sample and sample.is_in(path):
                        found.append(sample.sighted_in(path))
                        names = sample.folders
                    pending += (prefix_of(path) + name for name in names)
        return found

    def _is_left_out(self, path: bytes, status: os.stat_result) -> bool:
        if path in self._roots:
            return False
        if stat.S_ISDIR(status.st_mode):
            return self._is_marked(path)
        largest = self._selection.max_file_size
        return (largest is not None and status.st_size > largest) or self._is_marked(split(path)[0])

    def _find_marker_above(self, folder: bytes) -> bool:
        for path in (folder, *parents(folder)):
            if path in self._roots:
                break
            if self._has_marker(path):
                return True
        return False

    def _find_marker(self, folder: bytes) -> bool:
        names = [name for name in MARKERS if os.path.lexists(prefix_of(folder) + name)]
        return any(preset in self._selection.presets for preset in markers_in(folder, names))


def _each(paths: Collection[bytes], look: Callable[[bytes], T]) -> dict[bytes, T]:
    answers = {}
    for path in paths:
        with contextlib.suppress(OSError):
            answers[path] = look(path)
    return answers

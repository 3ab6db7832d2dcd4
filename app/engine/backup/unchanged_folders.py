"""Finds the folders in which nothing at any depth has changed since the last backup.

Threads take each folder's fingerprint, which costs its listing and one `lstat` for each file.
A fingerprint is taken before the folder's files are read, and only if none has changed lately.
So while it stays the same, what was read after it is still what the folder holds.
"""

import contextlib
import struct
import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from app.catalog.files_cache import FilesCacheReader
from app.desktop.mount_table import MountEntry
from app.domain.paths import split
from app.engine.backup import rereading
from app.engine.backup.metadata import owner_names
from app.engine.backup.outline import Folders, Outline, Surroundings
from app.engine.backup.stamps import Stamper, stamper_on
from app.engine.runtime.capacity import worker_count
from app.engine.source.fingerprints import fingerprints, outdated
from app.engine.source.moves import Listing
from app.engine.source.walk import SourceFolder, Walk
from app.engine.syscalls import Status
from app.jobs.tasks import BackUp

_FILES_AT_ONCE, _FILES_FOR_A_FOLDER = 10_000, 8
_own_part = struct.Struct("Qq").unpack_from


class Findings(NamedTuple):
    """What the next outline needs from the scanner."""

    folders: dict[bytes, tuple[bytes, bytes]]
    """The fingerprint and the shares of each walked folder that has a fingerprint."""
    surroundings: Surroundings


class UnchangedFolders:
    def __init__(self, task: BackUp, walk: Walk, on_compared: Callable[[int], None]):
        """Starts the threads, which tell `on_compared` of each number of files that they pass."""
        self._task, self._walk, self._on_compared = task, walk, on_compared
        self._began = time.time_ns()
        self._file = task.repo.local.files_cache(task.plan_id)
        self._found: dict[bytes, tuple[bytes, bytes]] = {}
        self._owners: set[tuple[int, int]] = set()
        self._file_systems: dict[bytes, bytes] = {}
        self._skipped: list[range] = []
        self._mounts = list(walk.table.entries.values())
        self._threads = ThreadPoolExecutor(
            worker_count(task.settings.threads, task.settings.gentle)
        )
        self._last = self._usable_outline()
        self._old = old = self._last.folders if self._last else Folders.empty()
        self._places, self._ends = {path: at for at, path in enumerate(old.paths)}, old.ends()
        self._differs = bytearray(not each for each in old.fingerprints)
        if self._last:
            self._rule_out(self._last)
        self._taken = [b""] * len(old.paths)
        self._stops = _stops_of_batches(old.files)
        self._comparing: list[Future[None]] = [
            self._threads.submit(self._compare, *batch) for batch in pairwise([0, *self._stops])
        ]

    def rely_on(self, backup_id: str | None) -> None:
        """Names the backup whose folders may be repeated."""
        if self._last and self._last.backup_id == backup_id:
            self._owners.update((uid, gid) for uid, gid, *_ in self._last.surroundings.owners)
        else:
            self._places.clear()
            self._threads.shutdown(wait=False, cancel_futures=True)

    def skip(self, folder: SourceFolder) -> range | None:
        """If it is unchanged with all below it, the places of those folders in the outline."""
        start = self._places.get(folder.path)
        if start is None or not (self._last and folder.status) or self._differs[start]:
            return None
        same = range(start, self._ends[start])
        mount, file_systems = folder.mount, self._last.surroundings.file_systems
        if (
            not _is_of(self._old.fingerprints[start], folder.status)
            or file_systems.get(mount.folder) != self._stamper(mount).file_system
            or self._any_differs(same)
        ):
            return None
        self._walk.mounts.entered.add(mount.folder)
        self._skipped.append(same)
        return same

    def fingerprint(self, folder: SourceFolder) -> bytes:
        """For a folder that is walked. Call before looking at its files."""
        if not folder.status or self._walk.holds_a_mount(folder.path):
            return b""
        if not self._stamper(folder.mount).has_change_times:
            return b""
        at = self._places.get(folder.path)
        if at is None or not (found := self._taken[at]):
            (found,) = fingerprints([folder.path], self._settled())
        return found if found and _is_of(found, folder.status) else b""

    def note(
        self, path: bytes, fingerprint: bytes, shares: set[int], owners: Iterable[tuple[int, int]]
    ) -> None:
        self._found[path] = fingerprint, rereading.pack(shares)
        self._owners.update(owners)

    def findings(self) -> Findings:
        owners = [[*ids, *owner_names(*ids)] for ids in self._owners]
        return Findings(
            self._found, Surroundings(self._walk.rules, self._mounts, self._file_systems, owners)
        )

    def changed_since(self) -> Iterator[Listing]:
        """The skipped folders that have gained or lost an entry by now."""
        old, places = self._old, list(chain.from_iterable(self._skipped))
        paths, known = ([each[at] for at in places] for each in (old.paths, old.fingerprints))
        for at in map(places.__getitem__, outdated(paths, known)):
            yield old.paths[at], old.depths[at], self._names_in(at)

    def _usable_outline(self) -> Outline | None:
        if self._task.options.reread:
            return None
        with contextlib.closing(FilesCacheReader(self._file)) as files_cache:
            last = Outline.load(files_cache)
        if last and last.surroundings.rules == self._walk.rules:
            owners = last.surroundings.owners
            if all(owner_names(uid, gid) == tuple(names) for uid, gid, *names in owners):
                return last
        return None

    def _rule_out(self, last: Outline) -> None:
        """Those at another mount than before are not even touched, since that may hang."""
        mounts = set(map(MountEntry._make, last.surroundings.mounts)) ^ set(self._mounts)
        for folder, *_ in mounts:
            if (start := self._places.get(folder)) is not None:
                self._differs[start : self._ends[start]] = b"\1" * (self._ends[start] - start)
            if (parent := self._places.get(split(folder)[0])) is not None:
                self._differs[parent] = True
        if (share := rereading.share_of(self._task)) is not None:
            for at, shares in enumerate(self._old.shares):
                self._differs[at] |= rereading.includes(shares, share)

    def _compare(self, start: int, stop: int) -> None:
        old, differs = self._old, self._differs
        places = [at for at in range(start, stop) if not differs[at]]
        now = fingerprints([old.paths[at] for at in places], self._settled())
        for at, fingerprint in zip(places, now, strict=True):
            differs[at] = fingerprint != old.fingerprints[at]
            self._taken[at] = fingerprint
        self._on_compared(sum([old.files[at] for at in places if not differs[at]]))

    def _any_differs(self, folders: range) -> bool:
        start = folders.start
        while start < folders.stop:
            batch = bisect_right(self._stops, start)
            self._comparing[batch].result()
            stop = min(self._stops[batch], folders.stop)
            if self._differs.find(1, start, stop) >= 0:
                return True
            start = stop
        return False

    def _names_in(self, at: int) -> set[bytes]:
        old = self._old
        with contextlib.closing(FilesCacheReader(self._file)) as files_cache:
            names = files_cache.names(old.paths[at])
        child = at + 1
        while child < self._ends[at]:
            names.add(split(old.paths[child])[1])
            child = self._ends[child]
        return names

    def _stamper(self, mount: MountEntry) -> Stamper:
        stamper = stamper_on(mount, self._task)
        self._file_systems[mount.folder] = stamper.file_system
        return stamper

    def _settled(self) -> int:
        """Counted from before the first listing: a folder may settle after it was listed."""
        return min(self._began, time.time_ns()) - int(self._task.options.settling_seconds * 1e9)


def _is_of(fingerprint: bytes, status: Status) -> bool:
    return _own_part(fingerprint) == (status.st_ino, status.st_ctime_ns)


def _stops_of_batches(files: list[int]) -> list[int]:
    """Cuts the folders into runs of about equal work."""
    work = list(accumulate(count + _FILES_FOR_A_FOLDER for count in files))
    marks = range(_FILES_AT_ONCE, work[-1], _FILES_AT_ONCE) if work else ()
    return sorted({len(files), *(bisect_right(work, mark) for mark in marks)} - {0})

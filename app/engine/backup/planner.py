"""Decides for each file whether it has to be read. It runs in a process of its own.

Its steps cover runs of files, so that the writer spends next to nothing on an unchanged one.
"""

import contextlib
import os
import stat
import time
import zlib
from bisect import bisect_left
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from app.catalog import items
from app.catalog.files_cache import UNTRUSTED, Block, FilesCacheReader, is_of
from app.domain import units
from app.domain.paths import prefix_of
from app.engine.backup.file_reader import OPEN_FLAGS, FolderToRead
from app.engine.backup.metadata import describe
from app.engine.source.moves import Moves
from app.engine.source.walk import Batch, SourceFolder, Walk
from app.engine.syscalls import Status
from app.jobs.tasks import BackUp

# A failing disk changes files and leaves every timestamp alone. Each scheduled run rereads one
# of this many shares of the files, so an hourly plan reads everything in about three weeks.
REREAD_SHARES = 500

ENTER, AS_BEFORE, READY, READ, MASTER, LINK, END, OPEN_STORE, CLOSE_STORE = range(9)
Step = tuple[Any, ...]
"""One of:

    ENTER, place, depth, the folder's packed item or None
    AS_BEFORE, a block as `seen` stores it, how many are regular files, how many in all
    READY, a block of finished items, how many of them are regular files
    READ, names, sizes
    MASTER, name, link key: the file just before has further names
    LINK, name, link key, its own packed item unless it is a regular file
    END, the range of names that the steps since the last one covered, whether `seen` is outdated
    OPEN_STORE, path, depth, kind: the steps until CLOSE_STORE are of a store that has changed
    CLOSE_STORE
"""
LinkKey = tuple[int, int, int, int, int]


_links_of, _mode_of = attrgetter("st_nlink"), attrgetter("st_mode")


def files_in(step: Step) -> int:
    """Of a step that needs no reading."""
    if step[0] == AS_BEFORE:
        return int(step[3])
    return len(step[1].names) if step[0] == READY else 0


def link_key(status: Status) -> LinkKey | None:
    """With size and times, so that a reused inode number never links two different files."""
    if status.st_nlink < 2 or stat.S_ISLNK(status.st_mode):
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def unread_item(
    walk: Walk, path: bytes, status: Status, descriptor: int | None = None, chunks: Any = None
) -> bytes | None:
    """Of what has no contents, or whose `chunks` are known."""
    try:
        item = describe(path, status, descriptor)
    except OSError as error:
        if chunks is None:  # Otherwise it is read, which will tell.
            walk.fail(path, error)
        return None
    if not (stat.S_ISDIR(status.st_mode) or stat.S_ISLNK(status.st_mode)):
        item[b"hardlink_master"] = status.st_nlink > 1
    if chunks is not None:
        item |= {b"chunks": chunks, b"size": status.st_size}
    return items.pack(item)


class Planner:
    def __init__(self, task: BackUp, walk: Walk):
        self._task, self._walk = task, walk
        self.moves = Moves(walk)
        self._seen = FilesCacheReader(task.repo.local.files_cache(task.plan_id))
        self._reread_all = task.options.reread
        self._share = task.rotation % REREAD_SHARES if task.options.scheduled else None
        self._linked: set[LinkKey] = set()

    def steps(self) -> Iterator[Step]:
        store: _Store | None = None
        with contextlib.closing(self._seen):
            for folder in self._walk:
                self.moves.remember(folder)
                if store and folder.depth <= store.depth:
                    yield from store.close()
                    store = None
                if not store and folder.status and (kind := units.atomic_folder_kind(folder.names)):
                    store = _Store(folder, kind, self._task.options.settling_seconds)
                steps = self._steps_in(folder)
                yield from store.pass_on(folder, steps) if store else steps
        yield from store.close() if store else ()

    def _steps_in(self, folder: SourceFolder) -> Iterator[Step]:
        place, status = FolderToRead.of(folder, self._task), folder.status
        yield (
            ENTER,
            place,
            folder.depth,
            status and self._item(folder.path, status, folder.descriptor),
        )
        after = b""
        for batch in folder.batches:
            yield from self._steps_for(place, folder.names, after, batch)
            after = batch.last

    def _item(
        self, path: bytes, status: Status, descriptor: int | None = None, chunks: Any = None
    ) -> bytes | None:
        return unread_item(self._walk, path, status, descriptor, chunks)

    def _steps_for(
        self, place: FolderToRead, folder_names: list[bytes], after: bytes, batch: Batch
    ) -> Iterator[Step]:
        names, statuses = batch.names, batch.statuses
        old = self._seen.blocks(place.path, after, batch.last)
        if not (names or old):
            return
        stamps = _stamps(place, batch) if old else [UNTRUSTED] * len(names)
        due = self._due_for_rereading(place, names)
        if place.with_logs and old:
            due |= {units.database_of(name, units.LOGS) for name in due}
            due |= _with_changed_logs(
                place, folder_names, dict(zip(names, stamps, strict=True)), old
            )
        has_links = max(map(_links_of, statuses), default=1) > 1
        regular = sum(map(stat.S_ISREG, map(_mode_of, statuses)))
        is_as_before = len(old) == 1 and bool(names) and not due and is_of(old[0], names, stamps)
        if is_as_before and place.stamper.has_change_times and not has_links:
            yield AS_BEFORE, old[0], regular, len(names)
        elif not old and regular == len(names) and not has_links:
            yield READ, names, [status.st_size for status in statuses]
        else:
            known = {
                name: (stamp, packed)
                for block in map(Block.unpack, reversed(old))
                for name, stamp, packed in zip(*block[:3], strict=True)
                if stamp and name not in due
            }
            yield from self._file_by_file(place, batch, stamps, known)
        yield END, after, batch.last, not is_as_before

    def _file_by_file(
        self,
        place: FolderToRead,
        batch: Batch,
        stamps: list[bytes],
        known: dict[bytes, tuple[bytes, bytes]],
    ) -> Iterator[Step]:
        run = _Run()
        for name, status, stamp in zip(batch.names, batch.statuses, stamps, strict=True):
            path, is_regular = prefix_of(place.path) + name, stat.S_ISREG(status.st_mode)
            key = link_key(status)
            if key in self._linked:
                yield from run.close()
                if is_regular or (packed := self._item(path, status)):
                    yield LINK, name, key, None if is_regular else packed
                continue
            record = known.get(name)
            packed = record[1] if record and record[0] == stamp else None
            if is_regular:
                yield from self._regular(run, place, name, status, stamp, packed)
            else:
                yield from self._other(run, place, name, status, packed)
            if key:
                self._linked.add(key)
                yield from run.close()
                yield MASTER, name, key
        yield from run.close()

    def _regular(
        self,
        run: "_Run",
        place: FolderToRead,
        name: bytes,
        status: Status,
        stamp: bytes,
        packed: bytes | None,
    ) -> list[Step]:
        # Items come from our own reads, never from an archive, where a repair may have put zeros.
        chunks = items.chunks_of(packed) if packed else ()
        if packed and not place.stamper.has_change_times:
            packed = self._item(prefix_of(place.path) + name, status, chunks=chunks)
        if packed:
            return run.ready(name, stamp, packed, chunks, is_regular=True)
        return run.read(name, status.st_size)

    def _other(
        self, run: "_Run", place: FolderToRead, name: bytes, status: Status, packed: bytes | None
    ) -> list[Step]:
        stamper = place.stamper
        is_trusted = stamper.has_change_times and stamper.has_settled(status, time.time_ns())
        if not (packed and is_trusted):
            packed = self._item(prefix_of(place.path) + name, status)
        stamp = stamper.stamps([status])[0] if is_trusted else UNTRUSTED
        return run.ready(name, stamp, packed, (), is_regular=False) if packed else []

    def _due_for_rereading(self, place: FolderToRead, names: list[bytes]) -> set[bytes]:
        if self._share is None or self._reread_all:
            return set(names if self._reread_all else ())
        seed, share = zlib.crc32(place.path), self._share
        return {name for name in names if zlib.crc32(name, seed) % REREAD_SHARES == share}


def _stamps(place: FolderToRead, batch: Batch) -> list[bytes]:
    stamper = place.stamper
    stamps = stamper.stamps(batch.statuses)
    for at, status in enumerate(() if stamper.has_change_times else batch.statuses):
        if stamper.needs_samples(status) and stat.S_ISREG(status.st_mode):
            with contextlib.suppress(OSError):
                descriptor = os.open(prefix_of(place.path) + batch.names[at], OPEN_FLAGS)
                try:
                    stamps[at] = stamper.stamp(status, descriptor)
                finally:
                    os.close(descriptor)
    return stamps


def _with_changed_logs(
    place: FolderToRead, listed: list[bytes], stamps: dict[bytes, bytes], old: list[bytes]
) -> set[bytes]:
    """A database is read again with its log, unless that is known to be as it was."""
    before = {
        name: stamp
        for block in map(Block.unpack, reversed(old))
        for name, stamp in zip(block.names, block.stamps, strict=True)
    }
    return {
        name
        for name in place.with_logs & stamps.keys()
        for log in (name + ending for ending in units.LOGS)
        if listed[(at := bisect_left(listed, log)) : at + 1] == [log]
        and not (stamps.get(log) and stamps[log] == before.get(log))
    }


class _Store:
    """Holds a store's steps back until it is clear whether anything in it has changed."""

    def __init__(self, top: SourceFolder, kind: units.AtomicFolderKind, settling: float):
        self._settling_ns = settling * 1e9
        self.depth = top.depth
        self._opening: Step = OPEN_STORE, top.path, top.depth, kind
        self._held: list[Step] | None = []

    def pass_on(self, folder: SourceFolder, steps: Iterator[Step]) -> Iterator[Step]:
        # A subfolder that was just removed shows in nothing but its parent's time.
        is_fresh = folder.status and folder.status.st_ctime_ns > time.time_ns() - self._settling_ns
        for step in steps:
            is_same = step[0] in (ENTER, AS_BEFORE) or (step[0] == END and not step[3])
            if self._held is not None and (is_fresh or not is_same):
                yield from (self._opening, *self._held)
                self._held = None
            if self._held is None:
                yield step
            else:
                self._held.append(step)

    def close(self) -> list[Step]:
        return [(CLOSE_STORE,)] if self._held is None else self._held


class _Run:
    """Gathers neighbours that share a fate into one step. Each call returns a finished step."""

    def __init__(self) -> None:
        self._step: list[Any] = []

    def ready(
        self, name: bytes, stamp: bytes, packed: bytes, chunks: Any, is_regular: bool
    ) -> list[Step]:
        finished = self.close(unless=READY)
        step = self._step = self._step or [READY, Block.empty(), 0]
        step[1].add(name, stamp, packed, chunks)
        step[2] += is_regular
        return finished

    def read(self, name: bytes, size: int) -> list[Step]:
        finished = self.close(unless=READ)
        step = self._step = self._step or [READ, [], []]
        step[1].append(name)
        step[2].append(size)
        return finished

    def close(self, unless: int | None = None) -> list[Step]:
        if not self._step or self._step[0] == unless:
            return []
        finished, self._step = tuple(self._step), []
        return [finished]

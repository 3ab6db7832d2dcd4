"""Decides for each file whether it has to be read, by comparing it with the files cache."""

import contextlib
import os
import stat
import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import Any

from app.catalog import items
from app.catalog.files_cache import UNTRUSTED, Block, FilesCacheReader, has_stamps
from app.domain import units
from app.domain.paths import prefix_of
from app.engine.backup import steps
from app.engine.backup.file_reader import FolderToRead
from app.engine.backup.metadata import describe
from app.engine.backup.steps import LinkKey, Step, link_key
from app.engine.source.opening import OPEN_FLAGS
from app.engine.source.walk import Batch, Walk
from app.engine.syscalls import Status

_links_of, _mode_of = attrgetter("st_nlink"), attrgetter("st_mode")


def unread_item(
    walk: Walk, path: bytes, status: Status, descriptor: int | None = None, chunks: Any = None
) -> bytes | None:
    """The packed item for an entry without contents, or for a file whose `chunks` are known."""
    try:
        item = describe(path, status, descriptor, chunks)
    except OSError as error:
        if chunks is None:  # A file is read instead, and that reports the error.
            walk.fail(path, error)
        return None
    return items.pack_in_order(item)


class FilePlanner:
    def __init__(self, files_cache: FilesCacheReader, item: Callable[..., bytes | None]):
        """`item` is like `unread_item`, without its first argument."""
        self._files_cache, self._item = files_cache, item
        self._masters: set[LinkKey] = set()

    def steps(
        self,
        folder: FolderToRead,
        folder_names: list[bytes],
        after: bytes,
        batch: Batch,
        due: set[bytes],
    ) -> Iterator[Step]:
        names, statuses = batch.names, batch.statuses
        old = self._files_cache.blocks(folder.path, after, batch.last)
        if not (names or old):
            return
        stamps = _stamps(folder, batch) if old else [UNTRUSTED] * len(names)
        if folder.with_logs and old:
            due |= {units.database_of(name, units.LOGS) for name in due}
            due |= _with_changed_logs(
                folder, folder_names, dict(zip(names, stamps, strict=True)), old
            )
        has_links = max(map(_links_of, statuses), default=1) > 1
        regular = _count_regular(statuses)
        is_as_before = (
            len(old) == 1 and bool(names) and not due and has_stamps(old[0], names, stamps)
        )
        if is_as_before and folder.stamper.has_change_times and not has_links:
            yield steps.Unchanged(old[0], regular, len(names))
        elif not old and regular == len(names) and not has_links:
            yield steps.Read(names, [status.st_size for status in statuses])
        else:
            yield from self._in_runs(folder, batch, stamps, old, due)
        yield steps.EndRange(after, batch.last, not is_as_before)

    def _in_runs(
        self,
        folder: FolderToRead,
        batch: Batch,
        stamps: list[bytes],
        old: list[bytes],
        due: set[bytes],
    ) -> Iterator[Step]:
        """Takes each run of files that need no look at all from the old blocks in one piece."""
        before = Block.empty()
        for block in reversed(old):
            before.extend(Block.unpack(block))
        places = {name: at for at, name in enumerate(before.names) if name not in due}
        unchanged = [
            at
            if stamp and (at := places.get(name)) is not None and before.stamps[at] == stamp
            else None
            for name, stamp in zip(batch.names, stamps, strict=True)
        ]
        has_change_times, chunk_starts = folder.stamper.has_change_times, before.chunk_starts()
        shifts = (
            at - now if at is not None and has_change_times and status.st_nlink == 1 else None
            for now, (at, status) in enumerate(zip(unchanged, batch.statuses, strict=True))
        )
        stop = 0
        for shift, run in groupby(shifts):
            start, stop = stop, stop + len(list(run))
            statuses = batch.statuses[start:stop]
            if shift is None:
                known = [None if at is None else before.packed[at] for at in unchanged[start:stop]]
                files = zip(
                    batch.names[start:stop], statuses, stamps[start:stop], known, strict=True
                )
                yield from self._file_by_file(folder, files)
            else:
                files_before = slice(start + shift, stop + shift)
                chunks = slice(chunk_starts[start + shift], chunk_starts[stop + shift])
                yield steps.Ready(before.part(files_before, chunks), _count_regular(statuses))

    def _file_by_file(
        self, folder: FolderToRead, files: Iterable[tuple[bytes, Status, bytes, bytes | None]]
    ) -> Iterator[Step]:
        """Each has a name, a status, a stamp and, if it is unchanged, its item."""
        merger = _StepMerger()
        for name, status, stamp, known in files:
            path, is_regular = prefix_of(folder.path) + name, stat.S_ISREG(status.st_mode)
            key = link_key(status)
            if key and key in self._masters:
                yield from merger.close()
                if is_regular or (packed := self._item(path, status)):
                    yield steps.Link(name, key, None if is_regular else packed)
                continue
            if is_regular:
                yield from self._regular_file(merger, folder, name, status, stamp, known)
            else:
                yield from self._special_file(merger, folder, name, status, known)
            if key:
                self._masters.add(key)
                yield from merger.close()
                yield steps.LinkMaster(name, key)
        yield from merger.close()

    def _regular_file(
        self,
        merger: "_StepMerger",
        folder: FolderToRead,
        name: bytes,
        status: Status,
        stamp: bytes,
        packed: bytes | None,
    ) -> list[Step]:
        # Items come from our own reads, never from an archive, where a repair may have put zeros.
        chunks = items.chunks_of(packed) if packed else ()
        if packed and not folder.stamper.has_change_times:
            packed = self._item(prefix_of(folder.path) + name, status, chunks=chunks)
        if packed:
            return merger.ready(name, stamp, packed, chunks, is_regular=True)
        return merger.read(name, status.st_size)

    def _special_file(
        self,
        merger: "_StepMerger",
        folder: FolderToRead,
        name: bytes,
        status: Status,
        packed: bytes | None,
    ) -> list[Step]:
        stamper = folder.stamper
        is_trusted = stamper.has_change_times and stamper.has_settled(status, time.time_ns())
        if not (packed and is_trusted):
            packed = self._item(prefix_of(folder.path) + name, status)
        stamp = stamper.stamps([status])[0] if is_trusted else UNTRUSTED
        return merger.ready(name, stamp, packed, (), is_regular=False) if packed else []


def _count_regular(statuses: list[Status]) -> int:
    return sum(map(stat.S_ISREG, map(_mode_of, statuses)))


def _stamps(folder: FolderToRead, batch: Batch) -> list[bytes]:
    stamper = folder.stamper
    stamps = stamper.stamps(batch.statuses)
    for at, status in enumerate(() if stamper.has_change_times else batch.statuses):
        if stamper.needs_samples(status) and stat.S_ISREG(status.st_mode):
            with contextlib.suppress(OSError):
                descriptor = os.open(prefix_of(folder.path) + batch.names[at], OPEN_FLAGS)
                try:
                    stamps[at] = stamper.stamp(status, descriptor)
                finally:
                    os.close(descriptor)
    return stamps


def _with_changed_logs(
    folder: FolderToRead, listed: list[bytes], stamps: dict[bytes, bytes], old: list[bytes]
) -> set[bytes]:
    """The databases to read again: those with a log that is not known to be unchanged."""
    before = {
        name: stamp
        for block in map(Block.unpack, reversed(old))
        for name, stamp in zip(block.names, block.stamps, strict=True)
    }
    return {
        name
        for name in folder.with_logs & stamps.keys()
        for log in (name + ending for ending in units.LOGS)
        if listed[(at := bisect_left(listed, log)) : at + 1] == [log]
        and not (stamps.get(log) and stamps[log] == before.get(log))
    }


class _StepMerger:
    """Merges consecutive files into one Ready or Read step. Each call returns any finished step."""

    def __init__(self) -> None:
        self._block, self._regular_files = Block.empty(), 0
        self._to_read = steps.Read([], [])

    def ready(
        self, name: bytes, stamp: bytes, packed: bytes, chunks: Any, is_regular: bool
    ) -> list[Step]:
        finished = self.close() if self._to_read.names else []
        self._block.add(name, stamp, packed, chunks)
        self._regular_files += is_regular
        return finished

    def read(self, name: bytes, size: int) -> list[Step]:
        finished = self.close() if self._block.names else []
        self._to_read.names.append(name)
        self._to_read.sizes.append(size)
        return finished

    def close(self) -> list[Step]:
        step: Step
        if self._block.names:
            step = steps.Ready(self._block, self._regular_files)
            self._block, self._regular_files = Block.empty(), 0
        elif self._to_read.names:
            step, self._to_read = self._to_read, steps.Read([], [])
        else:
            return []
        return [step]

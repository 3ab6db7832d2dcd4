"""Turns the walk into steps, folder by folder. It runs in the scanner's process."""

import contextlib
import time
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter

from app.catalog.files_cache import FilesCacheReader
from app.domain import units
from app.domain.paths import split
from app.engine.backup import rereading, steps
from app.engine.backup.file_planner import FilePlanner, unread_item
from app.engine.backup.file_reader import FolderToRead
from app.engine.backup.steps import Step
from app.engine.backup.unchanged_folders import UnchangedFolders
from app.engine.source.moves import Moves
from app.engine.source.walk import SourceFolder, Walk
from app.jobs.tasks import BackUp

_owner_of = attrgetter("st_uid", "st_gid")


class Planner:
    def __init__(
        self,
        task: BackUp,
        walk: Walk,
        on_compared: Callable[[int], None] = lambda _: None,
        only_counts: bool = False,
    ):
        """If it `only_counts`, it makes no items and takes no fingerprints: most of its work."""
        self._task, self._walk, self._only_counts = task, walk, only_counts
        self._item: Callable[..., bytes | None] = (
            _no_item if only_counts else partial(unread_item, walk)
        )
        self._moves = Moves(walk)
        self.unchanged = UnchangedFolders(task, walk, on_compared)
        self._files_cache = FilesCacheReader(task.repo.local.files_cache(task.plan_id))
        self._reread_all, self._share = task.options.reread, rereading.share_of(task)
        self._files = FilePlanner(self._files_cache, self._item)
        self._atomic: _HeldSteps | None = None
        self._skipped: list[steps.SameFolders] = []
        self._depth_of_skipped = 0

    def steps(self) -> Iterator[Step]:
        with contextlib.closing(self._files_cache):
            for folder in self._walk.without(self._skips):
                self._moves.remember(folder)
                yield from self._steps_before(folder.depth)
                kind = folder.status and units.atomic_folder_kind(folder.names)
                if kind and not self._atomic:
                    self._atomic = _HeldSteps(folder, kind, self._task.options.settling_seconds)
                planned = self._steps_in(folder)
                yield from self._atomic.pass_on(folder, planned) if self._atomic else planned
        yield from self._steps_before(depth=0)

    def moved(self) -> list[bytes]:
        """The paths that were missed because they moved."""
        return self._moves.find(self.unchanged.changed_since())

    def _skips(self, folder: SourceFolder) -> bool:
        """An atomic folder is skipped whole or not at all."""
        if self._atomic and folder.depth > self._atomic.depth:
            return False
        if not (places := self.unchanged.skip(folder)):
            return False
        names = [split(folder.path)[1]]
        is_sibling = self._skipped and folder.depth == self._depth_of_skipped
        if is_sibling and self._skipped[-1].places.stop == places.start:
            before = self._skipped.pop()
            before.names.extend(names)
            places, names = range(before.places.start, places.stop), before.names
        self._skipped.append(steps.SameFolders(places, names))
        self._depth_of_skipped = folder.depth
        return True

    def _steps_before(self, depth: int) -> Iterator[Step]:
        if self._atomic and (depth <= self._atomic.depth or self._skipped):
            yield from self._atomic.close()
            self._atomic = None
        yield from self._skipped
        self._skipped = []

    def _steps_in(self, listed: SourceFolder) -> Iterator[Step]:
        folder, status = FolderToRead.of(listed, self._task), listed.status
        fingerprint = b"" if self._only_counts else self.unchanged.fingerprint(listed)
        packed = self._item(listed.path, status, listed.descriptor) if status else None
        yield steps.EnterFolder(folder, listed.depth, packed, len(listed.names))
        after, all_shares, owners = b"", set[int](), {_owner_of(status)} if status else set()
        for batch in listed.batches:
            shares = rereading.shares_in(folder.path, batch)
            due = self._due_for_rereading(batch.names, shares)
            yield from self._files.steps(folder, listed.names, after, batch, due)
            after = batch.last
            all_shares.update(shares)
            owners.update(map(_owner_of, batch.statuses))
        if fingerprint and packed:
            self.unchanged.note(folder.path, fingerprint, all_shares, owners)

    def _due_for_rereading(self, names: list[bytes], shares: list[int]) -> set[bytes]:
        if self._share is None or self._reread_all:
            return set(names if self._reread_all else ())
        return {name for name, share in zip(names, shares, strict=True) if share == self._share}


def _no_item(*_: object, **__: object) -> bytes:
    return b"not needed"


class _HeldSteps:
    """Holds an atomic folder's steps back until it is clear whether anything in it has changed."""

    def __init__(self, top: SourceFolder, kind: units.AtomicFolderKind, settling: float):
        self._settling_ns = settling * 1e9
        self.depth = top.depth
        self._opening = steps.OpenAtomicFolder(top.path, top.depth, kind)
        self._held: list[Step] | None = []

    def pass_on(self, folder: SourceFolder, planned: Iterator[Step]) -> Iterator[Step]:
        # A subfolder that was just removed shows only in its parent's ctime.
        is_fresh = folder.status and folder.status.st_ctime_ns > time.time_ns() - self._settling_ns
        for step in planned:
            is_same = isinstance(step, (steps.EnterFolder, steps.Unchanged)) or (
                isinstance(step, steps.EndRange) and not step.is_cache_outdated
            )
            if self._held is not None and (is_fresh or not is_same):
                yield from (self._opening, *self._held)
                self._held = None
            if self._held is None:
                yield step
            else:
                self._held.append(step)

    def close(self) -> list[Step]:
        return [steps.CloseAtomicFolder()] if self._held is None else self._held

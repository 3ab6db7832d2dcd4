"""Holds back the items of an atomic folder, such as a Git repository, until all are of one moment.

The first pass is the backup's ordinary one. Further passes read what has changed since, until one
finds nothing. Where part of it is immutable, that part comes last, and may go on growing: it
then holds all that the rest refers to, unless something was packed away meanwhile.
"""

import itertools
import stat
import time
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from app.catalog import items
from app.catalog.files_cache import UNTRUSTED, Block
from app.domain.paths import is_within, prefix_of
from app.domain.run import FileNote, NoteKind
from app.domain.units import AtomicFolderKind
from app.engine.backup.file_reader import FolderToRead
from app.engine.backup.item_builder import ItemBuilder
from app.engine.backup.planner import unread_item
from app.engine.backup.steps import LinkKey, link_key
from app.engine.repository.archive_writer import ArchiveWriter, UnfinishedFile
from app.engine.source.walk import Batch, SourceFolder, Walk
from app.engine.syscalls import Status
from app.jobs.tasks import BackUp

SECONDS_TO_TRY = 8
_FEWEST_PASSES, _PASSES_FOR_ONE_MOMENT = 4, 10
_DOUBTS = (NoteKind.CHANGED_WHILE_READ, NoteKind.INCONSISTENT)


class PendingItem(NamedTuple):
    stamp: bytes
    packed: bytes


class ListedFolder(NamedTuple):
    place: FolderToRead
    depth: int
    packed: bytes | None
    batches: list[Batch]


class BackupContext(NamedTuple):
    walk: Walk
    builder: ItemBuilder
    writer: ArchiveWriter
    masters: dict[LinkKey, bytes]
    """The packed items of the files with further names that the archive has already."""
    task: BackUp
    tick: Callable[[], None]


class PendingAtomicFolder:
    def __init__(self, context: BackupContext, top: bytes, depth: int, kind: AtomicFolderKind):
        self._context, self._top, self._depth, self._kind = context, top, depth, kind
        self.files: dict[bytes, dict[bytes, PendingItem]] = defaultdict(dict)
        """By folder and name. Their chunks are counted."""
        self._folders: dict[bytes, ListedFolder] = {}
        self._has_grown = self._has_shrunk = False

    def add(self, folder: bytes, block: Block) -> None:
        for name, stamp, packed in zip(*block[:3], strict=True):
            self._drop(folder, name)
            self.files[folder][name] = PendingItem(stamp, packed)

    def unfinished_files(self) -> Iterator[UnfinishedFile]:
        for folder, files in self.files.items():
            for name, pending in files.items():
                yield prefix_of(folder) + name, items.chunks_of(pending.packed)

    def settle(self) -> list[ListedFolder]:
        """Its folders, in the order of a walk. If it never holds still, that is noted."""
        deadline, notes = time.monotonic() + SECONDS_TO_TRY, self._context.walk.notes
        parts = (False, True) if self._kind.immutable else (False,)
        is_sound = [self._catch_up(is_immutable, deadline) for is_immutable in parts]
        notes[:] = (n for n in notes if n.kind not in _DOUBTS or not is_within(n.path, self._top))
        if not all(is_sound):
            notes.append(FileNote(NoteKind.INCONSISTENT, self._top))
        ordered: dict[bytes, ListedFolder] = {}
        for path in sorted(self._folders, key=lambda path: path.split(b"/")):
            if path == self._top or (path.rpartition(b"/")[0] or b"/") in ordered:
                ordered[path] = self._folders[path]
        return list(ordered.values())

    def release(self) -> None:
        """What the archive has not taken."""
        for folder in list(self.files):
            self._keep_only(folder, ())

    def _catch_up(self, is_immutable: bool, deadline: float) -> bool:
        for passes in itertools.count(1):
            self._pass_over(is_immutable)
            may_grow = is_immutable or (self._kind.immutable and passes > _PASSES_FOR_ONE_MOMENT)
            if not self._has_shrunk and (may_grow or not self._has_grown):
                return True
            if passes >= _FEWEST_PASSES and time.monotonic() > deadline:
                break
        return bool(self._kind.immutable) and not self._has_shrunk

    def _pass_over(self, is_immutable: bool) -> None:
        self._has_grown = self._has_shrunk = False
        met = set()
        skips = (lambda _: False) if is_immutable else self._is_immutable
        for folder in self._context.walk.below(self._top, self._depth, skips):
            if self._is_immutable(folder.path) == is_immutable:
                met.add(folder.path)
                self._look_at(folder)
                self._context.tick()
        for path in {*self._folders, *self.files} - met:
            if self._is_immutable(path) == is_immutable:
                self._folders.pop(path, None)
                self._keep_only(path, ())

    def _is_immutable(self, folder: bytes) -> bool:
        """A branch may have such a name too."""
        names = folder[len(self._top) :].split(b"/")[1:]
        above_refs = itertools.takewhile(lambda name: name not in (b"refs", b"logs"), names)
        return self._kind.immutable in above_refs

    def _look_at(self, folder: SourceFolder) -> None:
        walk, status = self._context.walk, folder.status
        place, batches = FolderToRead.of(folder, self._context.task), list(folder.batches)
        packed = unread_item(walk, folder.path, status, folder.descriptor) if status else None
        self._folders[folder.path] = ListedFolder(place, folder.depth, packed, batches)
        present = set()
        for batch in batches:
            stamps = place.stamper.stamps(batch.statuses)
            for name, status, stamp in zip(batch.names, batch.statuses, stamps, strict=True):
                if self._is_fresh_lock(place, name, status):
                    self._drop(folder.path, name)
                    continue
                present.add(name)
                pending = self.files[folder.path].get(name)
                is_same = pending and (
                    (stamp and pending.stamp == stamp) or _is_unchanged(pending, status)
                )
                if not is_same and link_key(status) not in self._context.masters:
                    self._read(place, name, status)
        self._keep_only(folder.path, present)

    def _is_fresh_lock(self, place: FolderToRead, name: bytes, status: Status) -> bool:
        ending = self._kind.lock_ending
        is_lock = bool(ending) and name.endswith(ending)
        return is_lock and not place.stamper.has_settled(status, time.time_ns())

    def _read(self, place: FolderToRead, name: bytes, status: Status) -> None:
        walk, block = self._context.walk, Block.empty()
        noted = len(walk.notes)
        if stat.S_ISREG(status.st_mode):
            block, _ = self._context.builder.read(place, name)
        elif packed := unread_item(walk, prefix_of(place.path) + name, status):
            block.add(name, UNTRUSTED, packed, ())
        self._has_grown |= bool(block.names)
        self._has_shrunk |= not block.names and len(walk.notes) == noted  # It has vanished.
        self._drop(place.path, name)
        self.add(place.path, block)

    def _keep_only(self, folder: bytes, names: Container[bytes]) -> None:
        for name in [name for name in self.files.get(folder, ()) if name not in names]:
            self._has_shrunk = True
            self._drop(folder, name)

    def _drop(self, folder: bytes, name: bytes) -> None:
        if pending := self.files[folder].pop(name, None):
            self._context.writer.release(chunk[0] for chunk in items.chunks_of(pending.packed))


def _is_unchanged(pending: PendingItem, status: Status) -> bool:
    """For a file that was too fresh for a stamp."""
    item = items.unpack(pending.packed)
    times = items.time_of(item), items.time_of(item, b"ctime")
    is_same_size = item.get(b"size", status.st_size) == status.st_size
    return is_same_size and times == (status.st_mtime_ns, status.st_ctime_ns)

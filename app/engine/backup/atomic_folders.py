"""Holds back the items of an atomic folder, such as a Git repository, until they are consistent.

The first pass is the backup's ordinary one. Further passes read what has changed since, until one
finds no change. An immutable part, such as Git's objects, is read last and may keep growing: it
then has all that the rest refers to, unless files were removed from it meanwhile.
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
from app.engine.backup.file_planner import unread_item
from app.engine.backup.file_reader import FolderToRead
from app.engine.backup.item_builder import ItemBuilder
from app.engine.backup.steps import LinkKey, link_key
from app.engine.repository.archive_writer import ArchiveWriter, UnfinishedFile
from app.engine.source.walk import Batch, SourceFolder, Walk
from app.engine.syscalls import Status
from app.jobs.tasks import BackUp

SECONDS_TO_TRY = 8
_FEWEST_PASSES, _PASSES_FOR_ONE_MOMENT = 4, 10
_CHANGE_NOTES = (NoteKind.CHANGED_WHILE_READ, NoteKind.INCONSISTENT)


class PendingItem(NamedTuple):
    stamp: bytes
    packed: bytes


class ListedFolder(NamedTuple):
    folder: FolderToRead
    depth: int
    packed: bytes | None
    batches: list[Batch]


class BackupContext(NamedTuple):
    walk: Walk
    builder: ItemBuilder
    writer: ArchiveWriter
    masters: dict[LinkKey, bytes]
    """The packed items of the hard-link masters that are in the archive already."""
    task: BackUp
    tick: Callable[[], None]


class PendingAtomicFolder:
    def __init__(self, context: BackupContext, top: bytes, depth: int, kind: AtomicFolderKind):
        self._context, self._top, self._depth, self._kind = context, top, depth, kind
        self.files: dict[bytes, dict[bytes, PendingItem]] = defaultdict(dict)
        """By folder and name. References to their chunks are already counted."""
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
        """Rereads until nothing changes, or else notes that. Returns the folders in walk order."""
        deadline, notes = time.monotonic() + SECONDS_TO_TRY, self._context.walk.notes
        parts = (False, True) if self._kind.immutable else (False,)
        is_sound = [self._reread_until_stable(is_immutable, deadline) for is_immutable in parts]
        notes[:] = (
            n for n in notes if n.kind not in _CHANGE_NOTES or not is_within(n.path, self._top)
        )
        if not all(is_sound):
            notes.append(FileNote(NoteKind.INCONSISTENT, self._top))
        ordered: dict[bytes, ListedFolder] = {}
        for path in sorted(self._folders, key=lambda path: path.split(b"/")):
            if path == self._top or (path.rpartition(b"/")[0] or b"/") in ordered:
                ordered[path] = self._folders[path]
        return list(ordered.values())

    def release(self) -> None:
        """Releases the chunks of the items that did not go into the archive."""
        for folder in list(self.files):
            self._keep_only(folder, ())

    def _reread_until_stable(self, is_immutable: bool, deadline: float) -> bool:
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
        visited = set()
        skips = (lambda _: False) if is_immutable else self._is_immutable
        for folder in self._context.walk.below(self._top, self._depth, skips):
            if self._is_immutable(folder.path) == is_immutable:
                visited.add(folder.path)
                self._read_changes(folder)
                self._context.tick()
        for path in {*self._folders, *self.files} - visited:
            if self._is_immutable(path) == is_immutable:
                self._folders.pop(path, None)
                self._keep_only(path, ())

    def _is_immutable(self, folder: bytes) -> bool:
        """Not below `refs` or `logs`, since a Git branch may be called "objects" too."""
        names = folder[len(self._top) :].split(b"/")[1:]
        above_refs = itertools.takewhile(lambda name: name not in (b"refs", b"logs"), names)
        return self._kind.immutable in above_refs

    def _read_changes(self, listed: SourceFolder) -> None:
        walk, status = self._context.walk, listed.status
        folder, batches = FolderToRead.of(listed, self._context.task), list(listed.batches)
        packed = unread_item(walk, listed.path, status, listed.descriptor) if status else None
        self._folders[listed.path] = ListedFolder(folder, listed.depth, packed, batches)
        present = set()
        for batch in batches:
            stamps = folder.stamper.stamps(batch.statuses)
            for name, status, stamp in zip(batch.names, batch.statuses, stamps, strict=True):
                if self._is_fresh_lock(folder, name, status):
                    self._drop(listed.path, name)
                    continue
                present.add(name)
                pending = self.files[listed.path].get(name)
                is_same = pending and (
                    (stamp and pending.stamp == stamp) or _is_unchanged(pending, status)
                )
                if not is_same and link_key(status) not in self._context.masters:
                    self._read(folder, name, status)
        self._keep_only(listed.path, present)

    def _is_fresh_lock(self, folder: FolderToRead, name: bytes, status: Status) -> bool:
        ending = self._kind.lock_ending
        is_lock = bool(ending) and name.endswith(ending)
        return is_lock and not folder.stamper.has_settled(status, time.time_ns())

    def _read(self, folder: FolderToRead, name: bytes, status: Status) -> None:
        walk, block = self._context.walk, Block.empty()
        noted = len(walk.notes)
        if stat.S_ISREG(status.st_mode):
            block, _ = self._context.builder.read(folder, name)
        elif packed := unread_item(walk, prefix_of(folder.path) + name, status):
            block.add(name, UNTRUSTED, packed, ())
        self._has_grown |= bool(block.names)
        self._has_shrunk |= not block.names and len(walk.notes) == noted  # It has vanished.
        self._drop(folder.path, name)
        self.add(folder.path, block)

    def _keep_only(self, folder: bytes, names: Container[bytes]) -> None:
        for name in [name for name in self.files.get(folder, ()) if name not in names]:
            self._has_shrunk = True
            self._drop(folder, name)

    def _drop(self, folder: bytes, name: bytes) -> None:
        if pending := self.files[folder].pop(name, None):
            self._context.writer.release(chunk[0] for chunk in items.chunks_of(pending.packed))


def _is_unchanged(pending: PendingItem, status: Status) -> bool:
    """Compares size and times, for a file that changed too recently to get a stamp."""
    return items.has_times_of(items.unpack(pending.packed), status)

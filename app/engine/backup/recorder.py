"""Carries out the planner's steps in order: into the archive, the catalog and the files cache."""

import itertools
import stat
from collections.abc import Iterator
from typing import cast

from app.catalog import items
from app.catalog.files_cache import UNTRUSTED, Block
from app.catalog.writer import FolderEntry
from app.domain import units
from app.domain.paths import prefix_of
from app.domain.run import FileNote, NoteKind
from app.engine.backup.atomic_folders import BackupContext, PendingAtomicFolder, PendingItem
from app.engine.backup.catalog_updater import CatalogUpdater
from app.engine.backup.estimate import WORK_TO_KEEP_A_FILE, WORK_TO_READ_A_FILE
from app.engine.backup.file_reader import FolderToRead, ReadFinished
from app.engine.backup.item_builder import with_chunks
from app.engine.backup.read_pool import Result
from app.engine.backup.small_files import SmallFiles
from app.engine.backup.steps import (
    CloseAtomicFolder,
    EndRange,
    EnterFolder,
    Link,
    LinkKey,
    LinkMaster,
    OpenAtomicFolder,
    Read,
    Ready,
    Step,
    Unchanged,
    link_key,
)
from app.engine.runtime.meter import ProgressMeter
from app.engine.syscalls import Status


class Recorder:
    def __init__(
        self,
        context: BackupContext,
        results: Iterator[Result],
        catalog: CatalogUpdater,
        meter: ProgressMeter,
    ):
        self._context, self._masters = context, context.masters
        self._writer, self._builder, self._tick = context.writer, context.builder, context.tick
        self._results = results
        self._catalog = catalog
        self._meter = meter
        self._files: list[FolderEntry] = []
        self._block = Block.empty()
        """What the files cache is to learn of the names after `_after`."""
        self._folder = self._name = self._after = b""
        self._has_read = False
        self._logs: set[bytes] = set()
        """Of the databases that were read in this folder. They came with those, or not at all."""
        self._atomic: PendingAtomicFolder | None = None
        self.visited: set[bytes] = set()

    @property
    def path(self) -> bytes:
        return prefix_of(self._folder) + self._name

    def record(self, step: Step) -> None:
        # An atomic folder's hard links and cache entries are settled only once it is whole.
        if self._atomic and isinstance(step, LinkMaster | Link | EndRange):
            return
        match step:
            case EnterFolder():
                self._enter(*step)
            case Unchanged():
                self._keep(Block.unpack(step.stored), step.regular_files)
            case EndRange():
                self._end(*step)
            case Read():
                self._take(step.names)
            case Ready():
                self._keep(*step)
            case LinkMaster():
                self._note_master(*step)
            case Link():
                self._link(*step)
            case OpenAtomicFolder():
                self._atomic = PendingAtomicFolder(self._context, *step)
            case CloseAtomicFolder():
                self._close_atomic_folder()

    def checkpoint(self) -> None:
        pending = self._atomic.unfinished_files() if self._atomic else ()
        self._writer.checkpoint([*pending, (self._builder.path, self._builder.chunks)])
        if self._block.names:
            self._cache_block(self._after, max(self._block.names))
        self._catalog.commit_files_cache()

    def _enter(self, place: FolderToRead, depth: int, packed: bytes | None) -> None:
        self._place, self._folder, self._name, self._after = place, place.path, b"", b""
        self._logs.clear()
        if self._atomic:
            return
        self.visited.add(place.path)
        self._files = self._catalog.enter(
            place.path, depth, packed or items.implied_folder(place.path)
        )
        if packed:
            self._writer.add_items(packed, files=0)

    def _end(self, after: bytes, last: bytes, is_outdated: bool) -> None:
        if is_outdated or self._has_read:
            self._cache_block(after, last)
        self._block, self._after, self._has_read = Block.empty(), last, False
        self._catalog.send_early_files()

    def _cache_block(self, after: bytes, last: bytes) -> None:
        self._catalog.cache_files(self._folder, after, last, self._block)

    def _keep(self, block: Block, regular: int) -> None:
        self._meter.files += len(block.names)
        self._meter.work += len(block.names) * WORK_TO_KEEP_A_FILE
        if self._logs.isdisjoint(block.names) and self._writer.refer_to_all(block):
            self._add(block, regular)
            return
        for name, stamp, packed in zip(*block[:3], strict=True):
            if name in self._logs:
                continue
            chunks = items.unpack(packed).get(b"chunks")
            counted = self._writer.refer_to(chunks or ())
            if counted is None:
                self._read_here(name, stamp)
            else:
                packed = with_chunks(packed, counted) if chunks else packed
                self._add(Block.empty().add(name, stamp, packed, counted), chunks is not None)

    def _take(self, names: list[bytes]) -> None:
        done = 0
        while done < len(names):
            self._name, self._has_read, count = names[done], True, 1
            result = next(self._results)
            results = itertools.chain([result], self._results)
            if type(result) is SmallFiles:
                count = len(result.block.names)
                block = self._without_logs(self._builder.small(result))
                self._add(block, len(block.names))
            elif self._name in self._logs:
                next(each for each in results if isinstance(each, ReadFinished | OSError))
            else:
                self._add_read(*self._builder.file(self.path, results))
            done += count
            self._meter.files += count
            self._meter.work += count * WORK_TO_READ_A_FILE
            self._tick()

    def _read_here(self, name: bytes, stamp: bytes = UNTRUSTED) -> None:
        self._name, self._has_read = name, True
        block, is_database = self._builder.read(self._place, name)
        owner = units.database_of(name, units.LOGS)
        if owner != name and stamp and block.stamps != [stamp]:  # That was kept as it was before.
            note = FileNote(NoteKind.INCONSISTENT, prefix_of(self._folder) + owner)
            self._context.walk.notes.append(note)
        self._add_read(block, is_database)

    def _add_read(self, block: Block, is_database: bool) -> None:
        if is_database:
            self._logs.update(self._name + ending for ending in units.LOGS)
        self._add(block, len(block.names))

    def _without_logs(self, block: Block) -> Block:
        if not self._logs or self._logs.isdisjoint(block.names):
            return block
        rest = Block.empty()
        for name, stamp, packed in zip(*block[:3], strict=True):
            if name in self._logs:
                self._writer.release(chunk[0] for chunk in items.chunks_of(packed))
            else:
                rest.add(name, stamp, packed, items.chunks_of(packed))
        return rest

    def _add(self, block: Block, regular: int) -> None:
        if self._atomic:
            self._atomic.add(self._folder, block)
        elif block.names:
            self._writer.add_items(b"".join(block.packed), regular)
            self._files += zip(block.names, block.packed, block.sizes, strict=True)
            self._block.extend(block)
            self._name = block.names[-1]

    def _note_master(self, name: bytes, key: LinkKey) -> None:
        """Only now may other names point here: a link without its master restores as nothing."""
        for added, packed, _ in self._files[-1 - len(units.LOGS) :]:
            item = items.unpack(packed) if added == name else {}
            # A file that changed after it was listed may no longer be the one with other names.
            if item.get(b"hardlink_master") and items.time_of(item, b"ctime") == key[-1]:
                self._masters[key] = packed

    def _link(self, name: bytes, key: LinkKey, own: bytes | None) -> None:
        self._name = name
        self._meter.files += 1
        if name in self._logs:
            return
        if key in self._masters:
            self._add_link(name, key)
            return
        if own:  # Its first name could not be stored.
            self._add(Block.empty().add(name, UNTRUSTED, own, ()), regular=0)
        else:
            self._read_here(name)
        self._note_master(name, key)

    def _add_link(self, name: bytes, key: LinkKey) -> None:
        item = items.unpack(self._masters[key])
        del item[b"hardlink_master"]
        item |= {b"source": item[b"path"], b"path": (prefix_of(self._folder) + name)[1:]}
        self._files.append((name, items.pack(item), item.get(b"size", 0)))
        item.pop(b"chunks", None)
        item.pop(b"size", None)
        self._writer.add_items(items.pack(item), files=0)

    def _close_atomic_folder(self) -> None:
        atomic = cast(PendingAtomicFolder, self._atomic)
        folders = atomic.settle()
        self._atomic = None
        for place, depth, packed, batches in folders:
            self._enter(place, depth, packed)
            for batch in batches:
                for name, status in zip(batch.names, batch.statuses, strict=True):
                    self._add_pending(atomic.files[place.path], name, status)
                self._end(self._after, batch.last, is_outdated=True)
        atomic.release()

    def _add_pending(self, pending: dict[bytes, PendingItem], name: bytes, status: Status) -> None:
        key = link_key(status)
        if key and key in self._masters:
            self._add_link(name, key)
        elif name in pending:
            stamp, packed = pending.pop(name)
            block = Block.empty().add(name, stamp, packed, items.chunks_of(packed))
            self._add(block, stat.S_ISREG(status.st_mode))
            if key:
                self._note_master(name, key)

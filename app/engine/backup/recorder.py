"""Carries out the planner's steps in order: into the archive, the catalog and the files cache."""

import stat
from dataclasses import dataclass
from typing import cast

from app.catalog import items
from app.catalog.files_cache import UNTRUSTED, Block
from app.domain import units
from app.domain.paths import prefix_of, split
from app.domain.run import FileNote, NoteKind
from app.engine.backup import steps
from app.engine.backup.atomic_folders import BackupContext, PendingAtomicFolder, PendingItem
from app.engine.backup.catalog_updater import CatalogUpdater
from app.engine.backup.estimate import WORK_TO_KEEP_A_FILE, WORK_TO_READ_A_FILE
from app.engine.backup.file_reader import FolderToRead
from app.engine.backup.item_builder import with_chunks
from app.engine.backup.item_stream import ItemStream
from app.engine.backup.outline import Folders
from app.engine.backup.read_pool import Results
from app.engine.backup.steps import LinkKey, Step, link_key
from app.engine.runtime.meter import ProgressMeter
from app.engine.source.walk import Identity
from app.engine.syscalls import Status


@dataclass
class Recorder:
    _context: BackupContext
    _results: Results
    _stream: ItemStream
    _catalog: CatalogUpdater
    _last: Folders
    _meter: ProgressMeter

    def __post_init__(self) -> None:
        self._masters, self._writer = self._context.masters, self._context.writer
        self._builder, self._tick = self._context.builder, self._context.tick
        self._block = Block.empty()
        """The files-cache entries for the names after `_after`, not written yet."""
        self._folder_path = self._name = self._after = b""
        self._is_cache_outdated = False
        self._logs: set[bytes] = set()
        """Log names of this folder's databases. A log is only ever stored with its database."""
        self._atomic: PendingAtomicFolder | None = None
        self._planned: dict[bytes, Identity | None] = {}
        """The atomic folder's folders, as they were when their fingerprints were taken."""

    @property
    def path(self) -> bytes:
        return prefix_of(self._folder_path) + self._name

    def record(self, step: Step) -> None:
        # An atomic folder's hard links and cache entries are recorded only when it is closed.
        if self._atomic and isinstance(step, steps.LinkMaster | steps.Link | steps.EndRange):
            return
        match step:
            case steps.EnterFolder():
                self._enter(*step)
            case steps.SameFolders():
                self._repeat(*step)
            case steps.Unchanged():
                self._record_without_reading(Block.unpack(step.stored), step.regular_files)
            case steps.EndRange():
                self._end_range(*step)
            case steps.Read():
                self._record_read(step.names)
            case steps.Ready():
                self._record_without_reading(*step)
            case steps.LinkMaster():
                self._note_master(*step)
            case steps.Link():
                self._link(*step)
            case steps.OpenAtomicFolder():
                self._atomic = PendingAtomicFolder(self._context, *step)
            case steps.CloseAtomicFolder():
                self._close_atomic_folder()

    def checkpoint(self) -> None:
        pending = self._atomic.unfinished_files() if self._atomic else ()
        self._writer.checkpoint([*pending, (self._builder.path, self._builder.chunks)])
        if self._block.names:
            self._catalog.cache(self._block, (self._after, max(self._block.names)))
            self._is_cache_outdated = True
        self._catalog.commit_files_cache()

    def _enter(self, folder: FolderToRead, depth: int, packed: bytes | None, entries: int) -> None:
        self._folder, self._folder_path, self._name, self._after = folder, folder.path, b"", b""
        self._logs.clear()
        if self._atomic:
            self._planned[folder.path] = folder.identity
        else:
            self._catalog.enter(folder.path, depth, packed)
            self._stream.enter(folder.path, depth, packed, entries)

    def _repeat(self, places: range, names: list[bytes]) -> None:
        self._meter.files += sum(self._last.files[places.start : places.stop])
        self._catalog.keep(self._last, places, names)
        self._stream.repeat(places)

    def _end_range(self, after: bytes, last: bytes, is_outdated: bool) -> None:
        is_outdated |= self._is_cache_outdated
        self._catalog.add(self._block, (after, last) if is_outdated else None)
        self._block, self._after, self._is_cache_outdated = Block.empty(), last, False

    def _record_without_reading(self, block: Block, regular: int) -> None:
        self._meter.files += len(block.names)
        self._meter.work += len(block.names) * WORK_TO_KEEP_A_FILE
        if self._logs.isdisjoint(block.names) and self._writer.refer_to_all(block):
            self._add(block, regular)
            return
        self._is_cache_outdated = True
        for name, stamp, packed in zip(*block[:3], strict=True):
            if name in self._logs:
                continue
            chunks = items.unpack(packed).get(b"chunks")
            counted = self._writer.refer_to(chunks or ())
            if counted is None:
                self._read_in_main_process(name, stamp)
            else:
                packed = with_chunks(packed, counted) if chunks else packed
                self._add(Block.empty().add(name, stamp, packed, counted), chunks is not None)

    def _record_read(self, names: list[bytes]) -> None:
        done = 0
        while done < len(names):
            self._name, self._is_cache_outdated = names[done], True
            is_wanted = self._name not in self._logs
            block, count, is_database = self._builder.take(self.path, self._results, is_wanted)
            self._add_read(self._without_logs(block), is_database)
            done += count
            self._meter.files += count
            self._meter.work += count * WORK_TO_READ_A_FILE
            self._tick()

    def _read_in_main_process(self, name: bytes, stamp: bytes = UNTRUSTED) -> None:
        self._name, self._is_cache_outdated = name, True
        block, is_database = self._builder.read(self._folder, name)
        owner = units.database_of(name, units.LOGS)
        if owner != name and stamp and block.stamps != [stamp]:  # Its database was not read again.
            note = FileNote(NoteKind.INCONSISTENT, prefix_of(self._folder_path) + owner)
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
            self._atomic.add(self._folder_path, block)
        elif block.names:
            self._stream.add(block, regular)
            self._block.extend(block)
            self._name = block.names[-1]

    def _note_master(self, name: bytes, key: LinkKey) -> None:
        """Only a stored file may become a master: a link without one restores as nothing."""
        latest = slice(-1 - len(units.LOGS), None)
        for added, packed in zip(
            self._block.names[latest], self._block.packed[latest], strict=True
        ):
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
        if own:  # The master could not be stored.
            self._add(Block.empty().add(name, UNTRUSTED, own, ()), regular=0)
        else:
            self._read_in_main_process(name)
        self._note_master(name, key)

    def _add_link(self, name: bytes, key: LinkKey) -> None:
        item = items.unpack(self._masters[key])
        del item[b"hardlink_master"]
        item |= {b"source": item[b"path"], b"path": (prefix_of(self._folder_path) + name)[1:]}
        self._catalog.add_uncached((name, items.pack(item), item.get(b"size", 0)))
        item.pop(b"chunks", None)
        item.pop(b"size", None)
        self._stream.add_link(items.pack(item))

    def _close_atomic_folder(self) -> None:
        atomic = cast(PendingAtomicFolder, self._atomic)
        folders = atomic.settle()
        self._atomic, planned, self._planned = None, self._planned, {}
        for path in planned.keys() - {listed.folder.path for listed in folders}:
            self._context.walk.irregular.add(split(path)[0])  # It may only have been out of reach.
        for folder, depth, packed, batches in folders:
            if folder.identity != planned.get(folder.path):
                self._context.walk.irregular.add(folder.path)
            self._enter(folder, depth, packed, sum(len(batch.names) for batch in batches))
            for batch in batches:
                for name, status in zip(batch.names, batch.statuses, strict=True):
                    self._add_pending(atomic.files[folder.path], name, status)
                self._end_range(self._after, batch.last, is_outdated=True)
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

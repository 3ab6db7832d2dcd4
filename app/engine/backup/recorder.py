"""Carries out the planner's steps in order: into the archive, the catalog and `seen`."""

import itertools
import stat
from collections.abc import Callable, Iterator
from typing import cast

from app.catalog import items
from app.catalog.files_cache import UNTRUSTED, Block
from app.catalog.writer import FolderEntry
from app.domain import units
from app.domain.paths import prefix_of
from app.domain.run import FileNote, NoteKind
from app.engine.backup import planner
from app.engine.backup.atomic_folders import BackupContext, PendingAtomicFolder, PendingItem
from app.engine.backup.catalog_updater import CatalogFeed
from app.engine.backup.catalog_worker import Books
from app.engine.backup.clerk import Clerk
from app.engine.backup.estimate import WORK_TO_KEEP_A_FILE, WORK_TO_READ_A_FILE
from app.engine.backup.file_reader import FolderToRead, ReadFinished
from app.engine.backup.item_builder import with_chunks
from app.engine.backup.read_pool import Result
from app.engine.backup.small_files import SmallFiles
from app.engine.runtime.meter import ProgressMeter
from app.engine.syscalls import Status


class Recorder:
    def __init__(
        self,
        tools: BackupContext,
        results: Iterator[Result],
        feed: CatalogFeed,
        clerk: Clerk,
        meter: ProgressMeter,
    ):
        self._tools, self._masters = tools, tools.masters
        self._writer, self._builder, self._tick = tools.writer, tools.builder, tools.tick
        self._results = results
        self._feed = feed
        self._clerk = clerk
        self._meter = meter
        self._files: list[FolderEntry] = []
        self._block = Block.empty()
        """What `seen` is to learn of the names after `_after`."""
        self._folder = self._name = self._after = b""
        self._has_read = False
        self._logs: set[bytes] = set()
        """Of the databases that were read in this folder. They came with those, or not at all."""
        self._store: PendingAtomicFolder | None = None
        self.visited: set[bytes] = set()
        self._handlers: dict[int, Callable[..., None]] = {
            planner.ENTER: self._enter,
            planner.AS_BEFORE: lambda stored, regular, _: self._keep(Block.unpack(stored), regular),
            planner.READY: self._keep,
            planner.READ: self._take,
            planner.MASTER: self._note_master,
            planner.LINK: self._link,
            planner.END: self._end,
            planner.OPEN_STORE: self._open_store,
            planner.CLOSE_STORE: self._close_store,
        }

    @property
    def path(self) -> bytes:
        return prefix_of(self._folder) + self._name

    def record(self, step: planner.Step) -> None:
        # A store's hard links and its place in `seen` are settled once it is whole.
        if not (self._store and step[0] in (planner.MASTER, planner.LINK, planner.END)):
            self._handlers[step[0]](*step[1:])

    def checkpoint(self) -> None:
        held = self._store.parts() if self._store else ()
        self._writer.checkpoint([*held, (self._builder.path, self._builder.chunks)])
        if self._block.names:
            self._put_seen(self._after, max(self._block.names))
        self._clerk.ask(Books.commit_seen)

    def _enter(self, place: FolderToRead, depth: int, packed: bytes | None) -> None:
        self._place, self._folder, self._name, self._after = place, place.path, b"", b""
        self._logs.clear()
        if self._store:
            return
        self.visited.add(place.path)
        self._files = self._feed.enter(
            place.path, depth, packed or items.implied_folder(place.path)
        )
        if packed:
            self._writer.add_items(packed, files=0)

    def _end(self, after: bytes, last: bytes, is_outdated: bool) -> None:
        if is_outdated or self._has_read:
            self._put_seen(after, last)
        self._block, self._after, self._has_read = Block.empty(), last, False
        self._feed.lighten()

    def _put_seen(self, after: bytes, last: bytes) -> None:
        block = self._block
        self._clerk.tell(len(block.names), Books.put_seen, self._folder, after, last, block)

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

    def _take(self, names: list[bytes], _sizes: list[int]) -> None:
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
            self._tools.walk.notes.append(note)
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
        if self._store:
            self._store.add(self._folder, block)
        elif block.names:
            self._writer.add_items(b"".join(block.packed), regular)
            self._files += zip(block.names, block.packed, block.sizes, strict=True)
            self._block.extend(block)
            self._name = block.names[-1]

    def _note_master(self, name: bytes, key: planner.LinkKey) -> None:
        """Only now may other names point here: a link without its master restores as nothing."""
        for added, packed, _ in self._files[-1 - len(units.LOGS) :]:
            item = items.unpack(packed) if added == name else {}
            # A file that changed after it was listed may no longer be the one with other names.
            if item.get(b"hardlink_master") and items.time_of(item, b"ctime") == key[-1]:
                self._masters[key] = packed

    def _link(self, name: bytes, key: planner.LinkKey, own: bytes | None) -> None:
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

    def _add_link(self, name: bytes, key: planner.LinkKey) -> None:
        item = items.unpack(self._masters[key])
        del item[b"hardlink_master"]
        item |= {b"source": item[b"path"], b"path": (prefix_of(self._folder) + name)[1:]}
        self._files.append((name, items.pack(item), item.get(b"size", 0)))
        item.pop(b"chunks", None)
        item.pop(b"size", None)
        self._writer.add_items(items.pack(item), files=0)

    def _open_store(self, top: bytes, depth: int, kind: units.AtomicFolderKind) -> None:
        self._store = PendingAtomicFolder(self._tools, top, depth, kind)

    def _close_store(self) -> None:
        store = cast(PendingAtomicFolder, self._store)
        folders = store.settle()
        self._store = None
        for place, depth, packed, batches in folders:
            self._enter(place, depth, packed)
            for batch in batches:
                for name, status in zip(batch.names, batch.statuses, strict=True):
                    self._add_held(store.files[place.path], name, status)
                self._end(self._after, batch.last, is_outdated=True)
        store.release()

    def _add_held(self, held: dict[bytes, PendingItem], name: bytes, status: Status) -> None:
        key = planner.link_key(status)
        if key and key in self._masters:
            self._add_link(name, key)
        elif name in held:
            stamp, packed = held.pop(name)
            block = Block.empty().add(name, stamp, packed, items.chunks_of(packed))
            self._add(block, stat.S_ISREG(status.st_mode))
            if key:
                self._note_master(name, key)

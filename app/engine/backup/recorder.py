"""Carries out the planner's steps in order: into the archive, the catalog and `seen`."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, cast

from borg.helpers import safe_ns

from app.catalog import items
from app.catalog.seen import UNTRUSTED, Block
from app.catalog.writer import Child
from app.engine.backup import planner
from app.engine.backup.archive_writer import ArchiveWriter, Reference
from app.engine.backup.books import Books
from app.engine.backup.catalog_feed import CatalogFeed
from app.engine.backup.clerk import Clerk
from app.engine.backup.estimate import WORK_TO_KEEP_A_FILE, WORK_TO_READ_A_FILE
from app.engine.backup.file_reader import FileReader, Piece, Place, Read
from app.engine.backup.read_pool import Chunk, Result
from app.engine.backup.small_files import Small
from app.engine.meter import Meter
from app.engine.source.walk import Walk
from app.model.paths import prefix_of
from app.model.run import FileNote, NoteKind


class Recorder:
    def __init__(
        self, writer: ArchiveWriter, feed: CatalogFeed, clerk: Clerk, walk: Walk, meter: Meter
    ):
        self._writer = writer
        self._feed = feed
        self._clerk = clerk
        self._walk = walk
        self._meter = meter
        self._files: list[Child] = []
        self._masters: dict[planner.LinkKey, bytes] = {}
        self._chunks: list[Reference] = []
        """Of the file that is being read."""
        self._block = Block.empty()
        """What `seen` is to learn of the names after `_after`."""
        self._folder = self._name = self._after = b""
        self._has_read = False
        self.files_read = 0
        self.visited: set[bytes] = set()
        self._handlers: dict[int, Callable[..., None]] = {
            planner.ENTER: self._enter,
            planner.AS_BEFORE: lambda stored, regular, _: self._keep(Block.unpack(stored), regular),
            planner.READY: self._keep,
            planner.READ: self._take,
            planner.MASTER: self._note_master,
            planner.LINK: self._link,
            planner.END: self._end,
        }

    def connect(
        self, results: Iterator[Result], reader: FileReader, tick: Callable[[], None]
    ) -> None:
        """`reader` serves the rare file that turns out to need reading only here."""
        self._results = results
        self._reader = reader
        self._tick = tick

    @property
    def path(self) -> bytes:
        return prefix_of(self._folder) + self._name

    def record(self, step: planner.Step) -> None:
        self._handlers[step[0]](*step[1:])

    def checkpoint(self) -> None:
        self._writer.checkpoint(self.path, self._chunks)
        if self._block.names:
            self._put_seen(self._after, self._block.names[-1])
        self._clerk.ask(Books.commit_seen)

    def _enter(self, place: Place, depth: int, packed: bytes | None) -> None:
        self._place, self._folder, self._name, self._after = place, place.path, b"", b""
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
        if self._writer.refer_to_all(block):
            self._add(block, regular)
            return
        for name, stamp, packed in zip(*block[:3], strict=True):
            chunks = items.unpack(packed).get(b"chunks")
            counted = self._writer.refer_to(chunks or ())
            if counted is None:
                self._store(name, self._read_here(name))
            else:
                packed = _with_chunks(packed, counted) if chunks else packed
                self._add(Block.empty().add(name, stamp, packed, counted), chunks is not None)

    def _take(self, names: list[bytes], _sizes: list[int]) -> None:
        done = 0
        while done < len(names):
            self._name = names[done]
            result = next(self._results)
            if type(result) is Small:
                count = self._store_small(result)
            else:
                count = 1
                self._store(names[done], itertools.chain([result], self._results))
            done += count
            self._meter.files += count
            self._meter.work += count * WORK_TO_READ_A_FILE
            self._tick()

    def _store_small(self, small: Small) -> int:
        block = small.block
        stored_sizes = self._writer.store_all(block, small.payloads)
        if stored_sizes != block.stored_sizes:
            with_a_chunk = (at for at, size in enumerate(block.sizes) if size)
            for chunk, at in enumerate(with_a_chunk):
                if stored_sizes[chunk] != block.stored_sizes[chunk]:
                    reference = (block.chunk_ids[chunk], block.sizes[at], stored_sizes[chunk])
                    block.packed[at] = _with_chunks(block.packed[at], [reference])
            block.stored_sizes[:] = stored_sizes
        self._count_read(sum(block.sizes))
        self.files_read += len(block.names)
        self._add(block, len(block.names))
        return len(block.names)

    def _store(self, name: bytes, results: Iterable[Result]) -> None:
        chunks, as_assumed = self._chunks, True
        self._name, self._has_read = name, True
        for result in results:
            if type(result) is tuple:
                chunk_id, size, payload = cast(Chunk, result)
                chunks.append(self._writer.store(chunk_id, size, payload))
                as_assumed = as_assumed and chunks[-1][2] == len(payload) + self._writer.overhead
                self._count_read(size)
                self._tick()
            elif type(result) is Read:
                packed = result.packed if as_assumed else _with_chunks(result.packed, chunks)
                self.files_read += 1
                self._add(Block.empty().add(name, result.stamp, packed, chunks), regular=1)
                if result.changed:
                    self._walk.notes.append(FileNote(NoteKind.CHANGED_WHILE_READ, self.path))
                break
            else:
                self._writer.release(chunk[0] for chunk in chunks)
                chunks.clear()
                as_assumed = True
                if isinstance(result, OSError):
                    self._walk.fail(self.path, result)
                    break
        chunks.clear()

    def _count_read(self, size: int) -> None:
        self._has_read = True
        self._meter.bytes += size
        self._meter.work += size

    def _read_here(self, name: bytes) -> Iterator[Any]:
        for result in self._reader.read(self._place, name):
            if isinstance(result, Piece):
                yield result.id, result.size, memoryview(result.header + result.body)
            else:
                yield result

    def _add(self, block: Block, regular: int) -> None:
        self._writer.add_items(b"".join(block.packed), regular)
        self._files += zip(block.names, block.packed, block.sizes, strict=True)
        self._block.extend(block)
        self._name = block.names[-1]

    def _note_master(self, name: bytes, key: planner.LinkKey) -> None:
        """Only now may other names point here: a link without its master restores as nothing."""
        if self._files and self._files[-1][0] == name:
            item = items.unpack(packed := self._files[-1][1])
            # A file that changed after it was listed may no longer be the one with other names.
            if item.get(b"hardlink_master") and item[b"ctime"] == safe_ns(key[-1]):
                self._masters[key] = packed

    def _link(self, name: bytes, key: planner.LinkKey, own: bytes | None) -> None:
        self._name = name
        self._meter.files += 1
        if key in self._masters:
            item = items.unpack(self._masters[key])
            del item[b"hardlink_master"]
            item |= {b"source": item[b"path"], b"path": self.path[1:]}
            self._files.append((name, items.pack(item), item.get(b"size", 0)))
            item.pop(b"chunks", None)
            item.pop(b"size", None)
            self._writer.add_items(items.pack(item), files=0)
            return
        if own:  # Its first name could not be stored.
            self._add(Block.empty().add(name, UNTRUSTED, own, ()), regular=0)
        else:
            self._store(name, self._read_here(name))
        self._note_master(name, key)


def _with_chunks(packed: bytes, chunks: Sequence[Reference]) -> bytes:
    """For chunks that the repository already held, compressed in another way."""
    return items.pack(items.unpack(packed) | {b"chunks": chunks})

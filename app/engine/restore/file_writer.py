"""Restores one entry that is no folder: under a temporary name first, then under its own."""

import contextlib
import itertools
import os
import stat
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from app.catalog import items
from app.catalog.undo_record import UndoRecord
from app.desktop.trash import Trash
from app.domain.paths import split
from app.domain.restore import Existing
from app.domain.run import FileNote, NoteKind
from app.engine.repository.chunks import ChunkPosition, ChunkReader, UnreadableError
from app.engine.repository.primitives import zeros
from app.engine.restore.attributes import (
    AttributeFailure,
    has_attributes,
    set_attributes,
    set_final_flags,
)
from app.engine.restore.contents import content_of, has_content
from app.engine.restore.journal import Journal
from app.engine.restore.refusals import note_on
from app.engine.restore.system import write_uncached
from app.engine.restore.temporary import (
    paths_beside,
    rename_to_free_name,
    set_aside,
    temporary_name,
)
from app.engine.runtime.workers import map_in_order
from app.shortages import NO_SPACE

THREADS_ABOVE = 16 << 20
HOLES_FROM = 4096
UNCACHED_FROM = 128 << 10
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


Chunks = tuple[Any, list[ChunkPosition]]


class WriteRequest(NamedTuple):
    packed: bytes
    positions: list[ChunkPosition]
    target: bytes
    existing: Existing | None
    """None in a folder that this restore made, where no file is expected to exist."""
    nearer: Chunks | None = None
    """The chunks of what is probably the same file, in a nearer repository."""


PlainWriteRequest = tuple[bytes, list[ChunkPosition], bytes, Existing | None, Chunks | None]
"""A WriteRequest as a plain tuple, which is faster to make and to pickle."""


class WriteResult(NamedTuple):
    path: bytes | None
    """Where the contents are now, if anywhere."""
    is_new: bool
    notes: tuple[FileNote, ...] = ()
    is_full: bool = False
    trashed: int = 0


class WriterSetup(NamedTuple):
    chunks: ChunkReader
    nearer: ChunkReader | None
    trash: Trash
    record: UndoRecord | None = None


class FileWriter:
    def __init__(self, setup: WriterSetup, threads: int, on_bytes: Callable[[int], None]):
        """`on_bytes` is called with each chunk's size, and may raise to stop."""
        self.chunks, self._source, self._trash = setup.chunks, setup.chunks.source, setup.trash
        self._id_hash = setup.chunks.key.build().id_hash
        self.journal = Journal(setup.record)
        self._threads = threads
        self._executor = ThreadPoolExecutor(threads)
        self._on_bytes = on_bytes
        self._temporary_name = temporary_name()
        self._zero_chunks: set[bytes] = set()
        self._nearer = setup.nearer and FileWriter(
            WriterSetup(setup.nearer, None, setup.trash), threads, lambda _: on_bytes(0)
        )

    def expect(self, request: WriteRequest) -> WriteRequest:
        """Requests the file's chunks from a server early, unless it will probably be skipped."""
        if request.nearer:
            return request
        item = items.unpack(request.packed)
        with contextlib.suppress(OSError):
            if request.existing and (current := status_of(request.target)):
                looks_same = (current.st_size, current.st_mtime_ns) == (
                    items.size_of(item),
                    item.get(b"mtime"),
                )
                if looks_same or request.existing is Existing.SKIP:
                    return request
        return request._replace(
            positions=self._source.expect(item.get(b"chunks", ()), request.positions)
        )

    def restore(self, request: WriteRequest, link_to: bytes | None = None) -> WriteResult:
        self._on_bytes(0)
        try:
            return self._restore(items.unpack(request.packed), request, link_to)
        except (UnreadableError, ValueError, OverflowError) as error:  # Or a malformed item.
            return WriteResult(
                None, False, (FileNote(NoteKind.DAMAGED, request.target, str(error)),)
            )
        except OSError as error:
            notes = (note_on(request.target, error),)
            return WriteResult(None, False, notes, error.errno in NO_SPACE)
        finally:
            if self._source.bytes_ahead:
                self._source.drop(request.positions)

    def _restore(
        self, item: items.Item, request: WriteRequest, link_to: bytes | None
    ) -> WriteResult:
        target = request.target
        is_damaged = b"chunks_healthy" in item
        if is_damaged and not item.get(b"chunks"):
            raise ValueError("a hard link to a file that the backup lacks")
        replacing, kept = False, None
        if request.existing and not is_damaged and (current := status_of(target)):
            # A folder is never replaced by a file.
            replacing = request.existing is Existing.REPLACE and not stat.S_ISDIR(current.st_mode)
            if settled := self._without_writing(item, request, current, replacing):
                return settled
        temporary = target[: target.rfind(b"/") + 1] + self._temporary_name
        announce = partial(self.journal.writing, item=item)
        try:
            failure = self._make(item, request, temporary, link_to, durable=replacing)
            if replacing:
                final, kept = target, set_aside(target, self._trash, self.journal, keeps_name=True)
                announce(target)
                os.rename(temporary, target)
            else:
                final = rename_to_free_name(temporary, target, is_damaged, announce)
        except BaseException:
            with contextlib.suppress(OSError):
                os.unlink(temporary)
            raise
        if b"bsdflags" in item:
            failure = set_final_flags(item, final) or failure
        notes = [FileNote(failure[0], final, failure[1])] if failure else []
        if is_damaged:
            detail = f"a repair put zeros in it; the rest is in {os.fsdecode(split(final)[1])}"
            return WriteResult(None, False, (FileNote(NoteKind.DAMAGED, target, detail),))
        if final != target:
            notes.append(FileNote(NoteKind.KEPT_BOTH, final))
        notes += [FileNote(NoteKind.REPLACED_KEPT, kept)] if kept else []
        return WriteResult(final, True, tuple(notes), trashed=replacing and not kept)

    def _without_writing(
        self, item: items.Item, request: WriteRequest, current: os.stat_result, replacing: bool
    ) -> WriteResult | None:
        if self.is_same(item, request.target, current):
            failure = None
            if replacing and not has_attributes(item, request.target, current):
                self.journal.touching(request.target)
                failure = set_attributes(item, request.target, None)
                self.journal.settle()
            notes = (FileNote(failure[0], request.target, failure[1]),) if failure else ()
            return WriteResult(request.target, False, notes)
        if request.existing is Existing.SKIP:
            return WriteResult(None, False, (FileNote(NoteKind.EXISTING_SKIPPED, request.target),))
        if not replacing and (copy := self._earlier_copy(item, request.target)):
            return WriteResult(copy, False, (FileNote(NoteKind.KEPT_BOTH, copy),))
        return None

    def _make(
        self,
        item: items.Item,
        request: WriteRequest,
        path: bytes,
        link_to: bytes | None,
        durable: bool,
    ) -> AttributeFailure | None:
        if link_to:
            try:
                os.link(link_to, path, follow_symlinks=False)
            except OSError as error:
                self._make(item, request, path, None, durable)
                return NoteKind.LINK_NOT_MADE, error.strerror or ""
            return None
        mode = item[b"mode"]
        if stat.S_ISLNK(mode):
            os.symlink(item[b"source"], path)
        elif not stat.S_ISREG(mode):
            os.mknod(path, stat.S_IFMT(mode) | 0o600, item.get(b"rdev", 0))
        else:
            descriptor = os.open(path, _NEW_FILE, 0o600)
            try:
                if not self._wrote_from_nearer(descriptor, path, item, request):
                    self._write(descriptor, item.get(b"chunks", ()), request.positions)
                failure = set_attributes(item, path, descriptor)
                if durable:
                    os.fsync(descriptor)
                return failure
            finally:
                os.close(descriptor)
        return set_attributes(item, path, None)

    def _wrote_from_nearer(
        self, descriptor: int, path: bytes, item: items.Item, request: WriteRequest
    ) -> bool:
        """Tries the nearer repository. The result counts only if every chunk's id matches."""
        if not (self._nearer and request.nearer):
            return False
        with contextlib.suppress(UnreadableError):
            self._nearer._write(descriptor, *request.nearer)
            if self.is_same(item, path, os.fstat(descriptor)):
                self._on_bytes(items.size_of(item))
                return True
        os.ftruncate(descriptor, 0)
        return False

    def _write_chunk(
        self, descriptor: int, chunk: Any, position: ChunkPosition, offset: int
    ) -> bool:
        """Returns whether the chunk was all zeros, and was left as a hole."""
        if chunk[0] not in self._zero_chunks:
            data = self.chunks.read(chunk, position)
            if chunk[1] < HOLES_FROM or not zeros.startswith(data):
                write = write_uncached if chunk[1] >= UNCACHED_FROM else os.pwrite
                written = write(descriptor, data, offset)
                while written < chunk[1]:
                    written += write(descriptor, data[written:], offset + written)
                return False
            self._zero_chunks.add(chunk[0])
        self._source.drop([position])
        return True

    def _write(self, descriptor: int, chunks: Any, positions: list[ChunkPosition]) -> None:
        if len(chunks) == 1:  # Most files.
            if self._write_chunk(descriptor, chunks[0], positions[0], 0):
                os.ftruncate(descriptor, chunks[0][1])
            self._on_bytes(chunks[0][1])
            return

        def write(part: tuple[Any, ChunkPosition, int]) -> tuple[int, bool]:
            return part[0][1], self._write_chunk(descriptor, *part)

        offsets = [0, *itertools.accumulate([chunk[1] for chunk in chunks])]
        parts = zip(chunks, positions, offsets, strict=False)
        is_hole = False
        if offsets[-1] > THREADS_ABOVE and self._threads > 1:
            writes = map_in_order(self._executor, write, parts, 4 * self._threads)
            with contextlib.closing(writes) as done:
                is_hole = self._count(done)
        else:
            is_hole = self._count(map(write, parts))
        if is_hole:
            os.ftruncate(descriptor, offsets[-1])

    def _count(self, done: Iterable[tuple[int, bool]]) -> bool:
        """Returns whether the file ends in a hole."""
        is_hole = False
        for size, is_hole in done:  # noqa: B007
            self._on_bytes(size)
        return is_hole

    def is_same(self, item: items.Item, path: bytes, current: os.stat_result) -> bool:
        return has_content(
            path, current, content_of(item), self._id_hash, lambda: self._on_bytes(0)
        )

    def _earlier_copy(self, item: items.Item, target: bytes) -> bytes | None:
        """Finds an identical "(restored)" copy, so that restoring twice makes no second one."""
        for path in paths_beside(target, b"restored", is_folder=False):
            if not (current := status_of(path)):
                break
            if self.is_same(item, path, current):
                return path
        return None


def status_of(path: bytes) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except FileNotFoundError:
        return None

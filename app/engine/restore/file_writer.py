"""Restores one entry that is no folder: under a temporary name first, then under its own."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from app.catalog import items
from app.catalog.undo_record import UndoRecord
from app.desktop.trash import Trash
from app.domain.paths import prefix_of, split
from app.domain.restore import Existing
from app.domain.run import FileNote, NoteKind
from app.engine.repository.chunks import ChunkPosition, ChunkReader, UnreadableError
from app.engine.restore.attributes import (
    AttributeFailure,
    has_attributes,
    set_attributes,
    set_final_flags,
)
from app.engine.restore.contents import content_of, has_content
from app.engine.restore.filler import Filler
from app.engine.restore.journal import Journal
from app.engine.restore.refusals import note_on
from app.engine.restore.system import NewFile, rename_unless_taken
from app.engine.restore.temporary import (
    paths_beside,
    rename_to_free_name,
    set_aside,
    temporary_name,
)
from app.shortages import NO_SPACE

_A_FOLDER = os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW

Chunks = tuple[Any, list[ChunkPosition]]


class WriteRequest(NamedTuple):
    """For one entry of a folder."""

    name: bytes
    packed: bytes
    positions: list[ChunkPosition]
    existing: Existing | None
    """None in a folder that this restore made: the name is free, and nobody else can enter."""
    nearer: Chunks | None = None
    """The chunks of what is probably the same file, in a nearer repository."""


PlainWriteRequest = tuple[bytes, bytes, list[ChunkPosition], Existing | None, Chunks | None]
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
        self._on_bytes = on_bytes
        self._temporary = temporary_name()
        self._filler = Filler(setup.chunks, threads, on_bytes)
        self._nearer = setup.nearer and Filler(setup.nearer, threads, lambda _: on_bytes(0))

    def expect(self, folder: bytes, request: PlainWriteRequest) -> PlainWriteRequest:
        """Requests the file's chunks from a server early, unless it will probably be skipped."""
        name, packed, positions, existing, nearer = request
        if nearer:
            return request
        item = items.unpack(packed)
        with contextlib.suppress(OSError):
            if existing and (current := status_of(prefix_of(folder) + name)):
                looks_same = (current.st_size, current.st_mtime_ns) == (
                    items.size_of(item),
                    item.get(b"mtime"),
                )
                if looks_same or existing is Existing.SKIP:
                    return request
        return name, packed, self._source.expect(item.get(b"chunks", ()), positions), existing, None

    def restore(
        self, folder: bytes, requests: Sequence[PlainWriteRequest], link_to: bytes | None = None
    ) -> Iterator[WriteResult | None]:
        """Yields each one's result, or None if it was written as asked and there is no note."""
        self._on_bytes(0)
        entries = [(request, items.unpack(request[1])) for request in requests]
        prefix, descriptor, is_recorded = prefix_of(folder), None, False
        with contextlib.suppress(OSError):  # Then each file tries for itself, and tells why not.
            self.journal.writing(folder, [(each[0], item) for each, item in entries if not each[3]])
            is_recorded = True
        try:
            for request, item in entries:
                try:
                    if descriptor is None:
                        descriptor = os.open(folder, _A_FOLDER)
                    yield self._restore(descriptor, prefix, request, item, link_to, is_recorded)
                except (
                    UnreadableError,
                    ValueError,
                    OverflowError,
                ) as error:  # Or a bad item.
                    note = FileNote(NoteKind.DAMAGED, prefix + request[0], str(error))
                    yield WriteResult(None, False, (note,))
                except OSError as error:
                    note = note_on(prefix + request[0], error)
                    yield WriteResult(None, False, (note,), error.errno in NO_SPACE)
                if self._source.bytes_ahead:
                    self._source.drop(request[2])
        finally:
            if descriptor is not None:
                os.close(descriptor)

    def _restore(
        self,
        folder: int,
        prefix: bytes,
        request: PlainWriteRequest,
        item: items.Item,
        link_to: bytes | None,
        is_recorded: bool,
    ) -> WriteResult | None:
        name, _, _, existing, _ = request
        target = final = prefix + name
        temporary = prefix + self._temporary
        is_damaged = b"chunks_healthy" in item
        if is_damaged and not item.get(b"chunks"):
            raise ValueError("a hard link to a file that the backup lacks")
        replacing, kept = False, None
        if existing and not is_damaged and (current := status_of(target)):
            # A folder is never replaced by a file.
            replacing = existing is Existing.REPLACE and not stat.S_ISDIR(current.st_mode)
            if settled := self._without_writing(item, target, existing, current, replacing):
                return settled
        try:
            failure = self._make(folder, temporary, request, item, link_to, durable=replacing)
            if replacing:
                kept = set_aside(target, self._trash, self.journal, keeps_name=True)
                self._record(item, target)
                os.rename(temporary, target)
            elif (
                existing
                or is_damaged
                or not (is_recorded and rename_unless_taken(self._temporary, name, folder))
            ):
                record = partial(self._record, item)
                final = rename_to_free_name(temporary, target, is_damaged, record)
        except BaseException:
            with contextlib.suppress(OSError):
                os.unlink(temporary)
            raise
        if b"bsdflags" in item:
            failure = set_final_flags(item, final) or failure
        if is_damaged:
            detail = f"a repair put zeros in it; the rest is in {os.fsdecode(split(final)[1])}"
            return WriteResult(None, False, (FileNote(NoteKind.DAMAGED, target, detail),))
        notes = [FileNote(failure[0], final, failure[1])] if failure else []
        if final != target:
            notes.append(FileNote(NoteKind.KEPT_BOTH, final))
        if kept:
            notes.append(FileNote(NoteKind.REPLACED_KEPT, kept))
        if notes or replacing:
            return WriteResult(final, True, tuple(notes), trashed=replacing and not kept)
        return None

    def _record(self, item: items.Item, path: bytes) -> None:
        folder, name = split(path)
        self.journal.writing(folder, [(name, item)])

    def _without_writing(
        self,
        item: items.Item,
        target: bytes,
        existing: Existing,
        current: os.stat_result,
        replacing: bool,
    ) -> WriteResult | None:
        if self.is_same(item, target, current):
            failure = None
            if replacing and not has_attributes(item, target, current):
                self.journal.touching(target)
                failure = set_attributes(item, target)
                self.journal.settle()
            notes = (FileNote(failure[0], target, failure[1]),) if failure else ()
            return WriteResult(target, False, notes)
        if existing is Existing.SKIP:
            return WriteResult(None, False, (FileNote(NoteKind.EXISTING_SKIPPED, target),))
        if not replacing and (copy := self._earlier_copy(item, target)):
            return WriteResult(copy, False, (FileNote(NoteKind.KEPT_BOTH, copy),))
        return None

    def _make(
        self,
        folder: int,
        path: bytes,
        request: PlainWriteRequest,
        item: items.Item,
        link_to: bytes | None,
        durable: bool,
    ) -> AttributeFailure | None:
        if link_to:
            try:
                os.link(link_to, path, follow_symlinks=False)
            except OSError as error:
                self._make(folder, path, request, item, None, durable)
                return NoteKind.LINK_NOT_MADE, error.strerror or ""
            return None
        mode = item[b"mode"]
        if stat.S_ISLNK(mode):
            os.symlink(item[b"source"], path)
        elif not stat.S_ISREG(mode):
            os.mknod(path, stat.S_IFMT(mode) | 0o600, item.get(b"rdev", 0))
        else:
            _, _, positions, existing, nearer = request
            # Where nobody else can enter, starting with its own permissions saves setting them.
            file = NewFile(folder, self._temporary, 0o600 if existing else 0o600 | mode & 0o777)
            try:
                if not (nearer and self._filled_from_nearer(file, path, item, nearer)):
                    self._filler.fill(file, item.get(b"chunks", ()), positions)
                failure = set_attributes(item, path, file, may_have_acls=bool(existing))
                if durable:
                    os.fsync(file.descriptor)
                return failure
            finally:
                file.close()
        return set_attributes(item, path)

    def _filled_from_nearer(
        self, file: NewFile, path: bytes, item: items.Item, nearer: Chunks
    ) -> bool:
        """Tries the nearer repository. The result counts only if every chunk's id matches."""
        assert self._nearer
        with contextlib.suppress(UnreadableError):
            self._nearer.fill(file, *nearer)
            if self.is_same(item, path, os.fstat(file.descriptor)):
                self._on_bytes(items.size_of(item))
                return True
        file.resize(0)
        return False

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

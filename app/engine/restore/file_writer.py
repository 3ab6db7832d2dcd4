"""Restores one entry that is no folder: under a temporary name first, then under its own."""

import contextlib
import os
import stat
from collections.abc import Callable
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
    finish_attributes,
    has_attributes,
    set_attributes,
)
from app.engine.restore.contents import content_of, has_content
from app.engine.restore.filler import Filler
from app.engine.restore.journal import Journal
from app.engine.restore.replacer import Replacement, Replacer
from app.engine.restore.results import WriteResult, damaged, failed
from app.engine.restore.system import NewFile, rename_unless_taken
from app.engine.restore.temporary import (
    discard,
    paths_beside,
    rename_to_free_name,
    temporary_name,
)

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
Requests = list[tuple[bytes, list[PlainWriteRequest]]]
"""Folders, each with some of its entries."""


class WriterSetup(NamedTuple):
    chunks: ChunkReader
    nearer: ChunkReader | None
    trash: Trash
    record: UndoRecord | None = None


class FileWriter:
    def __init__(self, setup: WriterSetup, threads: int, on_bytes: Callable[[int], None]):
        """`on_bytes` is called with each chunk's size, and may raise to stop."""
        self.chunks, self._source = setup.chunks, setup.chunks.source
        self._id_hash = setup.chunks.key.build().id_hash
        self.journal = Journal(setup.record)
        self._replacer = Replacer(setup.trash, self.journal)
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
        self, batch: Requests, results: list[WriteResult | None], link_to: bytes | None = None
    ) -> None:
        """Appends each one's result, so that `results` tells how far it came if it raises.

        A result is None if the file was written as asked, and there is no note.
        """
        try:
            for folder, requests in batch:
                self._on_bytes(0)
                if not requests[0][3]:  # A new folder could take the room that the trash needs.
                    self._finish_replacing(results)
                self._restore_in(folder, requests, results, link_to)
        finally:
            self._finish_replacing(results)

    def _restore_in(
        self,
        folder: bytes,
        requests: list[PlainWriteRequest],
        results: list[WriteResult | None],
        link_to: bytes | None,
    ) -> None:
        entries = [(request, items.unpack(request[1])) for request in requests]
        prefix, replacer, descriptor, is_recorded = prefix_of(folder), self._replacer, None, False
        with contextlib.suppress(OSError):  # Then each file tries for itself, and tells why not.
            self.journal.writing(folder, [(each[0], item) for each, item in entries if not each[3]])
            is_recorded = True
        try:
            for request, item in entries:
                if replacer.waiting and replacer.must_finish_before(prefix + request[0]):
                    self._finish_replacing(results)
                try:
                    if descriptor is None:
                        descriptor = os.open(folder, _A_FOLDER)
                    done = self._restore(descriptor, prefix, request, item, link_to, is_recorded)
                except (UnreadableError, ValueError, OverflowError) as error:  # Or a bad item.
                    done = damaged(prefix + request[0], error)
                except OSError as error:
                    done = failed(prefix + request[0], error)
                if isinstance(done, Replacement):
                    replacer.add(len(results), done)
                    done = WriteResult(None, False)
                results.append(done)
                if self._source.bytes_ahead:
                    self._source.drop(request[2])
        finally:
            if descriptor is not None:
                os.close(descriptor)

    def _finish_replacing(self, results: list[WriteResult | None]) -> None:
        for number, result in self._replacer.finish():
            results[number] = result

    def _restore(
        self,
        folder: int,
        prefix: bytes,
        request: PlainWriteRequest,
        item: items.Item,
        link_to: bytes | None,
        is_recorded: bool,
    ) -> WriteResult | Replacement | None:
        name, _, _, existing, _ = request
        target = final = prefix + name
        is_damaged, replacing = b"chunks_healthy" in item, False
        if is_damaged and not item.get(b"chunks"):
            raise ValueError("a hard link to a file that the backup lacks")
        if existing and not is_damaged and (current := status_of(target)):
            # A folder is never replaced by a file.
            replacing = existing is Existing.REPLACE and not stat.S_ISDIR(current.st_mode)
            if settled := self._without_writing(item, target, existing, current, replacing):
                return settled
        temporary = self._replacer.next_name() if replacing else self._temporary
        path = prefix + temporary
        try:
            failure = self._make(folder, temporary, path, request, item, link_to, replacing)
            if replacing:
                return Replacement(path, target, item, failure)
            is_ready = is_recorded and not (existing or is_damaged)
            if not (is_ready and rename_unless_taken(temporary, name, folder)):
                record = partial(self.journal.writing_at, item=item)
                final = rename_to_free_name(path, target, is_damaged, record)
        except BaseException:
            discard(path)
            raise
        notes = finish_attributes(item, final, failure)
        if is_damaged:
            kept = os.fsdecode(split(final)[1])
            return damaged(target, f"a repair put zeros in it; the rest is in {kept}")
        if final != target:
            notes += (FileNote(NoteKind.KEPT_BOTH, final),)
        return WriteResult(final, True, notes) if notes else None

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
        name: bytes,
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
                self._make(folder, name, path, request, item, None, durable)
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
            file = NewFile(folder, name, 0o600 if existing else 0o600 | mode & 0o777)
            try:
                if not (nearer and self._filled_from_nearer(file, path, item, nearer)):
                    self._filler.fill(file, item.get(b"chunks", ()), positions)
                failure = set_attributes(item, path, file, may_have_acls=bool(existing))
                if durable:
                    self._replacer.start_syncing(path, file.descriptor)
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

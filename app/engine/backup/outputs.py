"""Streams commands' output into a backup. Each becomes a file only if its command succeeds.

They are stored before the walk, and with no checkpoint, so that half a dump is in no archive.
"""

import os
import stat
import time
from collections.abc import Iterable
from typing import Any, Protocol

from borg.chunker import get_chunker
from borg.constants import CHUNKER_PARAMS
from borg.item import Item

from app.catalog import items
from app.catalog.writer import FolderEntry
from app.desktop.shell import Shell
from app.domain.commands import OUTPUT_FOLDER, Output, Purpose, Script, variables
from app.domain.errors import HaypileError, Reason
from app.domain.run import FileNote, NoteKind
from app.engine.backup.catalog_updater import CatalogFeed
from app.engine.backup.metadata import owner_names
from app.engine.repository.archive_writer import ArchiveWriter, ChunkRef
from app.engine.repository.compression import Compression
from app.engine.runtime.meter import ProgressMeter
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import BackUp, LogLine


class _Sink(Protocol):
    def store(self, chunk_id: bytes, data: bytes) -> ChunkRef: ...

    def release(self, chunks: Iterable[ChunkRef]) -> None: ...

    def add_file(self, item: items.Item) -> None: ...


class Outputs:
    def __init__(
        self, task: BackUp, parent: ParentConnection, meter: ProgressMeter, notes: list[FileNote]
    ):
        self._task, self._parent, self._meter, self._notes = task, parent, meter, notes
        self.stored: list[FolderEntry] = []

    def store(self, key: Any, writer: ArchiveWriter) -> None:
        self._store_all(key, _OurSink(writer, self._task.settings.compression))

    def store_through_borg(self, processors: Any, cache: Any) -> None:
        """From within `borg create`."""
        self._store_all(processors.key, _BorgsSink(processors, cache))

    def list_in(self, feed: CatalogFeed) -> None:
        """After the walk, while the feed is still at the root."""
        if self.stored:
            feed.enter(OUTPUT_FOLDER, 1, items.implied_folder(OUTPUT_FOLDER)).extend(self.stored)

    def _store_all(self, key: Any, sink: _Sink) -> None:
        for output in sorted(self._task.settings.commands.outputs, key=lambda each: each.path):
            chunks: list[ChunkRef] = []
            try:
                self._stream(output, key, sink, chunks)
            except HaypileError as error:
                if error.reason not in (Reason.COMMAND_FAILED, Reason.COMMAND_TIMED_OUT):
                    raise
                sink.release(chunks)
                ending = error.problem.detail.splitlines()[-1]
                self._notes.append(FileNote(NoteKind.SOURCE_MISSING, output.path, ending))
            else:
                item = _item(output.path, chunks)
                sink.add_file(item)
                self._meter.files += 1
                self.stored.append((output.name.encode(), items.pack(item), item[b"size"]))

    def _stream(self, output: Output, key: Any, sink: _Sink, chunks: list[ChunkRef]) -> None:
        settings = self._task.settings
        self._meter.path = output.path
        chunker = get_chunker(*CHUNKER_PARAMS, seed=key.chunk_seed, sparse=False)
        with Shell(
            Script(Purpose.OUTPUT, output.command, output.name),
            settings.commands.seconds,
            variables(settings.name, self._task.repo.address),
            self._tick,
            lambda line: self._parent.send(LogLine(line)),
        ) as shell:
            for chunk in chunker.chunkify(shell):
                data = bytes(chunk.meta["size"] if chunk.data is None else chunk.data)
                chunks.append(tuple(sink.store(key.id_hash(data), data)))  # type: ignore[arg-type]
                self._meter.bytes += len(data)
            shell.finish()

    def _tick(self) -> None:
        if self._meter.is_due():
            self._meter.report()
            self._parent.check()


def _item(path: bytes, chunks: list[ChunkRef]) -> items.Item:
    uid, gid = os.getuid(), os.getgid()
    user, group = owner_names(uid, gid)
    now = time.time_ns()
    return {
        b"chunks": chunks,
        b"ctime": now,
        b"gid": gid,
        b"group": group,
        b"hardlink_master": False,
        b"mode": stat.S_IFREG | 0o600,
        b"mtime": now,
        b"path": path[1:],
        b"size": sum(chunk[1] for chunk in chunks),
        b"uid": uid,
        b"user": user,
    }


class _OurSink:
    def __init__(self, writer: ArchiveWriter, compression: str):
        self._writer = writer
        self._compression = Compression(compression)

    def store(self, chunk_id: bytes, data: bytes) -> ChunkRef:
        return self._writer.store(chunk_id, len(data), b"".join(self._compression.compress(data)))

    def release(self, chunks: Iterable[ChunkRef]) -> None:
        self._writer.release(chunk[0] for chunk in chunks)

    def add_file(self, item: items.Item) -> None:
        self._writer.add_items(items.pack(item), files=1)


class _BorgsSink:
    def __init__(self, processors: Any, cache: Any):
        self._processors, self._cache = processors, cache

    def store(self, chunk_id: bytes, data: bytes) -> ChunkRef:
        reference = self._cache.add_chunk(chunk_id, data, self._processors.stats, wait=False)
        self._cache.repository.async_response(wait=False)
        return reference  # type: ignore[no-any-return]

    def release(self, chunks: Iterable[ChunkRef]) -> None:
        for chunk in chunks:
            self._cache.chunk_decref(chunk[0], self._processors.stats)

    def add_file(self, item: items.Item) -> None:
        self._processors.stats.nfiles += 1
        self._processors.add_item(Item(internal_dict=item), stats=self._processors.stats)

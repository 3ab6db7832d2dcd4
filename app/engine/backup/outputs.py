"""Streams commands' output into a backup. Each becomes a file only if its command succeeds.

They are stored before the walk, and with no checkpoint, so that half a dump is in no archive.
"""

import os
import stat
import time
from collections.abc import Iterable
from typing import Protocol

from app.catalog import items
from app.catalog.writer import FolderEntry
from app.desktop.shell import Shell
from app.domain.commands import OUTPUT_FOLDER, Output, Purpose, Script, variables
from app.domain.errors import HaypileError, Reason
from app.domain.run import FileNote, NoteKind
from app.engine.backup.catalog_updater import CatalogUpdater
from app.engine.backup.metadata import owner_names
from app.engine.repository.chunks import ChunkRef
from app.engine.repository.primitives import Chunker
from app.engine.runtime.meter import ProgressMeter
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import BackUp, LogLine


class _Writer(Protocol):
    def store_data(self, data: bytes) -> ChunkRef: ...
    def release(self, chunk_ids: Iterable[bytes]) -> None: ...
    def add_file(self, item: items.Item) -> None: ...


class Outputs:
    def __init__(
        self, task: BackUp, parent: ParentConnection, meter: ProgressMeter, notes: list[FileNote]
    ):
        self._task, self._parent, self._meter, self._notes = task, parent, meter, notes
        self.stored: list[FolderEntry] = []

    def list_in(self, catalog: CatalogUpdater) -> None:
        """Adds the outputs to the catalog. Call after the walk, while the root is still open."""
        if self.stored:
            catalog.enter(OUTPUT_FOLDER, 1, None)
        for file in self.stored:
            catalog.add_uncached(file)

    def store(self, writer: _Writer, chunk_seed: int) -> None:
        for output in sorted(self._task.settings.commands.outputs, key=lambda each: each.path):
            chunks: list[ChunkRef] = []
            try:
                self._stream(output, Chunker(chunk_seed), writer, chunks)
            except HaypileError as error:
                if error.reason not in (Reason.COMMAND_FAILED, Reason.COMMAND_TIMED_OUT):
                    raise
                writer.release(chunk[0] for chunk in chunks)
                ending = error.problem.detail.splitlines()[-1]
                self._notes.append(FileNote(NoteKind.SOURCE_MISSING, output.path, ending))
            else:
                item = _item(output.path, chunks)
                writer.add_file(item)
                self._meter.files += 1
                self.stored.append((output.name.encode(), items.pack(item), item[b"size"]))

    def _stream(
        self, output: Output, chunker: Chunker, writer: _Writer, chunks: list[ChunkRef]
    ) -> None:
        settings = self._task.settings
        self._meter.path = output.path
        with Shell(
            Script(Purpose.OUTPUT, output.command, output.name),
            settings.commands.seconds,
            variables(settings.name, self._task.repo.address),
            self._meter.tick,
            lambda line: self._parent.send(LogLine(line)),
        ) as shell:
            for data in map(bytes, chunker.cut(shell)):
                chunks.append(writer.store_data(data))
                self._meter.bytes += len(data)
            shell.finish()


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

"""Carries out the planner's steps in order: into the archive, the catalog and `seen`."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from typing import cast

from borg.helpers import safe_ns

from app.catalog import items
from app.catalog.seen import Seen
from app.catalog.writer import Child
from app.engine.backup import planner
from app.engine.backup.archive_writer import ArchiveWriter, Reference
from app.engine.backup.catalog_feed import CatalogFeed
from app.engine.backup.estimate import WORK_TO_KEEP_A_FILE, WORK_TO_READ_A_FILE
from app.engine.backup.file_reader import Ending, FileReader, Piece, Place, Read
from app.engine.backup.metadata import describe
from app.engine.backup.read_pool import Chunk
from app.engine.meter import Meter
from app.engine.source.walk import Walk
from app.model.paths import prefix_of
from app.model.run import FileNote, NoteKind


class Recorder:
    def __init__(
        self, writer: ArchiveWriter, feed: CatalogFeed, seen: Seen, walk: Walk, meter: Meter
    ):
        self._writer = writer
        self._feed = feed
        self._seen = seen
        self._walk = walk
        self._meter = meter
        self._files: list[Child] = []
        self._masters: dict[tuple[int, ...], bytes] = {}
        self._reading: tuple[bytes, os.stat_result] | None = None
        self._chunks: list[Reference] = []
        self._name = b""
        self.files_read = 0

    def connect(
        self, results: Iterator[Chunk | Ending], reader: FileReader, tick: Callable[[], None]
    ) -> None:
        """`reader` serves the rare file that turns out to need reading only here."""
        self._results = results
        self._reader = reader
        self._tick = tick

    @property
    def path(self) -> bytes:
        return prefix_of(self._place.path) + self._name

    def record(self, step: planner.Step) -> None:
        kind = step[0]
        if kind == planner.ENTER:
            self._enter(*step[1:])
            return
        self._name = step[1]
        self._meter.files += 1
        if kind == planner.READ:
            self._store(self._results, step[2], step[3])
            return
        self._meter.work += WORK_TO_KEEP_A_FILE
        if kind == planner.KEEP:
            self._keep(*step[2:])
        elif kind == planner.LINK and planner.link_key(step[2]) in self._masters:
            self._link(self._masters[planner.link_key(step[2])])
        elif stat.S_ISREG(step[2].st_mode):  # Its first name could not be stored.
            self._store(self._read_here(), step[2], was_seen=True)
        else:
            self._other(step[2])

    def checkpoint(self) -> None:
        unfinished = None
        if self._reading:
            path, status = self._reading
            unfinished = {
                b"path": path[1:],
                b"mode": status.st_mode,
                b"mtime": safe_ns(status.st_mtime_ns),
                b"uid": status.st_uid,
                b"gid": status.st_gid,
                b"user": None,
                b"group": None,
            }
        self._writer.checkpoint(unfinished, self._chunks)
        self._seen.commit()

    def _enter(self, place: Place, depth: int, packed: bytes | None) -> None:
        self._place, self._name = place, b""
        self._files = self._feed.enter(
            place.path, depth, packed or items.implied_folder(place.path)
        )
        if packed:
            self._writer.add_item(packed)

    def _keep(self, status: os.stat_result, packed: bytes, chunks: tuple[Reference, ...]) -> None:
        counted = self._writer.refer_to(chunks)
        if counted is None:
            self._store(self._read_here(), status, was_seen=True)
            return
        if counted != chunks:
            packed = _with_chunks(packed, counted)
        self._add_file(status, packed, status.st_size)

    def _store(
        self, results: Iterator[Chunk | Ending], status: os.stat_result, was_seen: bool
    ) -> None:
        meter, chunks = self._meter, self._chunks
        meter.work += WORK_TO_READ_A_FILE
        self._reading = (self.path, status)
        size, as_assumed = 0, True
        for result in results:
            if type(result) is tuple:
                chunk_id, chunk_size, payload = cast(Chunk, result)
                reference = self._writer.store(chunk_id, chunk_size, payload)
                chunks.append(reference)
                as_assumed = as_assumed and reference[2] == len(payload) + self._writer.overhead
                size += chunk_size
                meter.bytes += chunk_size
                meter.work += chunk_size
                self._tick()
            elif type(result) is Read:
                packed = result.packed if as_assumed else _with_chunks(result.packed, chunks)
                self._finish_reading(result, status, packed, size)
                break
            else:
                self._writer.release(chunks)
                chunks.clear()
                size, as_assumed = 0, True
                if isinstance(result, OSError):
                    self._walk.fail(self.path, result)
                    break
        if was_seen and not (type(result) is Read and result.stamp):
            self._seen.forget(self._place.path, [self._name])
        self._reading = None
        chunks.clear()

    def _finish_reading(self, read: Read, status: os.stat_result, packed: bytes, size: int) -> None:
        self.files_read += 1
        self._add_file(status, packed, size)
        if read.stamp:
            self._seen.record(self._place.path, self._name, read.stamp, packed)
        if read.changed:
            self._walk.notes.append(FileNote(NoteKind.CHANGED_WHILE_READ, self.path))

    def _read_here(self) -> Iterator[Chunk | Ending]:
        for result in self._reader.read(self._place, self._name):
            if isinstance(result, Piece):
                yield result.id, result.size, result.header + result.body
            else:
                yield result

    def _add_file(self, status: os.stat_result, packed: bytes, size: int) -> None:
        self._writer.stats.nfiles += 1
        self._add(status, packed, size)

    def _add(self, status: os.stat_result, packed: bytes, size: int) -> None:
        self._writer.add_item(packed)
        self._files.append((self._name, packed, size))
        # Only now may other names point here: a link without its master restores as nothing.
        if status.st_nlink > 1:
            item = items.unpack(packed)
            # A file that changed after it was listed may no longer be the one with other names.
            if item.get(b"hardlink_master") and item[b"ctime"] == safe_ns(status.st_ctime_ns):
                self._masters[planner.link_key(status)] = packed

    def _link(self, master: bytes) -> None:
        item = items.unpack(master)
        del item[b"hardlink_master"]
        item |= {b"source": item[b"path"], b"path": self.path[1:]}
        self._files.append((self._name, items.pack(item), item.get(b"size", 0)))
        item.pop(b"chunks", None)
        item.pop(b"size", None)
        self._writer.add_item(items.pack(item))

    def _other(self, status: os.stat_result) -> None:
        try:
            item = describe(self.path, status, None)
        except OSError as error:
            self._walk.fail(self.path, error)
            return
        if not stat.S_ISLNK(status.st_mode):
            item[b"hardlink_master"] = status.st_nlink > 1
        self._add(status, items.pack(item), 0)


def _with_chunks(packed: bytes, chunks: Sequence[Reference]) -> bytes:
    """For chunks that the repository already held, compressed in another way."""
    return items.pack(items.unpack(packed) | {b"chunks": chunks})

"""Decides for each file whether it has to be read. It runs ahead of the recorder."""

import os
import stat
import zlib
from collections.abc import Iterator
from typing import Any

from app.borg.tasks import BackUp
from app.catalog import items
from app.catalog.seen import Record, Seen, item_if_unchanged
from app.engine.backup.archive_writer import ArchiveWriter
from app.engine.backup.file_reader import Place
from app.engine.backup.metadata import describe
from app.engine.backup.stamps import Stampers
from app.engine.source.walk import Folder, Walk
from app.model.paths import prefix_of

# Writes through mmap can leave every timestamp alone. Each scheduled run rereads one of this
# many shares of the files, so an hourly plan reads everything in about three weeks.
REREAD_SHARES = 500

ENTER, KEEP, READ, LINK, OTHER = range(5)
Step = tuple[Any, ...]
"""ENTER, place, depth, packed item or None; or another kind, name, status, and its details."""


def link_key(status: os.stat_result) -> tuple[int, ...]:
    """With size and times, so that a reused inode number never links two different files."""
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Planner:
    def __init__(self, task: BackUp, walk: Walk, seen: Seen, writer: ArchiveWriter):
        self._walk = walk
        self._seen = seen
        self._writer = writer
        self._reread_all = task.options.reread
        self._share = task.rotation % REREAD_SHARES if task.options.scheduled else None
        self._stampers = Stampers()
        self._linked: set[tuple[int, ...]] = set()

    def steps(self) -> Iterator[Step]:
        for folder in self._walk:
            identity = (folder.status.st_dev, folder.status.st_ino) if folder.status else None
            place = Place(folder.path, identity, self._stampers.on(folder.mount))
            yield ENTER, place, folder.depth, self._folder_item(folder)
            records = self._seen.folder(folder.path)
            for name, status in folder.files:
                record = records.pop(name, None)
                if (
                    status.st_nlink > 1
                    and not stat.S_ISLNK(status.st_mode)
                    and self._is_later_name(status)
                ):
                    yield LINK, name, status
                elif not stat.S_ISREG(status.st_mode):
                    yield OTHER, name, status
                elif record and (keep := self._keep(place, name, status, record)):
                    yield keep
                else:
                    yield READ, name, status, record is not None
            if records:
                self._seen.forget(folder.path, records)

    def _folder_item(self, folder: Folder) -> bytes | None:
        try:
            return folder.status and items.pack(
                describe(folder.path, folder.status, folder.descriptor)
            )
        except OSError as error:
            self._walk.fail(folder.path, error)
            return None

    def _is_later_name(self, status: os.stat_result) -> bool:
        before = len(self._linked)
        self._linked.add(link_key(status))
        return len(self._linked) == before

    def _keep(
        self, place: Place, name: bytes, status: os.stat_result, record: Record
    ) -> Step | None:
        packed = item_if_unchanged(record, place.stamper.stamp(status))
        if not packed or self._reread_all or self._is_due_for_rereading(place, name):
            return None
        # Items come from our own reads, never from an archive, where a repair may have put zeros.
        chunks = items.unpack(packed)[b"chunks"]
        if not self._writer.holds(chunks):
            return None
        if not place.stamper.stable_inodes:
            try:
                item = describe(prefix_of(place.path) + name, status, None)
            except OSError:
                return None
            item |= {
                b"chunks": chunks,
                b"size": status.st_size,
                b"hardlink_master": status.st_nlink > 1,
            }
            packed = items.pack(item)
        return KEEP, name, status, packed, chunks

    def _is_due_for_rereading(self, place: Place, name: bytes) -> bool:
        return (
            self._share is not None
            and zlib.crc32(name, zlib.crc32(place.path)) % REREAD_SHARES == self._share
        )

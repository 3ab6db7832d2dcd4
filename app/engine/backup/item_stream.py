"""Cuts the item stream into small pieces at places that stay put, and outlines it.

Stock Borg does not care where the stream is cut. An edited file then costs one small piece, and
unchanged folders cost only the ids of theirs.
"""

import hashlib
import zlib
from collections.abc import Iterable
from functools import partial
from itertools import compress

from app.catalog.files_cache import UNTRUSTED, Block
from app.engine.backup.last_backup import DIGEST_BYTES, LastBackup
from app.engine.backup.outline import Folders
from app.engine.backup.unchanged_folders import Findings
from app.engine.repository.archive_writer import ArchiveWriter
from app.engine.repository.chunks import ids_in

_FOLDERS_IN_A_PIECE, _FILES_IN_A_PIECE = 8, 64
_ALONE_FROM, _SPLIT_FROM = 32, 128
"""With that many entries, a folder shares no piece, and has several."""
# An archive's record lists its pieces and holds 20 MB, so they double in size after each so many.
_PIECES_OF_ONE_SIZE = 1 << 16


class ItemStream:
    def __init__(self, writer: ArchiveWriter, last: LastBackup):
        self._writer, self._last = writer, last
        self._folders = Folders.empty()
        self._untrusted: set[bytes] = set()
        self._span = self._first_piece = self._entries = self._entries_in_span = 0
        self._hash: hashlib._Hash | None = None
        """Of the items of the folder that is open."""

    def enter(self, path: bytes, depth: int, packed: bytes | None, entries: int) -> None:
        self._make_way(path, entries)
        row = path, depth, b"", b"", b"", 0, b"", 0, 0, 0, 0
        for column, value in zip(self._folders, row, strict=True):
            column.append(value)  # type: ignore[attr-defined]
        self._hash = hashlib.sha256()
        if packed:
            self._write([packed])

    def add(self, block: Block, regular_files: int) -> None:
        """For files whose references are counted."""
        folders, start = self._folders, 0
        folders.files[-1] += len(block.names)
        folders.regular_files[-1] += regular_files
        folders.sizes[-1] += sum(block.sizes)
        folders.stored_sizes[-1] += sum(block.stored_sizes)
        self._writer.count_files(regular_files)
        if UNTRUSTED in block.stamps:
            self._untrusted.add(folders.paths[-1])
        if self._entries >= _SPLIT_FROM * (scale := self._scale()):
            files_in_a_piece = _FILES_IN_A_PIECE * scale
            for stop, crc in enumerate(map(zlib.crc32, block.names), 1):
                if not crc % files_in_a_piece:
                    self._write(block.packed[start:stop])
                    self._writer.cut()
                    start = stop
        self._write(block.packed[start:])

    def add_link(self, packed: bytes) -> None:
        self._untrusted.add(self._folders.paths[-1])
        self._write([packed])

    def repeat(self, places: range) -> None:
        """Takes folders from the last backup: whole spans by their ids, and the rest as items."""
        old, start, stop = self._last.folders, places.start, places.stop
        first = start if old.pieces[start] else min(old.end_of_span(start), stop)
        last = max(old.start_of_span(stop), first) if stop < len(old.paths) else stop
        self._copy(start, first)
        if first < last:
            self._end_span()
            starts = list(compress(range(first, last), old.pieces[first:last]))
            for begin, end in zip(starts, [*starts[1:], last], strict=True):
                self._writer.repeat(
                    ids_in(old.pieces[begin]), partial(self._last.items, begin, end)
                )
            self._folders.extend(old, first, last)
            self._span, self._first_piece = len(self._folders.paths), len(self._writer.pieces)
        self._copy(last, stop)
        totals = (
            sum(each[start:stop]) for each in (old.regular_files, old.sizes, old.stored_sizes)
        )
        self._writer.count_files(*totals)

    def finish(self, findings: Findings, irregular: Iterable[bytes]) -> Folders:
        self._end_span()
        self._writer.store_pieces()  # Now, so that they count among what the backup has added.
        folders, untrusted = self._folders, self._untrusted.union(irregular)
        for at, path in enumerate(folders.paths):
            if path in untrusted:
                folders.fingerprints[at] = b""
            elif path in findings.folders:
                folders.fingerprints[at], folders.shares[at] = findings.folders[path]
        return folders

    def _copy(self, start: int, stop: int) -> None:
        old = self._last.folders
        for at in range(start, stop):
            self._make_way(old.paths[at], old.files[at])
            self._folders.extend(old, at, at + 1)
            self._folders.pieces[-1] = b""
            self._writer.add_and_refer(self._last.items(at, at + 1))

    def _make_way(self, path: bytes, entries: int) -> None:
        """Ends the open folder, and its span if the next folder is to begin one."""
        scale = self._scale()
        if (
            max(entries, self._entries) >= _ALONE_FROM * scale
            or self._entries_in_span >= _SPLIT_FROM * scale
            or not zlib.crc32(path) % (_FOLDERS_IN_A_PIECE * scale)
            or not self._folders.paths  # Commands' output comes before all folders.
        ):
            self._end_span()
        self._end_folder()
        self._entries = entries
        self._entries_in_span += entries + 1

    def _end_folder(self) -> None:
        if self._hash:
            self._folders.digests[-1] = self._hash.digest()[:DIGEST_BYTES]
        self._hash = None

    def _end_span(self) -> None:
        self._end_folder()
        self._writer.cut()
        folders, pieces = self._folders, self._writer.pieces
        if self._span < len(folders.paths):
            folders.pieces[self._span] = b"".join(pieces[self._first_piece :])
        self._span, self._first_piece = len(folders.paths), len(pieces)
        self._entries = self._entries_in_span = 0

    def _write(self, items: list[bytes]) -> None:
        assert self._hash
        self._hash.update(data := b"".join(items))
        self._folders.lengths[-1] += len(data)
        self._writer.add_items(data)

    def _scale(self) -> int:
        return 1 << len(self._writer.pieces) // _PIECES_OF_ONE_SIZE

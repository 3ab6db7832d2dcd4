"""Replaces current files with restored ones, each only once that is on the disk.

Several are synced at once, since waiting for the disk takes far longer than writing a small file.
"""

import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from app.catalog import items
from app.desktop.trash import Trash
from app.domain.run import FileNote, NoteKind
from app.engine.restore.attributes import AttributeFailure, finish_attributes
from app.engine.restore.journal import Journal
from app.engine.restore.results import WriteResult, failed
from app.engine.restore.temporary import discard, set_aside, temporary_name

_MOST_WAITING, _THREADS = 64, 32


class Replacement(NamedTuple):
    temporary: bytes
    target: bytes
    item: items.Item
    failure: AttributeFailure | None


class Replacer:
    def __init__(self, trash: Trash, journal: Journal):
        self._trash, self._journal = trash, journal
        self._executor = ThreadPoolExecutor(_THREADS)
        self._syncs: dict[bytes, Future[None]] = {}
        self.waiting: dict[bytes, tuple[int, Replacement]] = {}
        """By target, each with the number that it was added under."""

    def next_name(self) -> bytes:
        """The temporary name for the file that is added next."""
        return temporary_name(len(self.waiting) + 1)

    def start_syncing(self, temporary: bytes, descriptor: int) -> None:
        self._syncs[temporary] = self._executor.submit(_sync_and_close, os.dup(descriptor))

    def add(self, number: int, replacement: Replacement) -> None:
        self.waiting[replacement.target] = number, replacement

    def must_finish_before(self, target: bytes) -> bool:
        return len(self.waiting) >= _MOST_WAITING or target in self.waiting

    def finish(self) -> Iterator[tuple[int, WriteResult]]:
        waiting, self.waiting = self.waiting, {}
        for number, each in waiting.values():
            try:
                result = self._replace(each)
            except OSError as error:
                discard(each.temporary)
                result = failed(each.target, error)
            yield number, result

    def _replace(self, replacement: Replacement) -> WriteResult:
        temporary, target, item, failure = replacement
        if sync := self._syncs.pop(temporary, None):  # Only a file with contents has one.
            sync.result()
        kept = set_aside(target, self._trash, self._journal, keeps_name=True)
        self._journal.writing_at(target, item)
        os.rename(temporary, target)
        notes = finish_attributes(item, target, failure)
        if kept:
            notes += (FileNote(NoteKind.REPLACED_KEPT, kept),)
        return WriteResult(target, True, notes, trashed=not kept)


def _sync_and_close(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

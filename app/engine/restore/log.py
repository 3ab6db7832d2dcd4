"""What a restore has achieved, and where it fell short."""

import contextlib
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from app.domain.errors import Problem, Reason
from app.domain.paths import is_within, parents, rebased, split
from app.domain.run import FileNote, NoteKind, Totals
from app.engine.restore.results import WriteResult, note_on
from app.engine.restore.syncing import sync_entry, sync_file_system
from app.jobs.tasks import Restore, RestoreReport
from app.shortages import NO_SPACE

MAX_NOTES_ON_ATTRIBUTES = 100
FILES_SYNCED_SINGLY = 20
_SECONDS_BETWEEN_SYNCS = 0.7
_ABOUT_ATTRIBUTES = (NoteKind.OWNER_NOT_SET, NoteKind.ATTRIBUTES_NOT_SET, NoteKind.LINK_NOT_MADE)
_NOT_DAMAGE = {
    Reason.DESTINATION_ABSENT: "The destination is gone",
    Reason.DESTINATION_CHANGED: "The destination has changed",
}


class RestoreLog:
    def __init__(self, task: Restore):
        self._task = task
        self.notes: list[FileNote] = []
        self.paths: list[bytes] = []
        """Where the picked files and folders are now."""
        self.bases: set[bytes] = set()
        """The folders below which everything is written."""
        self.unwritten: set[bytes] = set()
        """Folders into which nothing has been written yet. `count` removes them from the set."""
        self._written = self._trashed = self.unchanged = self.removed = 0
        self._first_written: list[bytes] = []
        self._problem: Problem | None = None
        self._thread = ThreadPoolExecutor(1)
        self._syncing: Future[None] | None = None
        self._next_sync = 0.0
        self._lost_writes: dict[bytes, OSError] = {}

    def note(self, kind: NoteKind, path: bytes, detail: str = "") -> None:
        self.notes.append(FileNote(kind, path, detail))

    def count(self, written: list[bytes]) -> None:
        for folder in {split(path)[0] for path in written} if self.unwritten else ():
            self.unwritten -= {folder, *parents(folder)}
        self._written += len(written)
        self._first_written += written[: FILES_SYNCED_SINGLY - len(self._first_written)]

    def receive(self, target: bytes, written: WriteResult) -> None:
        if written.is_new and written.path:
            self.count([written.path])
        elif written.path:
            self.unchanged += 1
        self.notes += written.notes
        self._trashed += written.trashed
        if written.is_full:
            self._note_full(target)

    def note_replaced(self, kept: bytes | None) -> None:
        """Records a replaced file: `kept` is its new name, or None if it is in the trash."""
        if kept:
            self.note(NoteKind.REPLACED_KEPT, kept)
        else:
            self._trashed += 1

    def rename(self, old: bytes, new: bytes) -> None:
        """Updates the paths after a restored copy has replaced the current one."""

        def now(path: bytes) -> bytes:
            return rebased(path, old, new) if is_within(path, old) else path

        self.paths[:] = map(now, self.paths)
        self._first_written[:] = map(now, self._first_written)
        self.notes[:] = (replace(note, path=now(note.path)) for note in self.notes)

    def start_syncing(self, at_once: bool = False) -> None:
        """Syncs in the background now and then, so that the final sync has little left to do."""
        is_due = at_once or time.monotonic() > self._next_sync
        is_idle = not self._syncing or self._syncing.done()
        if is_due and is_idle and self._written > FILES_SYNCED_SINGLY:
            self._next_sync = time.monotonic() + _SECONDS_BETWEEN_SYNCS
            self._syncing = self._thread.submit(self._sync_file_systems, list(self.bases))

    def fail(self, path: bytes, error: OSError) -> None:
        self.notes.append(note_on(path, error))
        if error.errno in NO_SPACE:
            self._note_full(path)

    def warn(self, problem: Problem) -> None:
        """For a problem that has kept no file from coming back."""
        self._problem = self._problem or problem

    def cut_short(self, problem: Problem) -> None:
        self._problem = problem
        if why := _NOT_DAMAGE.get(problem.reason):
            self.notes = [
                FileNote(NoteKind.NOT_RESTORED, note.path, why)
                if note.kind is NoteKind.DAMAGED
                else note
                for note in self.notes
            ]
        if problem.reason is not Reason.STOPPED:
            for placement in self._task.placements:
                self.note(NoteKind.NOT_RESTORED, placement.target, "Only in part")

    def close(self, files: int, size: int) -> RestoreReport:
        self._sync()
        totals = Totals(files, size, self._written, trashed=self._trashed)
        totals = replace(totals, unchanged=self.unchanged, removed=self.removed)
        return RestoreReport(totals, self._limited_notes(), tuple(self.paths), self._problem)

    def _note_full(self, path: bytes) -> None:
        self._problem = Problem(Reason.TARGET_FULL, self._task.target or split(path)[0])

    def _sync(self) -> None:
        """A restore is not done while it is only in memory: a write can still fail.

        A few files are synced by themselves, so as not to wait for other programs' writes.
        """
        few = self._first_written
        if self._syncing:
            self._syncing.result()
        if self._written <= FILES_SYNCED_SINGLY:
            self._sync_each(sync_entry, [*few, *{split(path)[0] for path in few}])
        else:
            self._sync_file_systems(self.bases)
        for path, error in self._lost_writes.items():
            self.fail(path, error)

    def _sync_file_systems(self, bases: Iterable[bytes]) -> None:
        self._sync_each(sync_file_system, _one_on_each_device(bases))

    def _sync_each(self, sync: Callable[[bytes], None], paths: list[bytes]) -> None:
        """The kernel reports a lost write only once, so every sync's failure is kept."""
        for path in paths:
            try:
                with contextlib.suppress(PermissionError):
                    sync(path)
            except OSError as error:
                self._lost_writes.setdefault(path, error)

    def _limited_notes(self) -> tuple[FileNote, ...]:
        """Limits the notes on owners and attributes, since those fail alike for every file."""
        counts: Counter[NoteKind] = Counter()
        kept = []
        for note in self.notes:
            counts[note.kind] += note.kind in _ABOUT_ATTRIBUTES
            if counts[note.kind] <= MAX_NOTES_ON_ATTRIBUTES:
                kept.append(note)
        return tuple(kept)


def _one_on_each_device(bases: Iterable[bytes]) -> list[bytes]:
    by_device: dict[int | None, bytes] = {}
    for base in sorted(bases):
        try:
            by_device[os.stat(base).st_dev] = base
        except OSError:
            by_device[None] = base  # Its drive is gone, which syncing will report.
    return list(by_device.values())

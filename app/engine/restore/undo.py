"""Takes a restore back, from its record.

Each step is decided by what is on the disk, since the record may name steps that a killed restore
never took. So an undo that was interrupted can simply be run again. Nothing is deleted but empty
folders: the backup may be gone by now, so restored files go to the trash.
"""

import contextlib
import functools
import os
import stat
from collections import defaultdict
from collections.abc import Iterator

from app.catalog.undo_record import Identity, PutBack, SetAside, Swapped
from app.desktop import keyring_files
from app.desktop.database_files import has_database_signs
from app.desktop.mount_table import MountTable
from app.desktop.open_files import OpenFiles
from app.desktop.trash import Trash, forget
from app.domain import units
from app.domain.errors import HaypileError, Problem
from app.domain.events import Phase, Progress
from app.domain.paths import is_within, is_within_any, parents, prefix_of, split
from app.domain.run import FileNote, NoteKind, Totals
from app.engine.repository.key_copy import KeyCopy
from app.engine.restore.contents import has_content
from app.engine.restore.databases import ENDINGS
from app.engine.restore.journal import Journal, identity_of
from app.engine.restore.movable import Part, Sorter
from app.engine.restore.syncing import sync_entry
from app.engine.restore.temporary import (
    is_temporary,
    move_to_free_name,
    remove_leftovers,
    rename_beside,
)
from app.engine.restore.undo_attributes import AttributeResetter
from app.engine.restore.undo_steps import Steps
from app.engine.runtime.meter import ProgressMeter
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import RestoreReport, UndoRestore


def undo(task: UndoRestore, parent: ParentConnection) -> RestoreReport | None:
    """None if the record is unreadable."""
    parent.send(Progress(Phase.PREPARING))
    steps = Steps.read(task.record)
    return _Undo(task, steps, ProgressMeter(parent, Phase.UNDOING)).run() if steps else None


class _Undo:
    def __init__(self, task: UndoRestore, steps: Steps, meter: ProgressMeter):
        self._steps, self._meter = steps, meter
        meter.total_work = len(steps.files) + len(steps.set_aside)
        self._id_hash = KeyCopy.from_stored(*steps.began.hashing_key).build().id_hash
        self._trash = Trash(os.fsencode(task.folders.data_home))
        self._keyrings = keyring_files.in_use(task.folders)
        mounted = MountTable()
        self._absent = {mount for mount in steps.began.mounts if not mounted.is_mounted(mount)}
        needed = (m for m in self._absent if any(is_within(path, m) for path in steps.found))
        self._notes = {mount: FileNote(NoteKind.DISK_ABSENT, mount) for mount in needed}
        self._is_reachable = functools.cache(self._can_reach)
        self._is_unchanged = functools.cache(self._is_unchanged_atomic)
        self._journal = Journal(task.record)
        self._attributes = AttributeResetter(steps, self._journal, self._is_reachable)
        self._sorter = Sorter(self._is_as_restored, meter.tick)
        self._put_back = self._removed = 0

    def run(self) -> RestoreReport:
        steps, problem = self._steps, None
        self._attributes.decide()
        try:
            for folder in filter(self._is_reachable, (*steps.found, *steps.folders)):
                remove_leftovers(folder)
            for unit, moves in reversed(steps.set_aside.items()):
                self._meter.work += 1
                self._meter.tick()
                with self._noting_errors(unit):
                    if obstacle := self._bring_back(unit, moves):
                        self._note(obstacle, unit)
            for folder, names in self._outermost_created().items():
                with self._noting_errors(folder):
                    self._take_away(folder, names)
        except HaypileError as error:
            problem = error.problem
        return self._report(problem)

    def _report(self, problem: Problem | None) -> RestoreReport:
        for path, error in self._attributes.finish(is_done=not problem):
            self._note(NoteKind.NOT_UNDONE, path, error.strerror or "")
        for folder in filter(self._is_reachable, self._steps.began.targets):
            with contextlib.suppress(OSError):
                sync_entry(split(folder)[0])
        totals = Totals(files_read=self._put_back, removed=self._removed)
        return RestoreReport(totals, tuple(self._notes.values()), (), problem)

    def _bring_back(self, unit: bytes, moves: list[SetAside]) -> NoteKind | None:
        """What the restore put in a unit's place goes only if all of the unit can come back."""
        folder = split(unit)[0]
        if unit in self._steps.put_back or is_within_any(folder, self._absent):
            return None
        if not self._is_reachable(folder):
            return NoteKind.NOT_PUT_BACK
        back, waiting = self._whereabouts(moves)
        if {move.path for move in moves} - back - waiting.keys() - {unit + units.WAL_INDEX}:
            return NoteKind.GONE_FROM_TRASH
        if not waiting:
            return None
        if folder in self._keyrings:
            return NoteKind.LEFT_OPEN
        is_database = any(map(has_database_signs, (unit, *(m.aside for m in waiting.values()))))
        endings = reversed(ENDINGS) if is_database else [b""]
        taken = [e for e in endings if unit + e not in back and os.path.lexists(unit + e)]
        self._attributes.open(folder)
        if taken and not self._make_room(unit, taken):
            noted = self._notes.get(unit)
            is_explained = noted and noted.kind is not NoteKind.CHANGED_SINCE
            return None if is_explained else NoteKind.NOT_PUT_BACK
        for move in reversed(waiting.values()):  # A database's logs come before it.
            move_to_free_name(move.aside, move.path)
            self._forget(move)
        self._journal.append(PutBack(unit))
        self._put_back += 1
        return None

    def _make_room(self, unit: bytes, endings: list[bytes]) -> bool:
        folder, name = split(unit)
        if swap := self._steps.swaps.get(unit):
            self._swap_back(swap, endings)
        else:
            self._take_away(folder, [name + ending for ending in endings], makes_room=True)
        return not any(os.path.lexists(unit + ending) for ending in endings)

    def _whereabouts(self, moves: list[SetAside]) -> tuple[set[bytes], dict[bytes, SetAside]]:
        """The paths whose files are in their places, and the moves of those that are aside."""
        back, waiting = set[bytes](), dict[bytes, SetAside]()
        for move in moves:
            then = Identity(*move.identity)
            if move.path in waiting:
                continue
            if _is_same_inode(move.path, then):
                back.add(move.path)
                if _is_same_inode(move.aside, then) and os.path.samestat(
                    os.lstat(move.aside), os.lstat(move.path)
                ):
                    os.unlink(move.aside)  # Killed between linking and replacing it.
                self._forget(move)
            elif move.path not in back and _is_same_file(move.aside, then):
                waiting[move.path] = move
        return back, waiting

    def _forget(self, move: SetAside) -> None:
        if move.is_in_trash:
            forget(move.aside)

    def _swap_back(self, swap: Swapped, endings: list[bytes]) -> None:
        target, beside = swap.target, swap.beside
        is_free = not any(os.path.lexists(beside + ending) for ending in endings)
        if OpenFiles().any_within(*(target + ending for ending in endings)):
            self._note(NoteKind.LEFT_OPEN, target)
        elif is_free and self._is_as_swapped(swap, endings):
            for ending in endings:
                move_to_free_name(target + ending, beside + ending)

    def _is_as_swapped(self, swap: Swapped, endings: list[bytes]) -> bool:
        target = swap.target
        present = {p[len(target) :]: s for e in endings for p, s in _files_at(target + e)}
        present.pop(units.WAL_INDEX, None)
        if os.path.isdir(target) and present.keys() != swap.files.keys():
            return False
        return all(
            rest in swap.files
            and has_content(target + rest, now, swap.files[rest], self._id_hash, self._meter.tick)
            for rest, now in present.items()
        )

    def _outermost_created(self) -> dict[bytes, list[bytes]]:
        """By folder. What lies where something was set aside has been dealt with."""
        steps, found = self._steps, defaultdict(list)
        settled = {move.path for moves in steps.set_aside.values() for move in moves}
        for path in (*steps.folders, *steps.files):
            folder, name = split(path)
            if folder not in steps.folders and path not in settled and self._is_reachable(folder):
                found[folder].append(name)
        return found

    def _take_away(self, folder: bytes, names: list[bytes], makes_room: bool = False) -> None:
        visited = (each for each in (folder, *parents(folder)) if each in self._steps.found)
        if changed := next((each for each in visited if not self._is_unchanged(each)), None):
            self._note(NoteKind.CHANGED_SINCE, changed)
            return
        indexes = [name + units.WAL_INDEX for name in names]
        prefix = prefix_of(folder)
        found = self._sorter.sort(folder, [*names, *(n for n in indexes if _is_index(prefix + n))])
        for path in (*found.incomplete, *found.unseen):
            self._note(NoteKind.CHANGED_SINCE, path)
        for path in found.in_use:
            self._note(NoteKind.LEFT_OPEN, path)
        for part in found.parts:
            self._meter.tick()
            with self._noting_errors(part.path):
                self._remove(part, makes_room and split(part.path)[0] == folder)

    def _remove(self, part: Part, makes_room: bool) -> None:
        if not part.is_as_judged():
            self._note(NoteKind.CHANGED_SINCE, part.path)
            return
        self._attributes.open(split(part.path)[0])
        if not (files := len(part.files)):
            for path, _ in reversed(part.entries):
                self._attributes.open(split(path)[0])
                os.rmdir(path)
        elif self._trash.put(part.path, part.endings, move_to_free_name):
            self._removed += files
        elif makes_room:
            self._note(NoteKind.NOT_TRASHED, rename_beside(part.path, b"restored", part.endings))
        else:
            self._note(NoteKind.NOT_TRASHED, part.path)

    def _is_as_restored(self, path: bytes, status: os.stat_result) -> bool:
        self._meter.work += 1
        if stat.S_ISDIR(status.st_mode):
            is_ours = path in self._steps.folders
        elif is_temporary(split(path)[1]) or _is_index(path):
            is_ours = True
        else:
            content = self._steps.files.get(path)
            is_ours = content is not None and has_content(
                path, status, content, self._id_hash, self._meter.tick
            )
        if not is_ours:
            self._note(NoteKind.CHANGED_SINCE, path)
        return is_ours

    def _is_unchanged_atomic(self, folder: bytes) -> bool:
        """False for an atomic folder that the restore completed, and that was used afterwards."""
        with contextlib.suppress(OSError):
            if units.atomic_folder_kind(os.listdir(folder)):
                return all(
                    self._is_as_restored(path, status)
                    if path in self._steps.files
                    else status.st_mtime_ns < self._steps.began.time_ns
                    for path, status in _files_at(folder)
                )
        return True

    def _can_reach(self, folder: bytes) -> bool:
        """A restore's paths have no symbolic link in them, so one that is there now is new."""
        if is_within_any(folder, self._absent):
            return False
        return os.path.realpath(folder) == folder and os.path.isdir(folder)

    def _note(self, kind: NoteKind, path: bytes, detail: str = "") -> None:
        self._notes[path] = FileNote(kind, path, detail)

    @contextlib.contextmanager
    def _noting_errors(self, path: bytes) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._note(NoteKind.NOT_UNDONE, path, error.strerror or "")


def _is_index(path: bytes) -> bool:
    """SQLite rewrites a database's index even to read, and it holds no data."""
    is_named_so = path.endswith(units.WAL_INDEX) and os.path.isfile(path)
    return is_named_so and has_database_signs(units.database_of(path))


def _is_same_inode(path: bytes, then: Identity) -> bool:
    """Inode numbers are reused, so without a time of birth the rest must be the same too."""
    with contextlib.suppress(OSError):
        now = identity_of(path)
        return now[:3] == then[:3] if then.born else now == then
    return False


def _is_same_file(path: bytes, then: Identity) -> bool:
    """Some file systems give out new inode numbers each time that they are mounted."""
    with contextlib.suppress(OSError):
        return _is_same_inode(path, then) or identity_of(path)[2:] == then[2:]
    return False


def _files_at(top: bytes) -> Iterator[tuple[bytes, os.stat_result]]:
    pending = [top]
    while pending:
        status = os.lstat(path := pending.pop())
        if stat.S_ISDIR(status.st_mode):
            pending += [prefix_of(path) + name for name in os.listdir(path)]
        elif not stat.S_ISSOCK(status.st_mode):
            yield path, status

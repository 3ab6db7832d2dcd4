"""One restore from start to finish."""

import contextlib
import os
import stat
from collections import Counter

from app.borg.tasks import Restore, Restored
from app.catalog import items
from app.catalog.reader import Reader, read
from app.engine.failures import is_gone
from app.engine.link import Link
from app.engine.meter import Meter
from app.engine.restore.chunks import ChunkSource, locate
from app.engine.restore.file_writer import FileWriter, Order, Written
from app.engine.restore.folders import FolderMaker, Made
from app.engine.restore.system import sync_file_system
from app.engine.restore.write_pool import WORK_FOR_A_FILE, WritePool
from app.engine.session import Session, open_session, patience
from app.engine.workers import worker_count
from app.errors import HaypileError, Problem, Reason
from app.events import Phase, Progress
from app.model.paths import is_within, parents, prefix_of, split
from app.model.restore import Placement
from app.model.run import FileNote, NoteKind, Totals

MAX_NOTES_ON_ATTRIBUTES = 100


def restore(task: Restore, link: Link) -> Restored:
    link.send(Progress(Phase.PREPARING))
    return _Run(task, link).run()


class _Run:
    def __init__(self, task: Restore, link: Link):
        self._task, self._link = task, link
        self._meter = Meter(link, Phase.RESTORING)
        self._notes: list[FileNote] = []
        self._folders = FolderMaker(task.existing, os.umask(0o077), self._notes)
        self._protected = {os.path.realpath(path) for path in task.protected}
        self._bases: set[bytes] = set()
        self._paths: list[bytes] = []
        self._first_names: dict[tuple[str, bytes], bytes | None] = {}
        self._later_names: list[tuple[tuple[str, bytes], Order, bool]] = []
        self._problem: Problem | None = None
        self._written = 0
        self._session: Session | None = None

    def run(self) -> Restored:
        task = self._task
        try:
            with (
                WritePool(
                    self._link, worker_count(task.threads), self._meter, self._tick
                ) as self._pool,
                open_session(task.repo, patience(self._link)) as self._session,
                read(task.repo.folders.catalog(task.repo.id), task.series) as catalog,
            ):
                self._write_everything(catalog, self._session)
        except Exception:
            # Once the drive is gone, even Borg's lock cannot be released. The result still counts.
            if not (self._session and is_gone(task.repo)):
                raise
        self._link.send(Progress(Phase.FINISHING, 1.0, self._meter.files, self._meter.bytes))
        self._sync()
        totals = Totals(self._meter.files, self._meter.bytes, self._written)
        return Restored(totals, self._few_notes(), tuple(self._paths), self._problem)

    def _write_everything(self, catalog: Reader, session: Session) -> None:
        self._pool.prepare(ChunkSource.of(session))
        amounts = [catalog.amount(p.backup_id, p.path) for p in self._task.placements]
        self._meter.total_bytes = sum(size for _, size in amounts)
        self._meter.total_work = sum(size + files * WORK_FOR_A_FILE for files, size in amounts)
        try:
            # All parents first, so that none can be a symbolic link that this restore makes.
            starts = [(p, self._parent_of(catalog, p)) for p in self._task.placements]
            for placement, parent in starts:
                if parent:
                    self._restore_tree(catalog, session, placement, parent)
            self._pool.finish()
            self._link_later_names(session)
        except HaypileError as error:
            self._pool.stop()
            if error.reason is Reason.CATALOG_DAMAGED:
                raise
            self._problem = error.problem
            if error.reason is not Reason.STOPPED:
                unfinished = (
                    FileNote(NoteKind.NOT_RESTORED, p.target, "Only in part")
                    for p in self._task.placements
                )
                self._notes += unfinished
        except BaseException:
            self._pool.stop()
            raise
        finally:
            self._folders.finish()

    def _parent_of(self, catalog: Reader, placement: Placement) -> Made | None:
        """Links are followed as far as the user chose the way: to the target, or to what exists."""
        folder = split(placement.target)[0]
        chosen = (
            self._task.target
            if self._task.target and is_within(folder, self._task.target)
            else folder
        )
        base = next(path for path in (chosen, *parents(chosen)) if os.path.isdir(path))
        made: Made | None = Made(os.path.realpath(base), self._task.existing)
        if made and made.path not in self._bases:
            self._bases.add(self._folders.use(made.path).path)
        for path in reversed([p for p in (folder, *parents(folder)) if len(p) > len(base)]):
            stored = None if self._task.target else catalog.item(placement.backup_id, path)
            made = made and self._folders.make(
                made.path, split(path)[1], stored[3] if stored else None
            )
        return made

    def _restore_tree(
        self, catalog: Reader, session: Session, placement: Placement, parent: Made
    ) -> None:
        backup_id = placement.backup_id
        top = catalog.item(backup_id, placement.path)
        if top is None:
            self._notes.append(FileNote(NoteKind.NOT_IN_BACKUP, placement.path))
            return
        name = split(placement.target)[1]
        target = prefix_of(parent.path) + name
        if any(is_within(target, protected) for protected in self._protected):
            self._notes.append(FileNote(NoteKind.PROTECTED, target))
        elif not stat.S_ISDIR(top[1]):
            self._restore_file(session, backup_id, parent, (name, *top[1:]), is_top=True)
        elif made := self._folders.make(parent.path, name, top[3]):
            self._paths.append(made.path)
            self._restore_folder(catalog, session, backup_id, placement.path, made)

    def _restore_folder(
        self, catalog: Reader, session: Session, backup_id: str, top: bytes, into: Made
    ) -> None:
        pending = [(top, into)]
        while pending:
            path, folder = pending.pop()
            subfolders = []
            for entry in catalog.items(backup_id, path):
                name = entry[0]
                if prefix_of(folder.path) + name in self._protected:
                    self._notes.append(FileNote(NoteKind.PROTECTED, prefix_of(folder.path) + name))
                elif not stat.S_ISDIR(entry[1]):
                    self._restore_file(session, backup_id, folder, entry, is_top=False)
                elif made := self._folders.make(folder.path, name, entry[3]):
                    subfolders.append((prefix_of(path) + name, made))
            pending += reversed(subfolders)
            self._tick()

    def _restore_file(
        self,
        session: Session,
        backup_id: str,
        folder: Made,
        entry: tuple[bytes, int, int, bytes],
        is_top: bool,
    ) -> None:
        name, _, size, packed = entry
        item = items.unpack(packed)
        order = Order(
            packed,
            locate(session, item.get(b"chunks", ())),
            prefix_of(folder.path) + name,
            folder.existing,
        )
        linked = items.link_group(item)
        group = (backup_id, linked) if linked else None
        if group in self._first_names:
            self._later_names.append((group, order, is_top))
            self._meter.bytes += size
            self._meter.work += size
        elif group or is_top:
            if group:
                self._first_names[group] = None
            self._pool.ask(
                order, size, lambda order, written: self._receive(order, written, group, is_top)
            )
        else:
            self._pool.ask(order, size, self._receive)

    def _receive(
        self,
        order: Order,
        written: Written,
        group: tuple[str, bytes] | None = None,
        is_top: bool = False,
    ) -> None:
        self._written += written.is_new
        self._notes += written.notes
        if written.is_full:
            self._problem = Problem(Reason.TARGET_FULL, self._task.target or split(order.target)[0])
        if group and written.path:
            self._first_names[group] = written.path
        if is_top and written.path:
            self._paths.append(written.path)

    def _link_later_names(self, session: Session) -> None:
        writer = FileWriter(ChunkSource.of(session), 1, lambda _: self._tick())
        for group, order, is_top in self._later_names:
            self._receive(order, writer.restore(order, self._first_names[group]), group, is_top)
            self._meter.files += 1
            self._meter.work += WORK_FOR_A_FILE
            self._tick()
        if any(note.kind is NoteKind.DAMAGED for note in self._notes):
            self._require_destination()

    def _tick(self) -> None:
        if self._meter.is_due():
            self._meter.report()
            self._link.listen(self._pool.brake.pause)
            if self._link.stopping:
                raise HaypileError(Reason.STOPPED)
            if self._notes and self._notes[-1].kind is NoteKind.DAMAGED:
                self._require_destination()

    def _require_destination(self) -> None:
        if is_gone(self._task.repo):
            self._notes[:] = [
                FileNote(NoteKind.NOT_RESTORED, note.path, "The destination is gone")
                if note.kind is NoteKind.DAMAGED
                else note
                for note in self._notes
            ]
            raise HaypileError(Reason.DESTINATION_ABSENT, self._task.repo.folder)

    def _sync(self) -> None:
        """A restore is not done while it is only in memory: a write can still fail."""
        by_device: dict[int, bytes] = {}
        for base in self._bases if self._written else ():
            with contextlib.suppress(OSError):
                by_device[os.stat(base).st_dev] = base
        for base in by_device.values():
            try:
                sync_file_system(base)
            except PermissionError:
                continue
            except OSError as error:
                self._notes.append(FileNote(NoteKind.NOT_RESTORED, base, error.strerror or ""))

    def _few_notes(self) -> tuple[FileNote, ...]:
        """Where owners or attributes cannot be set, that holds for every file alike."""
        counts: Counter[NoteKind] = Counter()
        kept = []
        for note in self._notes:
            counts[note.kind] += note.kind in (NoteKind.OWNER_NOT_SET, NoteKind.ATTRIBUTES_NOT_SET)
            if counts[note.kind] <= MAX_NOTES_ON_ATTRIBUTES:
                kept.append(note)
        return tuple(kept)

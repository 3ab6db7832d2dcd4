"""Backs up through Borg's own `create`, for whoever prefers it to our engine."""

import contextlib
import logging
import os
import resource
import stat
import sys
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

import borg.archive
from borg.archive import Archive, Statistics
from borg.archiver import Archiver
from borg.helpers import FileChangedWarning, sig_int

from app.catalog.writer import SeriesWriter
from app.domain.archive import Comment, archive_name
from app.domain.errors import HaypileError, Reason
from app.domain.events import Phase, Progress
from app.domain.run import FileNote, NoteKind, Totals
from app.engine.backup.comment import comment_for, next_order
from app.engine.backup.estimate import WORK_TO_READ_A_FILE
from app.engine.backup.outputs import Outputs
from app.engine.backup.run import unused_time
from app.engine.backup.unit_watch import UnitWatch
from app.engine.index import index_archive, reconcile
from app.engine.repository.archive_writer import stored_bytes
from app.engine.repository.commands import archive_argument, run_borg_on
from app.engine.repository.lock_owners import LockOwners
from app.engine.repository.session import (
    SECONDS_TO_WAIT_FOR_A_TURN,
    Session,
    open_session,
    patience,
)
from app.engine.runtime.meter import ProgressMeter
from app.engine.runtime.parent import ParentConnection
from app.engine.source.moves import Moves, moved_notes
from app.engine.source.walk import MAX_PATH_BYTES, SourceFolder, Walk
from app.jobs.tasks import BackUp, BackupResult

log = logging.getLogger(__name__)

_CUE_FOR_OUTPUTS = os.devnull
"""Borg's first path, which is never stored. Its archive is open by then, even with no source."""


def back_up_with_borg_create(task: BackUp, parent: ParentConnection) -> BackupResult:
    repo = task.repo
    with open_session(repo, patience(parent, SECONDS_TO_WAIT_FOR_A_TURN)) as session:
        time, order = unused_time(task, session.manifest), next_order(task, session)
    name = archive_name(task.plan_id, time)
    meter = ProgressMeter(parent, Phase.BACKING_UP)
    left_out: set[bytes] = set()
    walk = Walk(task.scope, left_out.add)
    moves, units = Moves(walk), UnitWatch(walk)
    tops = _survey(walk, meter, parent, (moves.remember, units.remember))
    borg = _WatchedBorg(walk, left_out, meter, parent)
    with LockOwners(repo.folders.lock(repo.id)).recorded():
        borg.create(task, name, tops or [root.path for root in walk.roots])
    walk.notes += [*moved_notes(moves.find()), *units.changed()]
    walk.confirm_sources()
    parent.send(Progress(Phase.FINISHING, 1.0, meter.files, meter.bytes))
    # Our walk and Borg's both meet a folder that cannot be read.
    walk.notes[:] = {(note.kind, note.path): note for note in walk.notes}.values()
    comment = comment_for(task, walk, order, borg.added)
    with open_session(repo, patience(parent, SECONDS_TO_WAIT_FOR_A_TURN), writing=True) as session:
        _amend(session, name, time, comment)
        files, size = _index(task, session, name) or (meter.files, meter.bytes)
        stored = stored_bytes(session)
    totals = Totals(files, size, borg.files_read, borg.added, stored=stored)
    return BackupResult(name, totals, tuple(walk.notes), comment.mounts)


def _survey(
    walk: Walk,
    meter: ProgressMeter,
    parent: ParentConnection,
    watchers: Sequence[Callable[[SourceFolder], None]],
) -> list[bytes]:
    """Our own walk finds what to leave out, so both ways of backing up take the same files.

    Returns the paths to give Borg: the sources that it would not reach from another.
    """
    tops, is_stored = [], [False]
    size = files = 0
    for folder in walk:
        parent.check()
        for remember in watchers:
            remember(folder)
        del is_stored[folder.depth + 1 :]
        found = list(folder.files)
        if not folder.status:
            tops += [os.path.join(folder.path, name) for name, _ in found]
        elif not is_stored[-1]:
            tops.append(folder.path)
        is_stored.append(folder.status is not None)
        files += len(found)
        size += sum(status.st_size for _, status in found if stat.S_ISREG(status.st_mode))
    meter.total_bytes, meter.total_work = size, size + files * WORK_TO_READ_A_FILE
    return tops


def _amend(session: Session, name: str, time: datetime, comment: Comment) -> None:
    archive = Archive(session.repository, session.key, session.manifest, name, session.cache)
    archive.set_meta("time", f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%f}")
    archive.set_meta("comment", comment.to_text())
    session.manifest.write()
    session.repository.commit(compact=False)
    session.cache.commit()


def _index(task: BackUp, session: Session, name: str) -> tuple[int, int] | None:
    """Its number of files and its size. A catalog that cannot be written never fails a backup."""
    repo = task.repo
    try:
        writer = SeriesWriter(repo.local.catalog, task.plan_id)
        with contextlib.closing(writer):
            backup = index_archive(writer, session, session.manifest.archives[name], lambda _: None)
            reconcile(writer, repo, session, task.plan_id)
    except (HaypileError, OSError) as error:
        log.warning("The list of files will be rebuilt: %s", error)
        return None
    return backup.files, backup.size


def _allow_deep_folders() -> None:
    """Borg recurses into each folder, and holds it open meanwhile."""
    sys.setrecursionlimit(sys.getrecursionlimit() + MAX_PATH_BYTES)
    _, most_open_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_open_files, most_open_files))


class _WatchedBorg(Archiver):  # type: ignore[misc]
    """Exchanges paths as objects: Borg's JSON and pattern files cannot hold every name."""

    def __init__(
        self, walk: Walk, left_out: set[bytes], meter: ProgressMeter, parent: ParentConnection
    ):
        super().__init__()
        self._walk, self._left_out, self._meter, self._parent = walk, left_out, meter, parent
        self.files_read = self.added = 0
        self._outputs: Outputs | None = None

    def create(self, task: BackUp, name: str, paths: list[bytes]) -> None:
        compression = task.settings.compression
        if task.settings.commands.outputs:
            self._outputs = Outputs(task, self._parent, self._meter, self._walk.notes)
            paths = [os.fsencode(_CUE_FOR_OUTPUTS), *paths]
        # The comment is fixed before Borg runs, so until it is replaced it admits to nothing.
        unfinished = Comment(task.settings, self._walk.roots, complete=False).to_text()
        arguments = [
            f"--compression={'zstd,3' if compression == 'auto' else compression}",
            f"--checkpoint-interval={max(1, round(task.checkpoint_seconds))}",
            f"--files-cache={'rechunk,ctime' if task.options.reread else 'ctime,size,inode'}",
            "--comment=" + unfinished.replace("{", "{{").replace("}", "}}"),
            "--",
            archive_argument(task.repo, name),
            *map(os.fsdecode, paths),
        ]
        os.environ["BORG_FILES_CACHE_SUFFIX"] = task.plan_id
        Statistics.show_progress = lambda stats, item=None, **_: self._show(stats, item)
        borg.archive.safe_ns = int  # It would move times into the years 1970 to 2038.
        _allow_deep_folders()
        try:
            waiting = patience(self._parent, SECONDS_TO_WAIT_FOR_A_TURN)
            run_borg_on(task.repo, waiting, "create", *arguments, borg=self)
        except Exception:
            if self._parent.stopping:
                raise HaypileError(Reason.STOPPED) from None
            raise

    def _rec_walk(self, *, path: str, skip_inodes: object, **details: Any) -> None:
        if outputs := self._outputs:
            self._outputs = None
            outputs.store_through_borg(details["fso"], details["cache"])
            return
        # Borg's own `skip_inodes` would silently drop the other names of a file that is a source.
        if os.fsencode(path) not in self._left_out:
            super()._rec_walk(path=path, skip_inodes=(), **details)

    def print_warning_instance(self, warning: Any) -> None:
        path = os.fsencode(warning.args[0])
        if isinstance(warning, FileChangedWarning):
            self._walk.notes.append(FileNote(NoteKind.CHANGED_WHILE_READ, path))
        else:
            cause = warning.args[1]
            self._walk.fail(path, getattr(cause, "os_error", None) or OSError(0, str(cause)))

    def print_file_status(self, status: str | None, path: str) -> None:
        self.files_read += status in ("A", "M")

    def _show(self, stats: Any, item: Any) -> None:
        if sig_int.action_done():
            raise HaypileError(Reason.STOPPED)  # Its checkpoint is written; skip the file's rest.
        if item is None:
            return
        meter = self._meter
        meter.files, meter.bytes, self.added = stats.nfiles, stats.osize, stats.usize
        if meter.is_due():
            meter.path = b"/" + os.fsencode(item.path)
            meter.work = meter.bytes + meter.files * WORK_TO_READ_A_FILE
            meter.report()
            self._parent.listen()
            if self._parent.stopping:
                if sig_int:  # Borg checkpoints only while it reads, and has read nothing since.
                    raise HaypileError(Reason.STOPPED)
                sig_int._sig_int_triggered = sig_int._action_triggered = True

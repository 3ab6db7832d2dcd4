"""Backs up through Borg's own `create`, for whoever prefers it to our engine."""

import contextlib
import os
import re
import stat
import tempfile
from datetime import UTC
from typing import Any

from borg.archive import Archive, Statistics
from borg.archiver import Archiver
from borg.helpers import FileChangedWarning, sig_int

from app.borg.tasks import BackUp, Stored
from app.catalog.writer import SeriesWriter
from app.engine.backup.estimate import WORK_TO_READ_A_FILE
from app.engine.backup.run import unused_time
from app.engine.borg_commands import run_borg
from app.engine.holders import Holders
from app.engine.index import index_archive, reconcile
from app.engine.link import Link
from app.engine.meter import Meter
from app.engine.session import open_session, patience, when_unlocked
from app.engine.source.roots import mounts_now
from app.engine.source.walk import Walk
from app.errors import HaypileError, Reason
from app.events import Phase, Progress
from app.model.archive import Comment, archive_name
from app.model.run import FileNote, NoteKind, Totals


def back_up_with_borg_create(task: BackUp, link: Link) -> Stored:
    repo = task.repo
    with open_session(repo, patience(link)) as session:
        time = unused_time(task, session.manifest)
    name = archive_name(task.plan_id, time)
    meter = Meter(link, Phase.BACKING_UP)
    left_out: list[bytes] = []
    walk = Walk(task.scope, left_out.append)
    tops = _survey(walk, meter, link)
    borg = _WatchedBorg(walk, meter, link)
    # The comment is fixed before Borg runs, so until it is replaced it admits to nothing.
    unfinished = Comment(task.settings, walk.roots, complete=False).to_text()
    os.environ["BORG_FILES_CACHE_SUFFIX"] = task.plan_id
    with (
        tempfile.NamedTemporaryFile("w") as patterns,
        Holders(repo.folders.lock(repo.id)).recorded(),
    ):
        patterns.writelines(f"! {_exact_pattern(path)}\n" for path in left_out)
        patterns.flush()
        arguments = [
            f"--patterns-from={patterns.name}",
            f"--compression={'zstd,3' if task.settings.compression == 'auto' else task.settings.compression}",
            f"--checkpoint-interval={max(1, round(task.checkpoint_seconds))}",
            f"--files-cache={'rechunk,ctime' if task.options.reread else 'ctime,size,inode'}",
            "--comment=" + unfinished.replace("{", "{{").replace("}", "}}"),
            "--",
            f"{os.fsdecode(repo.folder)}::{name}",
            *map(os.fsdecode, tops or [root.path for root in walk.roots]),
        ]
        with borg.watching():
            when_unlocked(lambda: run_borg("create", *arguments, borg=borg), patience(link))
    link.send(Progress(Phase.FINISHING, 1.0, meter.files, meter.bytes))
    notes = list({(note.kind, note.path): note for note in walk.notes}.values())
    comment = Comment.of_run(task.settings, walk.roots, notes, borg.added)
    with open_session(repo, patience(link), writing=True) as session:
        archive = Archive(session.repository, session.key, session.manifest, name, session.cache)
        archive.set_meta("time", f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%f}")
        archive.set_meta("comment", comment.to_text())
        session.manifest.write()
        session.repository.commit(compact=False)
        session.cache.commit()
        with contextlib.closing(
            SeriesWriter(repo.folders.catalog(repo.id), task.plan_id)
        ) as writer:
            backup = index_archive(writer, session, session.manifest.archives[name], lambda _: None)
            reconcile(writer, repo, session, task.plan_id)
    totals = Totals(backup.files, backup.size, borg.files_read, borg.added)
    return Stored(name, totals, tuple(notes), mounts_now(task.scope, walk.roots, walk.table))


def _survey(walk: Walk, meter: Meter, link: Link) -> list[bytes]:
    """Our own walk finds what to leave out, so both ways of backing up take the same files.

    Returns the paths to give Borg: the sources that it would not reach from another.
    """
    tops, is_stored = [], [False]
    size = files = 0
    for folder in walk:
        link.check()
        del is_stored[folder.depth + 1 :]
        if not folder.status:
            tops += [os.path.join(folder.path, name) for name, _ in folder.files]
        elif not is_stored[-1]:
            tops.append(folder.path)
        is_stored.append(folder.status is not None)
        files += len(folder.files)
        size += sum(status.st_size for _, status in folder.files if stat.S_ISREG(status.st_mode))
    meter.total_bytes, meter.total_work = size, size + files * WORK_TO_READ_A_FILE
    return tops


def _exact_pattern(path: bytes) -> str:
    """Borg's pattern files lose trailing spaces and cannot hold every name, but escapes can."""
    text = os.fsdecode(path[1:])
    if re.fullmatch(r"[ -~]*[!-~]", text):
        return f"pf:{text}"
    return (
        "re:^"
        + "".join(c if c.isascii() and c.isalnum() else f"\\U{ord(c):08x}" for c in text)
        + r"\Z"
    )


class _WatchedBorg(Archiver):  # type: ignore[misc]
    """Takes warnings and progress as objects: Borg's JSON mangles names that are not UTF-8."""

    def __init__(self, walk: Walk, meter: Meter, link: Link):
        super().__init__()
        self._walk, self._meter, self._link = walk, meter, link
        self.files_read = self.added = 0

    def print_warning_instance(self, warning: Any) -> None:
        path = os.fsencode(warning.args[0])
        if isinstance(warning, FileChangedWarning):
            self._walk.notes.append(FileNote(NoteKind.CHANGED_WHILE_READ, path))
        else:
            cause = warning.args[1]
            self._walk.fail(path, getattr(cause, "os_error", None) or OSError(0, str(cause)))

    def print_file_status(self, status: str | None, path: str) -> None:
        self.files_read += status in ("A", "M")

    @contextlib.contextmanager
    def watching(self) -> Any:
        Statistics.show_progress = lambda stats, item=None, **_: self._show(stats, item)
        try:
            yield
        except Exception:
            if self._link.stopping:
                raise HaypileError(Reason.STOPPED) from None
            raise

    def _show(self, stats: Any, item: Any) -> None:
        self.added = max(self.added, stats.usize)
        if sig_int.action_done():
            raise HaypileError(Reason.STOPPED)  # Its checkpoint is written; skip the file's rest.
        if item is not None and self._meter.is_due():
            meter = self._meter
            meter.files, meter.bytes, meter.path = (
                stats.nfiles,
                stats.osize,
                b"/" + os.fsencode(item.path),
            )
            meter.work = meter.bytes + meter.files * WORK_TO_READ_A_FILE
            meter.report()
            self._link.listen()
            if self._link.stopping:
                if sig_int:  # No chunk came by to take the checkpoint with, so nothing is lost.
                    raise HaypileError(Reason.STOPPED)
                sig_int._sig_int_triggered = sig_int._action_triggered = True

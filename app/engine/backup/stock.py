"""Backs up through stock Borg's own `create`, for users who prefer it to our faster path."""

import logging
import os
import stat
from collections.abc import Callable, Sequence
from functools import partial

from app.domain.archive import Comment, archive_name
from app.domain.errors import HaypileError, Reason
from app.domain.events import Phase, Progress
from app.domain.run import FileNote, NoteKind, Totals
from app.engine.backup.comment import comment_for, next_order, unused_time
from app.engine.backup.estimate import WORK_TO_READ_A_FILE
from app.engine.backup.outputs import Outputs
from app.engine.backup.unit_watch import UnitWatch
from app.engine.index import Indexer, open_catalog, reconcile
from app.engine.repository.archive_editor import ArchiveEditor
from app.engine.repository.base import Repository
from app.engine.repository.borg_create import BorgCreate
from app.engine.repository.chunks import UnreadableError
from app.engine.runtime.meter import ProgressMeter
from app.engine.runtime.parent import BACKUP_LOCK_SECONDS, ParentConnection
from app.engine.source.moves import Moves, moved_notes
from app.engine.source.walk import SourceFolder, Walk
from app.jobs.tasks import BackUp, BackupResult

log = logging.getLogger(__name__)


def back_up_with_borg_create(
    task: BackUp, repository: Repository, parent: ParentConnection
) -> BackupResult:
    # For writing, so that Borg finds its cache sound and up to date.
    with repository.open(parent.lock_waiter(BACKUP_LOCK_SECONDS), writing=True):
        time, order = unused_time(task, repository), next_order(task, repository)
    name = archive_name(task.plan_id, time)
    meter = ProgressMeter(parent, Phase.BACKING_UP)
    left_out: set[bytes] = set()
    walk = Walk(task.scope, left_out.add)
    moves, units = Moves(walk), UnitWatch(walk)
    tops = _survey(walk, meter, parent, (moves.remember, units.remember))
    outputs = Outputs(task, parent, meter, walk.notes)
    callbacks = outputs.store, partial(_on_warning, walk), partial(_on_progress, meter, parent)
    borg = BorgCreate(repository, left_out, *callbacks)
    # The real comment is known only afterwards. Until then the archive counts as incomplete.
    provisional = Comment(task.settings, walk.roots, complete=False).to_text()
    paths = tops or sorted(walk.named)
    try:
        borg.create(task, name, provisional, paths, parent.lock_waiter(BACKUP_LOCK_SECONDS))
    except Exception:
        if parent.stopping:
            raise HaypileError(Reason.STOPPED) from None
        raise
    walk.notes += [*moved_notes(moves.find()), *units.changed()]
    walk.confirm_sources()
    parent.send(Progress(Phase.FINISHING, 1.0, meter.files, meter.bytes))
    # Remove duplicates: our walk and Borg's both report a folder that cannot be read.
    walk.notes[:] = {(note.kind, note.path): note for note in walk.notes}.values()
    comment = comment_for(task, walk, order, borg.added)
    with repository.open(parent.lock_waiter(BACKUP_LOCK_SECONDS), writing=True):
        editor = ArchiveEditor(repository, name)
        editor.set_time(time)
        editor.set_comment(comment.to_text())
        editor.save()
        repository.commit()
        files, size = _index(task, repository, name) or (meter.files, meter.bytes)
        stored = repository.size_of_all_archives()
    totals = Totals(
        files, size, borg.files_read, borg.added, stored=stored, free=repository.free_space()
    )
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
        parent.raise_if_stopped()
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


def _index(task: BackUp, repository: Repository, name: str) -> tuple[int, int] | None:
    """Returns the number of files and the size, or None. A catalog error never fails a backup."""
    try:
        with (
            open_catalog(task.repo, task.plan_id) as catalog,
            Indexer(catalog, repository) as indexer,
        ):
            backup = indexer.add(repository.archive(name))
            reconcile(catalog, repository, task.plan_id)
    except (HaypileError, OSError, UnreadableError) as error:
        log.warning("The list of files will be rebuilt: %s", error)
        return None
    return backup.files, backup.size


def _on_warning(walk: Walk, path: bytes, error: OSError | None) -> None:
    if error:
        walk.fail(path, error)
    else:
        walk.notes.append(FileNote(NoteKind.CHANGED_WHILE_READ, path))


def _on_progress(
    meter: ProgressMeter, parent: ParentConnection, files: int, size: int, path: str
) -> bool:
    meter.files, meter.bytes = files, size
    if not meter.is_due():
        return False
    meter.path, meter.work = b"/" + os.fsencode(path), size + files * WORK_TO_READ_A_FILE
    meter.report()
    parent.listen()
    return parent.stopping

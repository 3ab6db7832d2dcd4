"""Deletes backups by name and frees their space, even when the destination is full."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from borg.archive import Archive, Statistics
from borg.repository import Repository

from app.catalog.writer import SeriesWriter
from app.domain.archive import is_checkpoint, series_of
from app.domain.errors import HaypileError, Reason
from app.domain.events import CatalogChanged, Phase, Progress
from app.engine.index import reconcile
from app.engine.repository.commands import archive_argument, run_borg_on
from app.engine.repository.lock_owners import LockOwners
from app.engine.repository.reserve import SpaceReserve
from app.engine.repository.session import Session, open_session, patience
from app.engine.runtime.capacity import lower_priority
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import DeleteBackups, LogLine, RepoSpec
from app.locations import on_disk

SMALL_SEGMENT_BYTES = 5_000_000
ROOMY_ABOVE = 2 << 30


def delete_backups(task: DeleteBackups, parent: ParentConnection) -> int:
    repo, folder = task.repo, os.fsdecode(task.repo.address)
    for name in task.names:
        if series_of(name) != task.plan_id:
            raise HaypileError(Reason.BACKUP_PROTECTED, subject=name)
    if task.scheduled:
        lower_priority()
    parent.send(Progress(Phase.PRUNING))
    if repo.server:
        return _delete_on_server(task, parent)
    before = on_disk.stored_bytes(repo.address)
    with making_room(repo) as is_tight:
        with open_session(repo, patience(parent)) as session:
            names = _doomed(task, session)
        with LockOwners(repo.folders.lock(repo.id)).recorded():
            if names:  # Given no names, Borg would offer to delete the repository.
                first = archive_argument(repo, names[0])
                run_borg_on(repo, patience(parent), "delete", "--", first, *names[1:])
                _tell_of(names, parent)
            with open_session(repo, patience(parent), key=session.key) as session:
                _update_catalog(task, session, parent)
            parent.send(Progress(Phase.COMPACTING))
            parent.check()
            threshold = "--threshold=0" if is_tight else "--threshold=10"
            run_borg_on(repo, patience(parent), "compact", threshold, "--", folder)
    return before - on_disk.stored_bytes(repo.address)


def _delete_on_server(task: DeleteBackups, parent: ParentConnection) -> int:
    """What `borg delete` and `borg compact` do, in one connection.

    A server tells no sizes, so this returns that of the chunks which no backup needs any more.
    """
    is_append_only = task.repo.server and task.repo.server.append_only
    with open_session(task.repo, patience(parent), writing=True) as session:
        repository, manifest, stats = session.repository, session.manifest, Statistics()
        manifest.check_repository_compatibility((manifest.Operation.DELETE,))
        for name in (names := _doomed(task, session)):
            parent.check()
            Archive(repository, session.key, manifest, name, cache=session.cache).delete(stats)
        manifest.write()
        repository.commit(compact=False)
        _tell_of(names, parent)
        session.cache.commit()
        _update_catalog(task, session, parent)
        if is_append_only:
            return 0
        parent.send(Progress(Phase.COMPACTING))
        parent.check()
        # Borg compacts only as part of a commit, which must hold something.
        repository.put(manifest.MANIFEST_ID, repository.get(manifest.MANIFEST_ID))
        repository.commit(compact=True, threshold=0.1)
    return -int(stats.usize)


def _doomed(task: DeleteBackups, session: Session) -> list[str]:
    names = [name for name in task.names if name in session.manifest.archives]
    return names + _stale_checkpoints(session, task.plan_id)


def _tell_of(names: list[str], parent: ParentConnection) -> None:
    """At once, so that the history has them even if freeing their space fails."""
    for name in names:
        parent.send(LogLine(f"Deleted {name}"))


def _update_catalog(task: DeleteBackups, session: Session, parent: ParentConnection) -> None:
    repo = task.repo
    with contextlib.closing(SeriesWriter(repo.local.catalog, task.plan_id)) as writer:
        reconcile(writer, repo, session, task.plan_id)
    parent.send(CatalogChanged(repo.id))


def _stale_checkpoints(session: Session, plan_id: str) -> list[str]:
    """Those that a finished backup came after. A later one still saves the next run work."""
    ours = [name for name in session.manifest.archives if series_of(name) == plan_id]
    newest = max((name for name in ours if not is_checkpoint(name)), default="")
    return [name for name in ours if is_checkpoint(name) and name < newest]


@contextlib.contextmanager
def making_room(repo: RepoSpec) -> Iterator[bool]:
    """Borg wants room for a whole segment before it frees anything, so segments become small."""
    folder = Path(os.fsdecode(repo.address))
    if repo.server or shutil.disk_usage(folder).free > ROOMY_ABOVE:
        yield False
        return
    open_repository = Repository.open

    def open_with_small_segments(repository: Any, *arguments: Any, **options: Any) -> None:
        open_repository(repository, *arguments, **options)
        repository.max_segment_size = repository.io.limit = SMALL_SEGMENT_BYTES
        repository.additional_free_space = 0

    Repository.open = open_with_small_segments
    reserve = SpaceReserve(folder)
    reserve.release()
    try:
        yield True
    finally:
        Repository.open = open_repository
        reserve.keep()

"""Deletes backups by name and frees their space, even when the destination is full."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from borg.archive import Archive, Statistics
from borg.repository import Repository

from app.borg import on_disk
from app.borg.tasks import DeleteBackups, LogLine, Repo
from app.catalog.writer import SeriesWriter
from app.engine.borg_commands import archive_argument, run_borg_on
from app.engine.holders import Holders
from app.engine.index import reconcile
from app.engine.link import Link
from app.engine.priority import lower_priority
from app.engine.reserve import Reserve
from app.engine.session import Session, open_session, patience
from app.errors import HaypileError, Reason
from app.events import CatalogChanged, Phase, Progress
from app.model.archive import is_checkpoint, series_of

SMALL_SEGMENT_BYTES = 5_000_000
ROOMY_ABOVE = 2 << 30


def delete_backups(task: DeleteBackups, link: Link) -> int:
    repo, folder = task.repo, os.fsdecode(task.repo.folder)
    for name in task.names:
        if series_of(name) != task.plan_id:
            raise HaypileError(Reason.BACKUP_PROTECTED, subject=name)
    if task.scheduled:
        lower_priority()
    link.send(Progress(Phase.PRUNING))
    if repo.server:
        return _delete_on_server(task, link)
    before = on_disk.stored_bytes(repo.folder)
    with making_room(repo) as is_tight:
        with open_session(repo, patience(link)) as session:
            names = _doomed(task, session)
        with Holders(repo.folders.lock(repo.id)).recorded():
            if names:  # Given no names, Borg would offer to delete the repository.
                first = archive_argument(repo, names[0])
                run_borg_on(repo, patience(link), "delete", "--", first, *names[1:])
                _tell_of(names, link)
            with open_session(repo, patience(link), key=session.key) as session:
                _update_catalog(task, session, link)
            link.send(Progress(Phase.COMPACTING))
            link.check()
            threshold = "--threshold=0" if is_tight else "--threshold=10"
            run_borg_on(repo, patience(link), "compact", threshold, "--", folder)
    return before - on_disk.stored_bytes(repo.folder)


def _delete_on_server(task: DeleteBackups, link: Link) -> int:
    """What `borg delete` and `borg compact` do, in one connection.

    A server tells no sizes, so this returns that of the chunks which no backup needs any more.
    """
    is_append_only = task.repo.server and task.repo.server.append_only
    with open_session(task.repo, patience(link), writing=True) as session:
        repository, manifest, stats = session.repository, session.manifest, Statistics()
        manifest.check_repository_compatibility((manifest.Operation.DELETE,))
        for name in (names := _doomed(task, session)):
            link.check()
            Archive(repository, session.key, manifest, name, cache=session.cache).delete(stats)
        manifest.write()
        repository.commit(compact=False)
        _tell_of(names, link)
        session.cache.commit()
        _update_catalog(task, session, link)
        if is_append_only:
            return 0
        link.send(Progress(Phase.COMPACTING))
        link.check()
        # Borg compacts only as part of a commit, which must hold something.
        repository.put(manifest.MANIFEST_ID, repository.get(manifest.MANIFEST_ID))
        repository.commit(compact=True, threshold=0.1)
    return -int(stats.usize)


def _doomed(task: DeleteBackups, session: Session) -> list[str]:
    names = [name for name in task.names if name in session.manifest.archives]
    return names + _stale_checkpoints(session, task.plan_id)


def _tell_of(names: list[str], link: Link) -> None:
    """At once, so that the history has them even if freeing their space fails."""
    for name in names:
        link.send(LogLine(f"Deleted {name}"))


def _update_catalog(task: DeleteBackups, session: Session, link: Link) -> None:
    repo = task.repo
    with contextlib.closing(SeriesWriter(repo.local.catalog, task.plan_id)) as writer:
        reconcile(writer, repo, session, task.plan_id)
    link.send(CatalogChanged(repo.id))


def _stale_checkpoints(session: Session, plan_id: str) -> list[str]:
    """Those that a finished backup came after. A later one still saves the next run work."""
    ours = [name for name in session.manifest.archives if series_of(name) == plan_id]
    newest = max((name for name in ours if not is_checkpoint(name)), default="")
    return [name for name in ours if is_checkpoint(name) and name < newest]


@contextlib.contextmanager
def making_room(repo: Repo) -> Iterator[bool]:
    """Borg wants room for a whole segment before it frees anything, so segments become small."""
    folder = Path(os.fsdecode(repo.folder))
    if repo.server or shutil.disk_usage(folder).free > ROOMY_ABOVE:
        yield False
        return
    open_repository = Repository.open

    def open_with_small_segments(repository: Any, *arguments: Any, **options: Any) -> None:
        open_repository(repository, *arguments, **options)
        repository.max_segment_size = repository.io.limit = SMALL_SEGMENT_BYTES
        repository.additional_free_space = 0

    Repository.open = open_with_small_segments
    reserve = Reserve(folder)
    reserve.release()
    try:
        yield True
    finally:
        Repository.open = open_repository
        reserve.keep()

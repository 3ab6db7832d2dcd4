"""A new backup's metadata: its time, its order number and its comment."""

import contextlib
from datetime import UTC, datetime, timedelta

from app.catalog.reader import read
from app.domain.archive import Comment, archive_name
from app.domain.backup import microseconds
from app.domain.coverage import Omissions
from app.domain.errors import HaypileError
from app.engine.repository.base import Repository
from app.engine.source.walk import Walk
from app.jobs.tasks import BackUp


def next_order(task: BackUp, repository: Repository) -> int:
    """A number above every earlier backup's. Borg raises the manifest's time with every commit.

    Only a repair that rebuilds the manifest sets that time back, so the catalog is asked too.
    """
    known = [microseconds(repository.manifest.last_timestamp.replace(tzinfo=UTC))]
    with contextlib.suppress(HaypileError), read(task.repo.local.catalog, task.plan_id) as catalog:
        known += [backup.made[0] for backup in catalog.timeline.backups[-1:]]
    return max(known) + 1


def unused_time(task: BackUp, repository: Repository) -> datetime:
    """A clock that was set back can give the same microsecond twice."""
    moment, taken = task.time, set(repository.archive_names())
    while archive_name(task.plan_id, moment) in taken:
        moment += timedelta(microseconds=1)
    return moment


def comment_for(task: BackUp, walk: Walk, order: int, added: int) -> Comment:
    folders = task.scope.folders
    return Comment.of_run(
        task.settings,
        walk.roots,
        walk.notes,
        added=added,
        pinned=task.pinned,
        origin=task.origin,
        order=order,
        mounts=walk.mounts.to_expect(),
        warning=task.warning,
        left_out=Omissions.of(walk.left_out, bytes(folders.cache_home), bytes(folders.data_home)),
    )

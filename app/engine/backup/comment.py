"""What a new backup says of itself in its archive's comment."""

import contextlib
from datetime import UTC

from app.catalog.reader import read
from app.domain.archive import Comment
from app.domain.backup import microseconds
from app.domain.errors import HaypileError
from app.engine.repository.session import Session
from app.engine.source.walk import Walk
from app.jobs.tasks import BackUp


def next_order(task: BackUp, session: Session) -> int:
    """Borg keeps the manifest's time rising with every commit, whatever any clock says.

    Only a repair that builds a new manifest sets it back, and then the catalog knows better.
    """
    known = [microseconds(session.manifest.last_timestamp.replace(tzinfo=UTC))]
    with contextlib.suppress(HaypileError), read(task.repo.local.catalog, task.plan_id) as catalog:
        known += [backup.made[0] for backup in catalog.timeline.backups[-1:]]
    return max(known) + 1


def comment_for(task: BackUp, walk: Walk, order: int, added: int) -> Comment:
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
    )

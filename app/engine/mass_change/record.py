"""Lets a new computer know of a warning, even if this one never makes another backup."""

import contextlib
import json

from borg.archive import Archive

from app.catalog.writer import SeriesWriter
from app.domain import codec
from app.domain.archive import Comment
from app.domain.events import CatalogChanged
from app.engine.index import reconcile
from app.engine.repository.session import open_session, patience
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import RecordWarning


def record_warning(task: RecordWarning, parent: ParentConnection) -> None:
    with open_session(task.repo, patience(parent), writing=True) as session:
        archive = Archive(
            session.repository, session.key, session.manifest, task.name, session.cache
        )
        comment, old_id = Comment.from_text(archive.comment), archive.fpr
        if not comment or comment.warning == task.warning:
            return
        news = {"warning": codec.encode(task.warning), "pinned": task.pinned}
        archive.set_meta("comment", json.dumps(json.loads(archive.comment) | news))
        session.manifest.write()
        session.repository.commit(compact=False)
        session.cache.commit()
        with contextlib.closing(SeriesWriter(task.repo.local.catalog, task.plan_id)) as writer:
            writer.change_id(old_id, archive.fpr)
            reconcile(writer, task.repo, session, task.plan_id)
    parent.send(CatalogChanged(task.repo.id))

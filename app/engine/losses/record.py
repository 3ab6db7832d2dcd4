"""Lets a new computer know of a warning, even if this one never makes another backup."""

import contextlib
import json

from borg.archive import Archive

from app.borg.tasks import RecordWarning
from app.catalog.writer import SeriesWriter
from app.engine.index import reconcile
from app.engine.link import Link
from app.engine.session import open_session, patience
from app.events import CatalogChanged
from app.model import codec
from app.model.archive import Comment


def record_warning(task: RecordWarning, link: Link) -> None:
    with open_session(task.repo, patience(link), writing=True) as session:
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
    link.send(CatalogChanged(task.repo.id))

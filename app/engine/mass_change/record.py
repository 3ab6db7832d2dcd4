"""Stores a warning in the latest archive's comment, where a new computer will find it."""

import json

from app.domain import codec
from app.domain.archive import Comment
from app.domain.events import CatalogChanged
from app.engine.index import open_catalog, reconcile
from app.engine.repository.archive_editor import ArchiveEditor
from app.engine.repository.kinds import repository_for
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import RecordMassChange


def record_mass_change(task: RecordMassChange, parent: ParentConnection) -> None:
    with repository_for(task.repo).open(parent.lock_waiter(), writing=True) as repository:
        editor, old = ArchiveEditor(repository, task.name), repository.archive(task.name)
        text = repository.record(old).comment
        comment = Comment.from_text(text)
        if not comment or comment.warning == task.warning:
            return
        news = {"warning": codec.encode(task.warning), "pinned": task.pinned}
        editor.set_comment(json.dumps(json.loads(text) | news))
        new_id = editor.save()
        repository.commit()
        with open_catalog(task.repo, task.plan_id) as catalog:
            catalog.change_id(old.id.hex(), new_id.hex())
            reconcile(catalog, repository, task.plan_id)
    parent.send(CatalogChanged(task.repo.id))

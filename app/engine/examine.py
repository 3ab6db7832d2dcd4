"""Proves a password, and finds out whose archives a repository holds."""

from borg.archive import Archive

from app.borg.tasks import Contents, Examine
from app.engine.index import archives_of
from app.engine.link import Link
from app.engine.session import open_session, patience
from app.model.archive import FOREIGN_SERIES, Comment, series_of
from app.model.plan import Settings


def examine(task: Examine, link: Link) -> Contents:
    plans: dict[str, Settings | None] = {}
    with open_session(task.repo, patience(link)) as session:
        for series in sorted({series_of(name) for name in session.manifest.archives}):
            archives = archives_of(session, series)
            if archives and series != FOREIGN_SERIES:
                newest = Archive(
                    session.repository, session.key, session.manifest, archives[0].name
                )
                comment = Comment.from_text(newest.comment)
                plans[series] = comment.settings if comment else None
        foreign = len(archives_of(session, FOREIGN_SERIES))
        return Contents(session.key.logically_encrypted, plans, foreign)

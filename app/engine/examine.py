"""Proves a password, and finds out whose archives a repository holds."""

import contextlib
from typing import Any

from app.domain.archive import FOREIGN_SERIES, Comment, series_of
from app.engine.index import DAMAGE, archives_of, last_made_first, load_archive
from app.engine.repository.session import Session, open_session, patience
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import ExamineRepository, RepositorySummary


def examine(task: ExamineRepository, parent: ParentConnection) -> RepositorySummary:
    with open_session(task.repo, patience(parent)) as session:
        ours = {series_of(name) for name in session.manifest.archives} - {FOREIGN_SERIES}
        plans = {
            series: _newest_comment(session, last_made_first(session, archives))
            for series in sorted(ours)
            if (archives := archives_of(session, series))
        }
        foreign = len(archives_of(session, FOREIGN_SERIES))
        return RepositorySummary(session.key.logically_encrypted, plans, foreign)


def _newest_comment(session: Session, archives: list[Any]) -> Comment | None:
    """One damaged archive must not keep a new computer from the others."""
    for info in archives:
        with contextlib.suppress(*DAMAGE):
            if comment := Comment.from_text(load_archive(session, info.name).comment):
                return comment
    return None

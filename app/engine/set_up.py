"""Finding, creating and examining a repository, and making one fit for backups again."""

import contextlib

from app.domain.archive import FOREIGN_SERIES, Comment, series_of
from app.domain.location import Inspection
from app.engine.index import archives_of, last_made_first
from app.engine.repository.archives import ARCHIVE_DAMAGE, ArchiveInfo, parse_record
from app.engine.repository.base import Repository
from app.engine.repository.kinds import repository_for
from app.engine.repository.read_ahead import ReadAhead
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import (
    AcceptOlderCopy,
    BreakForeignLock,
    ExamineRepository,
    FindRepository,
    InitialiseRepository,
    RepositorySummary,
    ReserveRepository,
)


def find(task: FindRepository, parent: ParentConnection) -> Inspection:
    return repository_for(task.repo).find()


def reserve(task: ReserveRepository, parent: ParentConnection) -> Inspection:
    return repository_for(task.repo).reserve()


def initialise(task: InitialiseRepository, parent: ParentConnection) -> Inspection:
    return repository_for(task.repo).initialise(parent.lock_waiter(), task.segment_size)


def examine(task: ExamineRepository, parent: ParentConnection) -> RepositorySummary:
    """Tests the password, and finds out whose archives the repository holds."""
    with repository_for(task.repo).open(parent.lock_waiter()) as repository:
        ours = set(map(series_of, repository.archive_names())) - {FOREIGN_SERIES}
        plans = {
            series: _newest_comment(repository, archives)
            for series in sorted(ours)
            if (archives := archives_of(repository, series))
        }
        foreign = len(archives_of(repository, FOREIGN_SERIES))
        is_protected, is_older = repository.key.logically_encrypted, repository.is_older_copy()
        return RepositorySummary(is_protected, plans, foreign, is_older)


def accept_older_copy(task: AcceptOlderCopy, parent: ParentConnection) -> None:
    repository = repository_for(task.repo)
    with repository.making_room():
        repository.accept_older_copy(parent.lock_waiter())


def break_foreign_lock(task: BreakForeignLock, parent: ParentConnection) -> None:
    repository_for(task.repo).break_foreign_lock()


def _newest_comment(repository: Repository, archives: list[ArchiveInfo]) -> Comment | None:
    """The newest readable comment. One damaged archive must not prevent recovering the plan."""
    records = ReadAhead(repository, keeps=True)
    for info in last_made_first(records, archives):
        with contextlib.suppress(*ARCHIVE_DAMAGE):
            if comment := Comment.from_text(parse_record(records.read(info.id)).comment):
                return comment
    return None

"""How much space a backup lacks, once it has found its destination full."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from app.catalog.reader import read
from app.domain.backup import ChangeKind
from app.domain.errors import HaypileError, Reason
from app.domain.storage import ROOM_FOR_A_COMMIT
from app.engine.repository.base import Repository
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import BackUp, CompareWithDisk

_WITH_LISTS = 1.02


@contextlib.contextmanager
def saying_how_much(
    task: BackUp, repository: Repository, parent: ParentConnection
) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        problem = error.problem if isinstance(error, HaypileError) else repository.explain(error)
        if not problem or problem.reason is not Reason.DESTINATION_FULL:
            raise
        # A refused commit knows exactly. A failed write knows nothing of the files still to come.
        if not (needed := problem.needed):
            with contextlib.suppress(HaypileError, OSError):
                size = int(_size_of_changes(task, parent) * _WITH_LISTS) + ROOM_FOR_A_COMMIT
                needed = size - (repository.free_space() or 0)
        raise HaypileError.of(replace(problem, needed=max(needed, ROOM_FOR_A_COMMIT))) from None


def _size_of_changes(task: BackUp, parent: ParentConnection) -> int:
    """Before compression and deduplication, so it errs on the safe side."""
    from app.engine.source.compare import compare_with_disk

    catalog = task.repo.local.catalog
    with read(catalog, task.plan_id) as reader:
        last = next((backup.id for backup in reversed(reader.timeline.backups)), None)
    sizes = compare_with_disk(
        CompareWithDisk(task.scope, catalog, task.plan_id, last, 0), parent
    ).listed.sizes
    return sizes[ChangeKind.ADDED] + sizes[ChangeKind.CHANGED]

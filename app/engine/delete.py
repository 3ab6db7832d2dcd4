"""Deletes backups by name and frees their space, even when the destination is full."""

from app.domain.archive import is_checkpoint, series_of
from app.domain.errors import HaypileError, Reason
from app.domain.events import CatalogChanged, Phase, Progress
from app.domain.location import Server
from app.engine.index import open_catalog, reconcile
from app.engine.repository.kinds import repository_for
from app.engine.runtime.capacity import lower_priority
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import DeleteBackups, LogLine


def delete_backups(task: DeleteBackups, parent: ParentConnection) -> int:
    """Returns the bytes freed."""
    for name in task.names:
        if series_of(name) != task.plan_id:
            raise HaypileError(Reason.BACKUP_PROTECTED, subject=name)
    if task.scheduled:
        lower_priority()
    parent.send(Progress(Phase.PRUNING))
    repository = repository_for(task.repo)
    before = repository.stored_size()
    with repository.making_room() as is_short, repository.open(parent.lock_waiter(), writing=True):
        present = repository.archive_names()
        names = sorted(set(task.names).intersection(present))
        names += _checkpoints(present, task)
        # A server wants 500 MB free for any commit, once ten segments could be compacted.
        in_steps = (
            task.is_short
            and isinstance(task.repo.location, Server)
            and not repository.is_append_only
        )
        if in_steps:
            repository.compact(completely=True)
        unneeded = 0
        for batch in [[name] for name in names] if in_steps or not names else [names]:
            unneeded += repository.delete_archives(batch, parent.raise_if_stopped, in_steps)
            for name in batch:  # Now, so that the history has them even if compacting fails.
                parent.send(LogLine(f"Deleted {name}"))
        with open_catalog(task.repo, task.plan_id) as catalog:
            reconcile(catalog, repository, task.plan_id)
        parent.send(CatalogChanged(task.repo.id))
        if repository.is_append_only:
            return 0
        parent.send(Progress(Phase.COMPACTING))
        parent.raise_if_stopped()
        if not in_steps:
            repository.compact(completely=is_short or task.is_short)
    after = repository.stored_size()
    return unneeded if before is None or after is None else before - after


def _checkpoints(names: list[str], task: DeleteBackups) -> list[str]:
    """Those older than the last backup. A later one still saves the next run work."""
    ours = [name for name in names if series_of(name) == task.plan_id]
    newest = max((name for name in ours if not is_checkpoint(name)), default="")
    return [n for n in ours if is_checkpoint(n) and (task.drops_checkpoints or n < newest)]

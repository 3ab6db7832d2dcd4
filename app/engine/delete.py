"""Deletes backups by name and frees their space, even when the destination is full."""

from app.domain.location import Server
from app.engine.pruning import Pruner
from app.engine.repository.kinds import repository_for
from app.engine.runtime.capacity import lower_priority
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import DeleteBackups


def delete_backups(task: DeleteBackups, parent: ParentConnection) -> int:
    """Returns the bytes freed."""
    if task.scheduled:
        lower_priority()
    repository = repository_for(task.repo)
    pruner = Pruner(task, repository, parent)
    with repository.making_room() as is_short, repository.open(parent.lock_waiter(), writing=True):
        names, can_compact = pruner.names(), not repository.is_append_only
        # A server wants 500 MB free for any commit, once ten segments could be compacted.
        if task.is_short and isinstance(task.repo.location, Server) and can_compact:
            repository.compact(completely=True)
            for batch in [[name] for name in names] or [names]:
                pruner.remove(batch, compacts=True)
        else:
            pruner.remove(names)
            pruner.compact(completely=is_short or task.is_short)
        pruner.update_catalog()  # It notes which index it matches.
        return pruner.freed()

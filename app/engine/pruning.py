"""The steps of deleting backups, in a session of its own or in that of a backup."""

from app.domain.archive import is_checkpoint, series_of
from app.domain.errors import HaypileError, Reason
from app.domain.events import CatalogChanged, Phase, Progress
from app.engine.index import open_catalog, reconcile
from app.engine.repository.base import Repository
from app.engine.repository.removal import Removal
from app.engine.runtime.meter import ProgressMeter
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import DeleteBackups, LogLine


class Pruner:
    def __init__(self, task: DeleteBackups, repository: Repository, parent: ParentConnection):
        for name in task.names:
            if series_of(name) != task.plan_id:
                raise HaypileError(Reason.BACKUP_PROTECTED, subject=name)
        parent.send(Progress(Phase.PRUNING))
        self._task, self._repository, self._parent = task, repository, parent
        self._size_before, self._unneeded = repository.stored_size(), 0

    def names(self) -> list[str]:
        """With the checkpoints before the last backup. A later one saves the next run work."""
        task = self._task
        ours = [
            name for name in self._repository.archive_names() if series_of(name) == task.plan_id
        ]
        newest = max((name for name in ours if not is_checkpoint(name)), default="")
        checkpoints = (
            n for n in ours if is_checkpoint(n) and (task.drops_checkpoints or n < newest)
        )
        return sorted(set(task.names).intersection(ours).union(checkpoints))

    def remove(self, names: list[str], compacts: bool = False) -> None:
        """In one commit."""
        self._parent.raise_if_stopped()
        tick = ProgressMeter(self._parent, Phase.PRUNING).tick
        self._unneeded += Removal(self._repository, names, tick).apply()
        self._repository.commit(compacts)
        for name in names:  # Now, so that the history has them even if compacting fails.
            self._parent.send(LogLine(f"Deleted {name}"))
        self.update_catalog()
        self._parent.send(CatalogChanged(self._task.repo.id))

    def compact(self, completely: bool) -> None:
        if self._task.compacts and not self._repository.is_append_only:
            self._parent.send(Progress(Phase.COMPACTING))
            self._parent.raise_if_stopped()
            self._repository.compact(completely)

    def update_catalog(self) -> None:
        with open_catalog(self._task.repo, self._task.plan_id) as catalog:
            reconcile(catalog, self._repository, self._task.plan_id)

    def freed(self) -> int:
        if self._repository.is_append_only:
            return 0
        before, after = self._size_before, self._repository.stored_size()
        return self._unneeded if before is None or after is None else before - after

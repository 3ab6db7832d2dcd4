"""One erasure at one destination: all of the plan's archives change in a single commit."""

from app.domain.erase import Occurrences
from app.domain.errors import HaypileError, Reason
from app.domain.events import Phase, Progress
from app.engine.erase.archives import ArchiveReader
from app.engine.erase.rewrite import Rewrite
from app.engine.erase.search import Search
from app.engine.repository.kinds import repository_for
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import Erase
from app.locations.parity_folder import ParityFolder


def erase(task: Erase, parent: ParentConnection) -> Occurrences:
    repository = repository_for(task.repo)
    if task.preview:
        with repository.open(parent.lock_waiter()):
            return Search(task, repository, parent).run()
    with repository.making_room(), repository.open(parent.lock_waiter(), writing=True):
        search = Search(task, repository, parent)
        occurrences = search.run()
        reader = ArchiveReader(repository, parent, Phase.ERASING, len(search.holding))
        reader.expect(search.own)
        has_changed = bool(search.holding)
        for name in search.own:
            rewrite = Rewrite(repository, name, reader.record(name), occurrences.stored_paths)
            if name in search.holding:
                rewrite.of_items(search.streams, reader.next_pass(), task.compression != "none")
            else:
                has_changed |= rewrite.of_comment()
        parent.raise_if_stopped()
        parent.send(Progress(Phase.COMPACTING))
        if has_changed:
            repository.commit()
        # Also when nothing was found: backups that were pruned earlier left their data behind.
        if lacking := repository.compact(completely=True):
            raise HaypileError(Reason.DESTINATION_FULL, task.repo.address, needed=lacking)
        if task.repo.location.supports_parity:
            ParityFolder(task.repo.address).forget_gone()
    return occurrences

"""One erasure at one destination: all of the plan's archives change in a single commit."""

from borg.compress import CompressionSpec
from borg.helpers import Manifest

from app.domain.erase import Occurrences
from app.domain.events import Phase, Progress
from app.engine.delete import making_room
from app.engine.erase.archives import ItemReader
from app.engine.erase.rewrite import Rewrite
from app.engine.erase.search import Search
from app.engine.repository.session import Session, open_session, patience
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import Erase
from app.locations.parity_folder import ParityFolder


def erase(task: Erase, parent: ParentConnection) -> Occurrences:
    if task.preview:
        with open_session(task.repo, patience(parent)) as session:
            return Search(task, session, parent).run()
    with (
        making_room(task.repo),
        open_session(task.repo, patience(parent), writing=True) as session,
    ):
        search = Search(task, session, parent)
        occurrences = search.run()
        compression = "none" if task.compression == "none" else "zstd,3"
        session.key.compressor = CompressionSpec(compression).compressor
        reading = ItemReader(parent, Phase.ERASING, len(search.holding))
        for name in search.own:
            rewrite = Rewrite(session, name, occurrences.stored_paths)
            rewrite.run(reading if name in search.holding else None)
        parent.check()
        parent.send(Progress(Phase.COMPACTING))
        _commit_and_compact(session)
        if not task.repo.server:
            ParityFolder(task.repo.address).forget_gone()
    return occurrences


def _commit_and_compact(session: Session) -> None:
    """Also when nothing was found: backups that were pruned earlier leave their data behind."""
    repository = session.repository
    if session.cache.txn_active:
        session.manifest.write()
        repository.commit(compact=False)
        session.cache.commit()
    # Borg compacts only within a transaction, and this is how its own command begins one.
    repository.put(Manifest.MANIFEST_ID, repository.get(Manifest.MANIFEST_ID))
    repository.commit(compact=True, threshold=0)

"""One erasure at one destination: all of the plan's archives change in a single commit."""

from borg.compress import CompressionSpec
from borg.helpers import Manifest

from app.borg.erase_tasks import Erase
from app.borg.parity_folder import ParityFolder
from app.engine.delete import making_room
from app.engine.erase.archives import Reading
from app.engine.erase.rewrite import Rewrite
from app.engine.erase.search import Search
from app.engine.link import Link
from app.engine.session import Session, open_session, patience
from app.events import Phase, Progress
from app.model.erase import Traces


def erase(task: Erase, link: Link) -> Traces:
    if task.preview:
        with open_session(task.repo, patience(link)) as session:
            return Search(task, session, link).run()
    with (
        making_room(task.repo),
        open_session(task.repo, patience(link), writing=True) as session,
    ):
        search = Search(task, session, link)
        traces = search.run()
        compression = "none" if task.compression == "none" else "zstd,3"
        session.key.compressor = CompressionSpec(compression).compressor
        reading = Reading(link, Phase.ERASING, len(search.holding))
        for name in search.own:
            rewrite = Rewrite(session, name, traces.stored_paths)
            rewrite.run(reading if name in search.holding else None)
        link.check()
        link.send(Progress(Phase.COMPACTING))
        _commit_and_compact(session)
        if not task.repo.server:
            ParityFolder(task.repo.folder).forget_gone()
    return traces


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

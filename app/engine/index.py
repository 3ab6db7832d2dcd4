"""Updates the catalog to match the repository, whichever program wrote to it."""

import contextlib
import json
import logging
import time
from collections.abc import Callable
from dataclasses import replace

from app.catalog import database
from app.catalog.sorter import ItemSorter
from app.catalog.spool import Batch, Spool
from app.catalog.writer import SeriesWriter
from app.domain.archive import FOREIGN_SERIES, Comment, is_checkpoint, series_of
from app.domain.backup import Backup, microseconds
from app.domain.errors import HaypileError, Reason
from app.domain.events import CatalogChanged, Phase, Progress
from app.engine.repository.archives import ARCHIVE_DAMAGE, ArchiveInfo, parse_record
from app.engine.repository.base import Repository
from app.engine.repository.item_streams import ItemStreams, UnfinishedItemError
from app.engine.repository.kinds import repository_for
from app.engine.repository.read_ahead import ReadAhead
from app.engine.runtime.meter import SECONDS_BETWEEN_REPORTS
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import IndexArchives, RepoSpec

log = logging.getLogger(__name__)


def archives_of(repository: Repository, series: str) -> list[ArchiveInfo]:
    """Newest first, without checkpoints."""
    archives = reversed(repository.archives())
    return [a for a in archives if series_of(a.name) == series and not is_checkpoint(a.name)]


def last_made_first(records: ReadAhead, archives: list[ArchiveInfo]) -> list[ArchiveInfo]:
    """Sorts by the order number in the comments, since dates may come from a wrong clock."""
    orders = {info.id: microseconds(info.ts) for info in archives}
    if len(archives) > 1 and series_of(archives[0].name) != FOREIGN_SERIES:
        records.expect(orders)
        for archive_id in orders:
            with contextlib.suppress(*ARCHIVE_DAMAGE):
                comment = parse_record(records.read(archive_id)).comment
                orders[archive_id] = int(json.loads(comment)["order"]) or orders[archive_id]
    return sorted(archives, key=lambda info: orders[info.id], reverse=True)


def open_catalog(repo: RepoSpec, series: str) -> contextlib.AbstractContextManager[SeriesWriter]:
    return contextlib.closing(SeriesWriter(repo.local.catalog, series))


def reconcile(writer: SeriesWriter, repository: Repository, series: str) -> list[ArchiveInfo]:
    """Drop the backups that are gone, and return the archives that are not indexed yet."""
    archives = archives_of(repository, series)
    known = writer.backup_ids()
    writer.remove(known - {archive.id.hex() for archive in archives})
    missing = [archive for archive in archives if archive.id.hex() not in known]
    # An older copy never counts as current, so that each look at it says what it is.
    if not (missing or repository.is_older_copy()):
        writer.mark_current(repository.current_version())
    return missing


def index(task: IndexArchives, parent: ParentConnection) -> None:
    parent.send(Progress(Phase.INDEXING))
    with repository_for(task.repo).open(parent.lock_waiter()) as repository:
        try:
            _index_all(repository, task.series, parent)
        except HaypileError as error:
            if error.reason is not Reason.CATALOG_DAMAGED:
                raise
            _index_all(repository, task.series, parent)  # The damaged catalog was deleted.
        repository.require_newest()


def _index_all(repository: Repository, series: tuple[str, ...], parent: ParentConnection) -> None:
    """An archive that cannot be read holds up no other, and is reported at the end."""
    errors = [_index_missing(repository, each, parent) for each in series]
    if error := next(filter(None, errors), None):
        raise error


def _index_missing(
    repository: Repository, series: str, parent: ParentConnection
) -> HaypileError | None:
    """Returns the error of an archive that cannot be read."""
    repo, next_report = repository.spec, 0.0
    with open_catalog(repo, series) as writer, contextlib.ExitStack() as stack:
        if not (missing := reconcile(writer, repository, series)):
            return None
        indexer = stack.enter_context(Indexer(writer, repository))
        missing = _grouped_by_name(last_made_first(indexer.records, missing))
        indexer.records.expect(info.id for info in missing)
        total = len(archives_of(repository, series))
        unreadable = None
        for done, info in enumerate(missing, start=total - len(missing)):

            def report(share: float, done: int = done) -> None:
                nonlocal next_report
                if not share or time.monotonic() > next_report:
                    next_report = time.monotonic() + SECONDS_BETWEEN_REPORTS
                    parent.send(Progress(Phase.INDEXING, (done + share) / total))
                    parent.raise_if_stopped()

            try:
                indexer.add(info, report)
            except ARCHIVE_DAMAGE as error:
                repository.require_present()
                log.warning("Archive %r cannot be read: %s", info.name, error)
                writer.abandon()
                unreadable = HaypileError(
                    Reason.REPOSITORY_DAMAGED, repo.address, detail=f"{info.name}: {error}"
                )
            parent.send(CatalogChanged(repo.id))
        if not unreadable:
            reconcile(writer, repository, series)
        return unreadable


def _grouped_by_name(newest_first: list[ArchiveInfo]) -> list[ArchiveInfo]:
    """Keeps archives with similar names together, since similar neighbours share catalog rows."""
    families: dict[str, list[ArchiveInfo]] = {}
    for info in newest_first:
        family = "".join(char for char in info.name if char not in "0123456789abcdef")
        families.setdefault(family, []).append(info)
    return [info for family in families.values() for info in family]


class Indexer(contextlib.ExitStack):
    """Adds archives to the catalog. Each costs only what sets it apart from the one before."""

    def __init__(self, writer: SeriesWriter, repository: Repository):
        super().__init__()
        self._writer, self._path = writer, repository.spec.local.catalog.path
        self.records = ReadAhead(repository, keeps=True)
        with database.typed_errors(self._path):
            self._spool = self.enter_context(contextlib.closing(Spool(self._path.parent)))
        self._streams = ItemStreams(repository, self._spool.add)
        self._sorter = ItemSorter(self._spool, writer)

    def add(self, info: ArchiveInfo, report: Callable[[float], None] = lambda _: None) -> Backup:
        record, sorter = parse_record(self.records.read(info.id)), self._sorter
        with database.typed_errors(self._path):
            batches = self._spooled(record.item_chunks, report)
            self._writer.begin()
            sorter.write(info.id.hex(), batches)
            identity = (info.id.hex(), info.name, info.ts, sorter.files, sorter.size)
            if comment := Comment.from_text(record.comment):
                backup = comment.describe(*identity)
            else:
                # Without our comment, one of our own archives is not known to be complete.
                is_foreign = series_of(info.name) == FOREIGN_SERIES
                backup = Backup(*identity, added=None, roots=sorter.roots(), complete=is_foreign)
            backup = replace(backup, refused=sorter.refused())
        self._writer.publish(backup)
        return backup

    def _spooled(self, chunk_ids: list[bytes], report: Callable[[float], None]) -> list[Batch]:
        """Only this archive's items stay in the spool, so that it does not grow with each."""
        batches: list[Batch] = []
        with contextlib.suppress(UnfinishedItemError):  # All other items can still be restored.
            for batch in self._streams.summaries(chunk_ids, report):
                batches.append(batch)
        kept = set(batches)
        self._streams.forget(lambda batch: batch not in kept)
        self._spool.keep_only(kept)
        return batches

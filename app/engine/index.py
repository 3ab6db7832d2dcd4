"""Updates the catalog to match the repository, whichever program wrote to it."""

import contextlib
import json
import logging
import time
from collections.abc import Callable
from dataclasses import replace

from app.catalog import database
from app.catalog.sorter import ItemSorter
from app.catalog.writer import SeriesWriter
from app.domain.archive import FOREIGN_SERIES, Comment, is_checkpoint, series_of
from app.domain.backup import Backup, microseconds
from app.domain.errors import HaypileError, Reason
from app.domain.events import CatalogChanged, Phase, Progress
from app.engine.repository.archives import ARCHIVE_DAMAGE, ArchiveInfo, parse_record
from app.engine.repository.base import Repository
from app.engine.repository.kinds import repository_for
from app.engine.runtime.meter import SECONDS_BETWEEN_REPORTS
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import IndexArchives, RepoSpec

log = logging.getLogger(__name__)


def archives_of(repository: Repository, series: str) -> list[ArchiveInfo]:
    """Newest first, without checkpoints."""
    archives = reversed(repository.archives())
    return [a for a in archives if series_of(a.name) == series and not is_checkpoint(a.name)]


def last_made_first(repository: Repository, archives: list[ArchiveInfo]) -> list[ArchiveInfo]:
    """Sorts by the order number in the comments, since dates may come from a wrong clock."""
    orders = {info.id: microseconds(info.ts) for info in archives}
    if len(archives) > 1 and series_of(archives[0].name) != FOREIGN_SERIES:
        ids = list(orders)
        for archive_id, stored in zip(ids, repository.fetch_many(ids), strict=True):
            with contextlib.suppress(*ARCHIVE_DAMAGE):
                comment = parse_record(repository.decoder.decode(archive_id, stored)).comment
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
            _index_missing(repository, task.series, parent)
        except HaypileError as error:
            if error.reason is not Reason.CATALOG_DAMAGED:
                raise
            _index_missing(repository, task.series, parent)  # The damaged catalog was deleted.
        repository.require_newest()


def _index_missing(repository: Repository, series: str, parent: ParentConnection) -> None:
    """An archive that cannot be read holds up no other, and is reported at the end."""
    repo, next_report = repository.spec, 0.0
    with open_catalog(repo, series) as writer:
        missing = _grouped_by_name(
            last_made_first(repository, reconcile(writer, repository, series))
        )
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
                index_archive(writer, repository, info, report)
            except ARCHIVE_DAMAGE as error:
                repository.require_present()
                log.warning("Archive %r cannot be read: %s", info.name, error)
                writer.abandon()
                unreadable = HaypileError(
                    Reason.REPOSITORY_DAMAGED, repo.address, detail=f"{info.name}: {error}"
                )
            parent.send(CatalogChanged(repo.id))
        if unreadable:
            raise unreadable
        reconcile(writer, repository, series)


def _grouped_by_name(newest_first: list[ArchiveInfo]) -> list[ArchiveInfo]:
    """Keeps archives with similar names together, since similar neighbours share catalog rows."""
    families: dict[str, list[ArchiveInfo]] = {}
    for info in newest_first:
        family = "".join(char for char in info.name if char not in "0123456789abcdef")
        families.setdefault(family, []).append(info)
    return [info for family in families.values() for info in family]


def index_archive(
    writer: SeriesWriter, repository: Repository, info: ArchiveInfo, report: Callable[[float], None]
) -> Backup:
    record = repository.record(info)
    path = repository.spec.local.catalog.path
    with database.typed_errors(path), contextlib.closing(ItemSorter(path.parent)) as sorter:
        for item in repository.items(record, report):
            sorter.add(item)
        writer.begin()
        size = sorter.write_folders(writer.put_folder)
        identity = (info.id.hex(), info.name, info.ts, sorter.files, size)
        if comment := Comment.from_text(record.comment):
            backup = comment.describe(*identity)
        else:
            # Without our comment, one of our own archives is not known to be complete.
            is_foreign = series_of(info.name) == FOREIGN_SERIES
            backup = Backup(*identity, added=None, roots=sorter.roots(), complete=is_foreign)
        backup = replace(backup, refused=sorter.refused())
    writer.publish(backup)
    return backup

"""Brings the catalog into line with the repository, whoever wrote to it."""

import contextlib
import json
import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import msgpack
from borg.archive import Archive
from borg.crypto.low_level import CryptoError, IntegrityError
from borg.helpers import Error, ignore_invalid_archive_tam

from app.catalog.sorter import ItemSorter
from app.catalog.writer import SeriesWriter
from app.domain.archive import FOREIGN_SERIES, Comment, is_checkpoint, series_of
from app.domain.backup import Backup, microseconds
from app.domain.errors import HaypileError, Reason
from app.domain.events import CatalogChanged, Phase, Progress
from app.engine.repair.reading import stored_chunk
from app.engine.repository.session import Session, open_session, patience
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import IndexArchives, RepoSpec
from app.locations import on_disk

log = logging.getLogger(__name__)

DAMAGE = (Error, IntegrityError, ValueError, TypeError, KeyError, msgpack.UnpackException)


def archives_of(session: Session, series: str) -> list[Any]:
    """Newest first, without checkpoints."""
    archives = session.manifest.archives.list(sort_by=["ts"], reverse=True)
    return [a for a in archives if series_of(a.name) == series and not is_checkpoint(a.name)]


def last_made_first(session: Session, archives: list[Any]) -> list[Any]:
    """By the order in their comments. Their dates may come from a wrong clock."""
    orders = {info.id: microseconds(info.ts) for info in archives}
    if len(archives) > 1 and series_of(archives[0].name) != FOREIGN_SERIES:
        for archive_id, stored in zip(orders, _fetch_all(session, list(orders)), strict=False):
            with contextlib.suppress(*DAMAGE, CryptoError, IndexError):
                record = msgpack.unpackb(session.key.decrypt(archive_id, stored), raw=True)
                orders[archive_id] = (
                    int(json.loads(record[b"comment"])["order"]) or orders[archive_id]
                )
    return sorted(archives, key=lambda info: orders[info.id], reverse=True)


def _fetch_all(session: Session, chunk_ids: list[bytes]) -> Iterator[bytes]:
    """A server is asked for all at once. One that is lost gives nothing."""
    try:
        return iter(list(session.repository.get_many(chunk_ids)))
    except (*DAMAGE, OSError):
        return (stored_chunk(session.repository, chunk_id) or b"" for chunk_id in chunk_ids)


def load_archive(session: Session, name: str) -> Any:
    """Borg 1.2.4 leaves a stale signature on an archive that it renames.

    That is no worse than none, which Borg reads too: the signed manifest names the archive's id.
    """
    with ignore_invalid_archive_tam():
        return Archive(session.repository, session.key, session.manifest, name)


def reconcile(writer: SeriesWriter, repo: RepoSpec, session: Session, series: str) -> list[Any]:
    """Drop the backups that are gone, and return the archives that are not indexed yet."""
    archives = archives_of(session, series)
    known = writer.backup_ids()
    writer.remove(known - {archive.id.hex() for archive in archives})
    missing = [archive for archive in archives if archive.id.hex() not in known]
    if not missing:
        # A server does not show whether it has changed, so its stamp is when we last looked.
        writer.mark_current(str(time.time()) if repo.server else on_disk.state_stamp(repo.address))
    return missing


def index(task: IndexArchives, parent: ParentConnection) -> None:
    parent.send(Progress(Phase.INDEXING))
    with open_session(task.repo, patience(parent)) as session:
        try:
            index_missing(task.repo, session, task.series, parent)
        except HaypileError as error:
            if error.reason is not Reason.CATALOG_DAMAGED:
                raise
            index_missing(task.repo, session, task.series, parent)  # It has been dropped.


def index_missing(repo: RepoSpec, session: Session, series: str, parent: ParentConnection) -> None:
    """An archive that cannot be read holds up no other, and is reported at the end."""
    with contextlib.closing(SeriesWriter(repo.local.catalog, series)) as writer:
        missing = _in_order(last_made_first(session, reconcile(writer, repo, session, series)))
        total = len(archives_of(session, series))
        unreadable = None
        for done, info in enumerate(missing, start=total - len(missing)):

            def report(share: float, done: int = done) -> None:
                parent.send(Progress(Phase.INDEXING, (done + share) / total))
                parent.check()

            try:
                index_archive(writer, session, info, report)
            except DAMAGE as error:
                log.warning("Archive %r cannot be read: %s", info.name, error)
                writer.abandon()
                unreadable = HaypileError(
                    Reason.REPOSITORY_DAMAGED, repo.address, detail=f"{info.name}: {error}"
                )
            parent.send(CatalogChanged(repo.id))
        if unreadable:
            raise unreadable
        reconcile(writer, repo, session, series)


def _in_order(newest_first: list[Any]) -> list[Any]:
    """Archives with the same kind of name stay together: neighbours share catalog rows."""
    families: dict[str, list[Any]] = {}
    for info in newest_first:
        family = "".join(char for char in info.name if char not in "0123456789abcdef")
        families.setdefault(family, []).append(info)
    return [info for family in families.values() for info in family]


def index_archive(
    writer: SeriesWriter, session: Session, info: Any, report: Callable[[float], None]
) -> Backup:
    archive = load_archive(session, info.name)
    chunk_ids = archive.metadata.items
    unpacker = msgpack.Unpacker(raw=True, use_list=False, strict_map_key=False, max_buffer_size=0)
    with contextlib.closing(ItemSorter()) as sorter:
        for done, data in enumerate(archive.pipeline.fetch_many(chunk_ids)):
            if done % 20 == 0:
                report(done / len(chunk_ids))
            unpacker.feed(data)
            for item in unpacker:
                sorter.add(item)
        writer.begin()
        size = sorter.pour_into(writer.put_folder)
        identity = (info.id.hex(), info.name, info.ts, sorter.files, size)
        if comment := Comment.from_text(archive.comment):
            backup = comment.describe(*identity)
        else:
            # Without our comment, one of our own archives is not known to be complete.
            is_foreign = series_of(info.name) == FOREIGN_SERIES
            backup = Backup(*identity, added=None, roots=sorter.roots(), complete=is_foreign)
        backup = replace(backup, refused=sorter.refused())
    writer.publish(backup)
    return backup

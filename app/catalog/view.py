"""One plan's backups at one destination, as the front ends browse them."""

import contextlib
import os
import posixpath
import stat
from collections.abc import Callable, Iterator
from datetime import datetime

from app.catalog import changes, photos, search
from app.catalog.database import DatabaseFile
from app.catalog.pages import Pages
from app.catalog.reader import CatalogReader, read
from app.domain.backup import Backup, Entry, Listing, ListingOptions, Usage
from app.domain.errors import HaypileError, Reason
from app.domain.new_home import in_new_home
from app.domain.paths import is_within, outermost, rebased, split
from app.domain.search import NO_FILTER, SearchFilter


class BackupsView:
    """Every call is one short transaction, and works while the destination is away."""

    def __init__(self, unlock: Callable[[], DatabaseFile], series_key: str):
        """`unlock` may wait for the keyring, so it is called only once something is read."""
        self._unlock = unlock
        self._key = series_key

    def reading(self) -> contextlib.AbstractContextManager[CatalogReader]:
        return read(self._unlock(), self._key)

    def backups(self) -> list[Backup]:
        """Oldest first."""
        with self.reading() as reader:
            return reader.timeline.backups

    def at(self, when: str | datetime | None) -> Backup:
        """The backup of that name, or the last one made by that time, or with None the latest."""
        backups = self.backups()
        if not backups:
            raise HaypileError(Reason.NO_BACKUPS)
        if isinstance(when, str):
            backups = [backup for backup in backups if backup.name == when]
        elif when:
            backups = [backup for backup in backups if backup.time <= when]
        if not backups:
            raise HaypileError(Reason.BACKUP_UNKNOWN, subject=str(when))
        return backups[-1]

    def top(self, backup: Backup) -> bytes:
        """The deepest folder that holds everything in the backup."""
        folder = posixpath.commonpath([root.path for root in backup.roots] or [b"/"])
        while not ((entry := self.entry(backup, folder)) and stat.S_ISDIR(entry.mode)):
            folder = split(folder)[0]
        return folder

    def sources(self, backup: Backup, with_earlier: bool = False) -> list[Entry]:
        """The outermost sources. `with_earlier` adds those that only earlier backups hold."""
        with self.reading() as reader:
            now = reader.timeline.rank(backup.id)
            own = outermost(root.path for root in backup.roots)
            earlier = outermost(
                root.path
                for each in (reader.timeline.backups[:now] if with_earlier else ())
                for root in each.roots
                if not any(is_within(root.path, top) or is_within(top, root.path) for top in own)
            )
            found = filter(None, (reader.last_entry(path, now) for path in own + earlier))
            return [entry for entry in found if with_earlier or entry.backup.id == backup.id]

    def stored_path(self, backup: Backup, path: bytes) -> bytes:
        """Translates today's path to the stored one. They differ if the source is a symbolic link,
        or if the backup comes from another home folder.
        """
        tops = [top for root in backup.roots for top in (root.source, root.path)]
        then = in_new_home(path, [os.path.expanduser(b"~")], backup.home)
        overlaps_then = any(is_within(then, top) or is_within(top, then) for top in tops)
        if overlaps_then and not any(is_within(path, top) for top in tops):
            path = then
        holding = [root for root in backup.roots if is_within(path, root.source)]
        root = max(holding, key=lambda root: len(root.source), default=None)
        return rebased(path, root.source, root.path) if root else path

    def entry(self, backup: Backup, path: bytes) -> Entry | None:
        with self.reading() as reader:
            return reader.entry(backup.id, path)

    def listing(
        self, backup: Backup, folder: bytes, options: ListingOptions | None = None
    ) -> Listing:
        with self.reading() as reader:
            return reader.listing(backup.id, folder, options or ListingOptions())

    def entries(self, backup: Backup, folder: bytes, options: ListingOptions) -> Iterator[Entry]:
        """Streams a listing. The transaction stays open until the iterator ends."""
        with self.reading() as reader:
            yield from reader.entries(backup.id, folder, options)

    def pages(self, backup: Backup, folder: bytes, options: ListingOptions) -> Pages:
        return Pages(self.reading, backup.id, folder, options)

    def versions(self, path: bytes) -> list[Entry]:
        with self.reading() as reader:
            return reader.versions(path)

    def search(
        self, text: str, limit: int | None = 500, only: SearchFilter = NO_FILTER
    ) -> list[Entry]:
        with self.reading() as reader:
            return search.search(reader, text, only, limit)

    def photos(self) -> list[Entry]:
        with self.reading() as reader:
            return photos.photos(reader)

    def usage(
        self, backup: Backup, folder: bytes, added_only: bool = False, limit: int = 200
    ) -> list[Usage]:
        measure = changes.added_usage if added_only else changes.usage
        with self.reading() as reader:
            return measure(reader, backup, folder, limit)

"""Finds the paths in a plan's archives, and whatever else holds the same contents."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field

from app.catalog import items
from app.domain.archive import Comment, is_checkpoint, series_of
from app.domain.erase import (
    Occurrences,
    RelatedFile,
    Relation,
    as_stored,
    in_every_home,
    is_named_in,
)
from app.domain.errors import HaypileError, Reason
from app.domain.events import Phase
from app.engine.erase.archives import ItemReader, PathsToErase, master_of, path_of
from app.engine.repository.archives import ARCHIVE_DAMAGE
from app.engine.repository.base import Repository
from app.engine.repository.primitives import new_id_table
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import Erase

MAX_RELATED_FILES = 1000


@dataclass
class _Matches:
    """The items of one archive that are to be erased."""

    items: int = 0
    files: int = 0
    size: int = 0
    masters: set[bytes] = field(default_factory=set)
    """Masters that stay, and hold the contents of a hard link that is erased."""


class Search:
    def __init__(self, task: Erase, repository: Repository, parent: ParentConnection):
        self._task, self._repository = task, repository
        names = [info.name for info in repository.archives()]
        self.own = [name for name in names if series_of(name) == task.plan_id]
        self._others = [name for name in names if series_of(name) != task.plan_id]
        self._reader = ItemReader(repository, parent, Phase.SEARCHING, len(self.own) + len(names))
        self._chunks = new_id_table()
        self.holding: dict[str, _Matches] = {}

    def run(self) -> Occurrences:
        try:
            texts = (
                self._repository.record(self._repository.archive(name)).comment for name in self.own
            )
            comments = list(filter(None, map(Comment.from_text, texts)))
            roots = {root for comment in comments for root in comment.roots}
            home = os.fsencode(self._task.repo.folders.home)
            homes = {old for each in comments for old in (each.origin.home, each.origin.real_home)}
            stored = as_stored(
                in_every_home(self._task.paths, {home, os.path.realpath(home), *homes}), roots
            )
            erased = PathsToErase(stored)
            for name in self.own:
                if (matches := self._find(name, erased)).items:
                    self.holding[name] = matches
            related = self._related_files(erased) if self.holding else {}
        except ARCHIVE_DAMAGE as error:
            folder = self._task.repo.address
            raise HaypileError(Reason.REPOSITORY_DAMAGED, folder, detail=str(error)) from None
        others, unread = self._other_archives(erased)
        checkpoints = sum(map(is_checkpoint, self.holding))
        return Occurrences(
            tuple(stored),
            backups=len(self.holding) - checkpoints,
            checkpoints=checkpoints,
            files=max((each.files for each in self.holding.values()), default=0),
            size=max((each.size for each in self.holding.values()), default=0),
            related=tuple(
                RelatedFile(b"/" + path, related[path])
                for path in sorted(related)[:MAX_RELATED_FILES]
            ),
            related_count=len(related),
            other_archives=others,
            unread_archives=unread,
            append_only=self._repository.is_append_only,
            in_settings=any(is_named_in(each.settings.selection, stored) for each in comments),
        )

    def _find(self, name: str, erased: PathsToErase) -> _Matches:
        matches = _Matches()
        for item in self._reader.items(name):
            if not erased.has(path_of(item)):
                continue
            matches.items += 1
            if b"part" not in item and not stat.S_ISDIR(item[b"mode"]):
                matches.files += 1
                matches.size += items.size_of(item)
            if (master := master_of(item)) and not erased.has(master):
                matches.masters.add(master)
            for chunk in item.get(b"chunks", ()):
                self._chunks[chunk[0]] = 0, 0
        return matches

    def _related_files(self, erased: PathsToErase) -> dict[bytes, Relation]:
        """A file that is related in several ways, in different backups, gets the closest one."""
        closest = list(Relation).index
        related: dict[bytes, Relation] = {}
        for name in self.own:
            masters = self.holding.get(name, _Matches()).masters
            for path, relation in self._related_in(name, erased, masters):
                if not erased.has(path):
                    related[path] = min(relation, related.get(path, relation), key=closest)
        return related

    def _other_archives(self, erased: PathsToErase) -> tuple[tuple[str, ...], tuple[str, ...]]:
        matches, unread = [], []
        for name in self._others:
            try:
                if sum(1 for _ in self._related_in(name, erased, set())):
                    matches.append(name)
            except ARCHIVE_DAMAGE:
                unread.append(name)
        return tuple(matches), tuple(unread)

    def _related_in(
        self, name: str, erased: PathsToErase, masters: set[bytes]
    ) -> Iterator[tuple[bytes, Relation]]:
        """The items that have one of the paths, or share contents with one."""
        known = self._chunks
        related = dict.fromkeys(masters, Relation.HARD_LINK)
        for item in self._reader.items(name):
            path, relation = path_of(item), None
            if path in masters or erased.has(path):
                relation = Relation.HARD_LINK
            elif master := master_of(item):
                relation = related.get(master)
            elif shared := sum(chunk[0] in known for chunk in item.get(b"chunks", ())):
                relation = Relation.COPY if shared == len(item[b"chunks"]) else Relation.PART
            if relation:
                if item.get(b"hardlink_master"):
                    related[path] = relation
                yield path, relation

"""Finds the paths in a plan's archives, and whatever else holds the same contents."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import NamedTuple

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
from app.engine.erase.archives import ArchiveReader, PathsToErase, master_of, path_of
from app.engine.repository.archives import ARCHIVE_DAMAGE
from app.engine.repository.base import Repository
from app.engine.repository.item_streams import ItemStreams
from app.engine.repository.primitives import new_id_table
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import Erase

MAX_RELATED_FILES = 1000


@dataclass
class Matches:
    """The items of an archive, or of a stretch of one, that are to be erased."""

    items: int = 0
    files: int = 0
    size: int = 0
    masters: set[bytes] = field(default_factory=set)
    """Masters that stay, and hold the contents of a hard link that is erased."""
    has_orphans: bool = False
    """Whether a hard link stays whose master is erased."""


class _Candidate(NamedTuple):
    """An item that may be related to what is erased."""

    path: bytes
    master: bytes | None
    is_master: bool
    relation: Relation | None
    """Whatever its archive's hard links are."""


class Search:
    streams: ItemStreams[Matches | None]
    """Set by `run`. It knows which stretches of the plan's archives must be rewritten."""

    def __init__(self, task: Erase, repository: Repository, parent: ParentConnection):
        self._task, self._repository = task, repository
        names = [info.name for info in repository.archives()]
        self.own = [name for name in names if series_of(name) == task.plan_id]
        self._others = [name for name in names if series_of(name) != task.plan_id]
        passes = len(self.own) + len(names)
        self._reader = ArchiveReader(repository, parent, Phase.SEARCHING, passes)
        self._reader.expect([*self.own, *self._others])
        self._chunks = new_id_table()
        self.holding: dict[str, Matches] = {}

    def run(self) -> Occurrences:
        try:
            texts = (self._reader.record(name).comment for name in self.own)
            comments = list(filter(None, map(Comment.from_text, texts)))
            roots = {root for comment in comments for root in comment.roots}
            home = os.fsencode(self._task.repo.folders.home)
            homes = {old for each in comments for old in (each.origin.home, each.origin.real_home)}
            stored = as_stored(
                in_every_home(self._task.paths, {home, os.path.realpath(home), *homes}), roots
            )
            erased = PathsToErase(stored)
            self.streams = ItemStreams(self._repository, partial(self._matches_among, erased))
            for name in self.own:
                if (matches := self._find(name)).items:
                    self.holding[name] = matches
            masters = {path for each in self.holding.values() for path in each.masters}
            candidates = ItemStreams(self._repository, partial(self._candidates, erased, masters))
            related = self._related_files(erased, candidates) if self.holding else {}
        except ARCHIVE_DAMAGE as error:
            folder = self._task.repo.address
            raise HaypileError(Reason.REPOSITORY_DAMAGED, folder, detail=str(error)) from None
        others, unread = self._other_archives(candidates)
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

    def _find(self, name: str) -> Matches:
        total = Matches()
        for matches in filter(None, self._reader.summaries(name, self.streams)):
            total.items += matches.items
            total.files += matches.files
            total.size += matches.size
            total.masters |= matches.masters
        return total

    def _matches_among(self, erased: PathsToErase, found: list[items.Item]) -> Matches | None:
        matches = Matches()
        for item in found:
            master = master_of(item)
            if not erased.has(path_of(item)):
                matches.has_orphans |= bool(master and erased.has(master))
                continue
            matches.items += 1
            if b"part" not in item and not stat.S_ISDIR(item[b"mode"]):
                matches.files += 1
                matches.size += items.size_of(item)
            if master and not erased.has(master):
                matches.masters.add(master)
            for chunk in item.get(b"chunks", ()):
                self._chunks[chunk[0]] = 0, 0
        return matches if matches.items or matches.has_orphans else None

    def _candidates(
        self, erased: PathsToErase, masters: set[bytes], found: list[items.Item]
    ) -> list[_Candidate]:
        known, candidates, has_erased = self._chunks, [], False
        for item in found:
            path, master, relation = path_of(item), master_of(item), None
            is_master = bool(item.get(b"hardlink_master"))
            if erased.has(path):
                if has_erased and not is_master:  # There may be millions, and one tells enough.
                    continue
                has_erased, relation = True, Relation.HARD_LINK
            elif not master and (shared := sum(it[0] in known for it in item.get(b"chunks", ()))):
                relation = Relation.COPY if shared == len(item[b"chunks"]) else Relation.PART
            if relation or master or path in masters:
                candidates.append(_Candidate(path, master, is_master, relation))
        return candidates

    def _related_files(
        self, erased: PathsToErase, candidates: ItemStreams[list[_Candidate]]
    ) -> dict[bytes, Relation]:
        """A file that is related in several ways, in different backups, gets the closest one."""
        closest = list(Relation).index
        related: dict[bytes, Relation] = {}
        for name in self.own:
            masters = self.holding.get(name, Matches()).masters
            for path, relation in self._related_in(name, candidates, masters):
                if not erased.has(path):
                    related[path] = min(relation, related.get(path, relation), key=closest)
        return related

    def _other_archives(
        self, candidates: ItemStreams[list[_Candidate]]
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        matches, unread = [], []
        for name in self._others:
            try:
                if sum(1 for _ in self._related_in(name, candidates, set())):
                    matches.append(name)
            except ARCHIVE_DAMAGE:
                unread.append(name)
        return tuple(matches), tuple(unread)

    def _related_in(
        self, name: str, candidates: ItemStreams[list[_Candidate]], masters: set[bytes]
    ) -> Iterator[tuple[bytes, Relation]]:
        """The items that have one of the paths, or share contents with one."""
        related = dict.fromkeys(masters, Relation.HARD_LINK)
        for path, master, is_master, relation in chain.from_iterable(
            self._reader.summaries(name, candidates)
        ):
            if path in masters:
                relation = Relation.HARD_LINK
            elif master and not relation:
                relation = related.get(master)
            if relation:
                if is_master:
                    related[path] = relation
                yield path, relation

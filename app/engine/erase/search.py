"""Finds the paths in a plan's archives, and whatever else holds the same contents."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from borg.hashindex import ChunkIndex

from app.borg.erase_tasks import Erase
from app.catalog import items
from app.engine.erase.archives import Doomed, Reading, master_of, path_of
from app.engine.index import DAMAGE, load_archive
from app.engine.link import Link
from app.engine.session import Session
from app.errors import HaypileError, Reason
from app.events import Phase
from app.model.archive import Comment, is_checkpoint, series_of
from app.model.erase import Kinship, Traces, Twin
from app.rules.erasing import as_stored, in_every_home, is_named_in

MAX_TWINS = 1000


@dataclass
class _Holding:
    """What one archive has of the paths."""

    items: int = 0
    files: int = 0
    size: int = 0
    masters: set[bytes] = field(default_factory=set)
    """Names that stay, and hold the contents of a hard link that goes."""


class Search:
    def __init__(self, task: Erase, session: Session, link: Link):
        self._task, self._session = task, session
        names = [info.name for info in session.manifest.archives.list(sort_by=["ts"])]
        self.own = [name for name in names if series_of(name) == task.plan_id]
        self._others = [name for name in names if series_of(name) != task.plan_id]
        self._reading = Reading(link, Phase.SEARCHING, len(self.own) + len(names))
        self._chunks = ChunkIndex()
        self.holding: dict[str, _Holding] = {}

    def run(self) -> Traces:
        try:
            texts = (self._load(name).comment for name in self.own)
            comments = list(filter(None, map(Comment.from_text, texts)))
            roots = {root for comment in comments for root in comment.roots}
            home = os.fsencode(self._task.repo.folders.home)
            homes = {old for each in comments for old in (each.origin.home, each.origin.real_home)}
            stored = as_stored(
                in_every_home(self._task.paths, {home, os.path.realpath(home), *homes}), roots
            )
            doomed = Doomed(stored)
            for name in self.own:
                if (holding := self._find(name, doomed)).items:
                    self.holding[name] = holding
            twins = self._twins(doomed) if self.holding else {}
        except DAMAGE as error:
            folder = self._task.repo.folder
            raise HaypileError(Reason.REPOSITORY_DAMAGED, folder, detail=str(error)) from None
        others, unread = self._other_archives(doomed)
        checkpoints = sum(map(is_checkpoint, self.holding))
        server = self._task.repo.server
        return Traces(
            tuple(stored),
            backups=len(self.holding) - checkpoints,
            checkpoints=checkpoints,
            files=max((each.files for each in self.holding.values()), default=0),
            size=max((each.size for each in self.holding.values()), default=0),
            twins=tuple(Twin(b"/" + path, twins[path]) for path in sorted(twins)[:MAX_TWINS]),
            twin_count=len(twins),
            other_archives=others,
            unread_archives=unread,
            append_only=server.append_only if server else self._session.repository.append_only,
            in_settings=any(is_named_in(each.settings.selection, stored) for each in comments),
        )

    def _load(self, name: str) -> Any:
        return load_archive(self._session, name)

    def _find(self, name: str, doomed: Doomed) -> _Holding:
        holding = _Holding()
        for item in self._reading.items(self._load(name)):
            if not doomed.has(path_of(item)):
                continue
            holding.items += 1
            if b"part" not in item and not stat.S_ISDIR(item[b"mode"]):
                holding.files += 1
                holding.size += items.size_of(item)
            if (master := master_of(item)) and not doomed.has(master):
                holding.masters.add(master)
            for chunk_id, size, stored_size in item.get(b"chunks", ()):
                self._chunks[chunk_id] = (1, size, stored_size)
        return holding

    def _twins(self, doomed: Doomed) -> dict[bytes, Kinship]:
        """A name that is several things, in different backups, counts as the closest."""
        closest = list(Kinship).index
        twins: dict[bytes, Kinship] = {}
        for name in self.own:
            masters = self.holding.get(name, _Holding()).masters
            for path, kinship in self._kin(name, doomed, masters):
                if not doomed.has(path):
                    twins[path] = min(kinship, twins.get(path, kinship), key=closest)
        return twins

    def _other_archives(self, doomed: Doomed) -> tuple[tuple[str, ...], tuple[str, ...]]:
        holding, unread = [], []
        for name in self._others:
            try:
                if sum(1 for _ in self._kin(name, doomed, set())):
                    holding.append(name)
            except DAMAGE:
                unread.append(name)
        return tuple(holding), tuple(unread)

    def _kin(
        self, name: str, doomed: Doomed, masters: set[bytes]
    ) -> Iterator[tuple[bytes, Kinship]]:
        """The items that have one of the paths, or share contents with one."""
        known = self._chunks
        related = dict.fromkeys(masters, Kinship.HARD_LINK)
        for item in self._reading.items(self._load(name)):
            path, kinship = path_of(item), None
            if path in masters or doomed.has(path):
                kinship = Kinship.HARD_LINK
            elif master := master_of(item):
                kinship = related.get(master)
            elif shared := sum(chunk[0] in known for chunk in item.get(b"chunks", ())):
                kinship = Kinship.COPY if shared == len(item[b"chunks"]) else Kinship.PART
            if kinship:
                if item.get(b"hardlink_master"):
                    related[path] = kinship
                yield path, kinship

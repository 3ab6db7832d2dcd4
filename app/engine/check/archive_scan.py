"""Checks each archive's record and list, and traces bad chunks to files and backups."""

import logging
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import msgpack
from borg.helpers import IntegrityError

from app.domain.archive import is_checkpoint
from app.domain.checks import CheckPosition
from app.domain.damage import MAX_LISTED_FILES, Damage, Harm, HarmedBackup, HarmedFiles
from app.engine.check.budget import CheckBudget
from app.engine.check.decoding import UnreadableError
from app.engine.check.item_streams import ItemStreams
from app.engine.check.store import Store

log = logging.getLogger(__name__)


class ArchiveScan:
    def __init__(self, store: Store, pace: CheckBudget):
        self._store, self._pace = store, pace
        self._streams = ItemStreams(store, pace.tick)
        self._archives = store.manifest.archives.list(sort_by=["ts"])
        self._visited: set[int] = set()
        self._backups: dict[int, HarmedBackup] = {}
        self._holders: dict[tuple[bytes, Harm], int] = defaultdict(int)
        """A bit for each archive in which the file is harmed."""
        self._is_cut_off = False

    def read_on(self, start: CheckPosition) -> CheckPosition | None:
        """How far it came. None is the end."""
        ahead = [n for n, info in enumerate(self._archives) if _position(info) >= start]
        left, reached = len(ahead), start
        for number in self._pace.in_time(ahead):
            self._visit(number)
            left -= 1
            reached = replace(_position(self._archives[number]), minor=1)
            if not self._backups:  # Or else a stop would leave what was found behind.
                self._pace.reach(reached)
        return reached if left else None

    def trace(self, names: Collection[str] | None) -> None:
        """Those archives, or all, whatever the time. So too all, once any chunk is bad."""
        for number, info in enumerate(self._archives):
            if names is None or info.name in names:
                self._visit(number)
        if self._store.bad:
            for number in range(len(self._archives)):
                self._visit(number)

    def add_to(self, damage: Damage) -> Damage:
        groups: dict[tuple[Harm, int], list[bytes]] = defaultdict(list)
        for (path, harm), holders in self._holders.items():
            groups[harm, holders].append(path)
        backups = sorted(self._backups.items())
        files = (
            HarmedFiles(
                harm,
                tuple(each.name for n, each in backups if holders >> n & 1),
                tuple(sorted(paths)),
            )
            for (harm, holders), paths in groups.items()
        )
        knows_all = len(self._visited) == len(self._archives) and not damage.needs_repair
        knows_all &= not any(backup.unreadable for _, backup in backups)
        # The manifest is the one chunk that no archive names.
        orphans = len(self._store.present) - 1 - len(self._streams.needed) if knows_all else 0
        return replace(
            damage,
            orphans=orphans,
            backups=tuple(backup for _, backup in backups),
            files=tuple(files),
            is_cut_off=self._is_cut_off,
        )

    def _visit(self, number: int) -> None:
        if number in self._visited:
            return
        self._visited.add(number)
        info = self._archives[number]
        is_backup = not is_checkpoint(info.name)
        files, unreadable, unsigned = 0, False, False
        try:
            lists, unsigned = self._record(info)
            self._streams.need([info.id, *lists])
            for hit in self._streams.hits(lists):
                files += 1
                if is_backup:
                    self._list(hit.path, hit.harm, number)
        except UnreadableError as error:
            log.warning("Archive %r cannot be read: %s", info.name, error)
            unreadable = True
        if is_backup and (files or unreadable or unsigned):
            self._backups[number] = HarmedBackup(info.name, info.ts, files, unreadable, unsigned)
        self._pace.is_held |= bool(self._backups or self._store.bad)
        self._pace.show(len(self._visited) / len(self._archives))

    def _record(self, info: Any) -> tuple[list[bytes], bool]:
        """The chunks of its list, and whether it lacks a valid signature."""
        data = bytes(self._store.read(info.id))
        try:
            try:
                return self._store.key.unpack_and_verify_archive(data)[0][b"items"], False
            except IntegrityError as error:
                log.warning("Archive %r: %s", info.name, error)
                return msgpack.unpackb(data, raw=True, strict_map_key=False)[b"items"], True
        except (ValueError, TypeError, KeyError, msgpack.UnpackException) as error:
            raise UnreadableError(f"malformed record: {error!r}") from None

    def _list(self, path: bytes, harm: Harm, number: int) -> None:
        if len(self._holders) < MAX_LISTED_FILES or (path, harm) in self._holders:
            self._holders[path, harm] |= 1 << number
        else:
            self._is_cut_off = True


def _position(info: Any) -> CheckPosition:
    return CheckPosition(True, round(info.ts.timestamp() * 10**6))

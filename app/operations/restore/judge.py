"""Decides for each path whether it is there, deleted, moved or excluded."""

import stat
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property

from app.catalog.moves import KnownMoves
from app.catalog.reader import CatalogReader
from app.domain.backup import Backup, Entry, Presence
from app.operations.restore.exclusions import Exclusions
from app.operations.restore.since_backup import SinceBackup, since_backup
from app.operations.restore.source_disks import OnDisk, SourceDisks


class Judge:
    """Within one transaction, and as of the backup with the rank `now`."""

    def __init__(
        self,
        reader: CatalogReader,
        now: int,
        exclusions: Exclusions,
        disks: SourceDisks | None,
        known_moves: KnownMoves,
    ):
        self.reader = reader
        self.timeline, self.now = reader.timeline, now
        self.at, self.newest = self.timeline.backups[now], self.timeline.backups[-1]
        self.exclusions, self.disks, self.known_moves = exclusions, disks, known_moves
        self._left_out = exclusions.today
        self.last_entry = cache(lambda path: reader.last_entry(path, self.timeline.last_rank))

    def of(self, entries: list[Entry]) -> list[Entry]:
        lasts = [
            self.reader.last_entry(one.path, self.now) or one
            if one.presence is Presence.PRESENT and one.backup.id != self.at.id
            else one
            for one in entries
        ]
        return [
            judged
            if last is one
            else replace(
                one, presence=judged.presence, deleted=judged.deleted, moved_to=judged.moved_to
            )
            for one, last, judged in zip(entries, lasts, self.of_last(lasts), strict=True)
        ]

    @cached_property
    def since(self) -> SinceBackup:
        assert self.disks
        return since_backup(self.reader, self.newest, self.disks)

    def of_last(self, lasts: list[Entry]) -> list[Entry]:
        """Each entry must name the last backup that holds its path."""
        absent = [one for one in lasts if one.presence is not Presence.PRESENT]
        judged = self._excluded_at_once(absent)
        judged |= self._moved([one for one in absent if one.path not in judged])
        rest = [one for one in lasts if one.path not in judged and self._is_final(one)]
        states = self.states(one.path for one in rest)
        judged |= {one.path: self._as_of_today(one, states.get(one.path)) for one in rest}
        return [judged.get(one.path, one) for one in lasts]

    def _is_final(self, entry: Entry) -> bool:
        """Whether no later backup has anything to add, so that the disk has the last word."""
        if self.at is self.newest:
            return True
        is_absent = entry.presence is not Presence.PRESENT
        return is_absent and self._left_with(entry.path, entry)

    def _left_with(self, path: bytes, entry: Entry) -> bool:
        last = self.last_entry(path)
        return last is not None and last.backup.id == entry.backup.id

    def _excluded_at_once(self, absent: list[Entry]) -> dict[bytes, Entry]:
        """What left the backups by being excluded, unless all that was excluded is gone too."""
        tops = [(one, top) for one in absent if (top := self._excluded_top(one))]
        states = self.states({top for _, top in tops})
        return {
            one.path: _marked(one, Presence.EXCLUDED)
            for one, top in tops
            if states.get(top) is not OnDisk.GONE
        }

    def _excluded_top(self, entry: Entry) -> bytes | None:
        is_folder, without = stat.S_ISDIR(entry.mode), self._first_without(entry)
        if without and (then := self.exclusions.of(without)):
            return then.top(entry.path, is_folder)
        # By today's rules, what left before its excluded folder did was deleted.
        top = self._left_out.top(entry.path, is_folder)
        return top if top and self._left_with(top, entry) else None

    def _moved(self, absent: list[Entry]) -> dict[bytes, Entry]:
        steps = [
            (one, (one.backup.id, new.id)) for one in absent if (new := self._first_without(one))
        ]
        moves = self.known_moves.between(self.reader, {step for _, step in steps})
        return {
            one.path: _marked(one, Presence.MOVED, target)
            for one, step in steps
            if (target := moves[step].target_of(one.path))
        }

    def _first_without(self, entry: Entry) -> Backup | None:
        timeline = self.timeline
        return timeline.first_without(entry.path, timeline.rank(entry.backup.id), self.now)

    def states(self, paths: Iterable[bytes]) -> dict[bytes, OnDisk]:
        return self.disks.states(paths) if self.disks else {}

    def _as_of_today(self, entry: Entry, state: OnDisk | None) -> Entry:
        is_folder = stat.S_ISDIR(entry.mode)
        if state is OnDisk.GONE:
            is_news = entry.presence is not Presence.DELETED and self.at is self.newest
            return self._gone_since(entry) if is_news else entry
        if entry.presence is Presence.PRESENT:
            is_excluded = state is OnDisk.LEFT_OUT or self._left_out.top(entry.path, is_folder)
            return _marked(entry, Presence.EXCLUDED) if is_excluded else entry
        if state and self.is_excluded(entry.path, is_folder, state):
            is_skipped = entry.presence is Presence.UNREAD and state is OnDisk.UNTOUCHED
            if not is_skipped or self._left_out.top(entry.path, is_folder):
                return _marked(entry, Presence.EXCLUDED)
        is_back = state and entry.presence is Presence.DELETED
        return _marked(entry, Presence.BACK) if is_back else entry

    def is_excluded(self, path: bytes, is_folder: bool, state: OnDisk | None) -> bool:
        """Of a path that a backup lacks. Borg's rules and other disks show only by that effect."""
        return (
            state is OnDisk.LEFT_OUT
            or (state is OnDisk.UNTOUCHED and self.exclusions.go_by_more_than_paths)
            or self._left_out.top(path, is_folder) is not None
        )

    def _gone_since(self, entry: Entry) -> Entry:
        if target := self.since.target_of(entry.path):
            return _marked(entry, Presence.MOVED, target)
        is_unsure = self.disks and self.disks.is_late(entry.path)
        return entry if is_unsure else _marked(entry, Presence.DELETED)


def _marked(entry: Entry, presence: Presence, moved_to: bytes | None = None) -> Entry:
    return Entry(
        entry.path, entry.mode, entry.size, entry.mtime_ns, entry.backup, presence, None, moved_to
    )

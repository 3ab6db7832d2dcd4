"""What became of backed-up files: deleted, moved or excluded, between backups or since the last.

The catalog tells what went between two backups. The disk tells the rest, if the last backup was
made on this computer.
"""

import contextlib
import stat
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, islice

from app.catalog import changes, search
from app.catalog.moves import KnownMoves, Step
from app.catalog.reader import CatalogReader
from app.catalog.view import BackupsView
from app.desktop.folders import Folders
from app.desktop.hanging import HangGuard
from app.desktop.presets import matcher_for
from app.domain.backup import Backup, Change, ChangeKind, Comparison, Entry, Presence, Root
from app.domain.commands import OUTPUT_FOLDER
from app.domain.left_out import LeftOut
from app.domain.paths import is_within, split
from app.domain.plan import Plan, Role, Selection
from app.operations.restore.since_backup import SinceBackup, since_backup
from app.operations.restore.source_disks import OnDisk, SourceDisks

SHOWN_FROM_DELETED_FOLDERS = 20
_AT_ONCE = 1000


@dataclass
class Whereabouts:
    _view: BackupsView
    _plan: Plan
    _folders: Folders
    _computer: str
    _known_moves: KnownMoves
    _guard: HangGuard
    _seconds: float
    is_complete: bool = True
    """False once a disk has not answered in time. The catalog alone then spoke for its files."""

    def of(self, entries: Iterable[Entry], at: Backup | None = None) -> list[Entry]:
        """The same entries in the same order, each with its path's `presence`.

        With `at`, that is as of this backup. Otherwise, or if it is the last one, as of now.
        """
        with self._inquiry(at) as inquiry:
            return inquiry.of(list(entries)) if inquiry else list(entries)

    def recently_deleted(self, limit: int | None = None) -> list[Entry]:
        """Newest first, but hidden paths last: programs delete files there all day.

        A deleted folder is listed with only a few of its files, so that it hides nothing else.
        """
        with self._inquiry(None) as inquiry:
            return list(islice(inquiry.deleted(), limit)) if inquiry else []

    def compare(self, old: Backup, new: Backup, limit: int | None = None) -> Comparison:
        with self._inquiry(new) as inquiry:
            assert inquiry
            return changes.compare(
                inquiry.reader, old, new, limit, lambda gone: inquiry.explain(old, gone)
            )

    def explain(self, old: Backup, with_disk: Sequence[Change], limit: int | None) -> Comparison:
        """Marks what was moved or excluded, among all changes from a backup to the disk."""
        with self._inquiry(old) as inquiry:
            assert inquiry
            return Comparison.of(inquiry.explain_on_disk(old, with_disk), limit)

    @contextlib.contextmanager
    def _inquiry(self, at: Backup | None) -> Iterator["_Inquiry | None"]:
        """None if there is no backup."""
        with self._view.reading() as reader:
            backups = reader.timeline.backups
            if not (backups or at):
                yield None
                return
            now = reader.timeline.rank((at or backups[-1]).id)
            left_out, disks = self._left_out(backups), None
            if self._plan.role is Role.ACTIVE and backups[-1].computer == self._computer:
                disks = SourceDisks(self._plan, backups[-1], left_out, self._guard, self._seconds)
            selection = self._plan.settings.selection
            yield _Inquiry(reader, now, selection, left_out, disks, self._known_moves)
            self.is_complete &= not (disks and disks.late)

    def _left_out(self, backups: list[Backup]) -> LeftOut:
        """Takes the sources' real paths from the backups, since resolving them could hang."""
        selection = self._plan.settings.selection
        tops = selection.tops
        roots = {Root(top, top) for top in tops} | {
            root
            for backup in backups
            for root in backup.roots
            if root.source in tops
            or backup.computer != self._computer
            or is_within(root.path, OUTPUT_FOLDER)
        }
        presets = () if self._plan.role is Role.FOREIGN else selection.presets
        matcher = matcher_for(selection, self._folders, list(roots), presets)
        return LeftOut((root.path for root in roots), matcher)


class _Inquiry:
    """Within one transaction, and as of the backup with the rank `now`."""

    def __init__(
        self,
        reader: CatalogReader,
        now: int,
        selection: Selection,
        left_out: LeftOut,
        disks: SourceDisks | None,
        known_moves: KnownMoves,
    ):
        self.reader = reader
        self._timeline, self._now = reader.timeline, now
        self._at, self._newest = self._timeline.backups[now], self._timeline.backups[-1]
        self._left_out, self._disks, self._known_moves = left_out, disks, known_moves
        self._has_other_rules = bool(selection.borg_rules or selection.one_file_system)
        self._last_entry = cache(lambda path: reader.last_entry(path, self._timeline.last_rank))

    def of(self, entries: list[Entry]) -> list[Entry]:
        lasts = [
            self.reader.last_entry(one.path, self._now) or one
            if one.presence is Presence.PRESENT and one.backup.id != self._at.id
            else one
            for one in entries
        ]
        return [
            judged
            if last is one
            else replace(
                one, presence=judged.presence, deleted=judged.deleted, moved_to=judged.moved_to
            )
            for one, last, judged in zip(entries, lasts, self._judge(lasts), strict=True)
        ]

    def deleted(self) -> Iterator[Entry]:
        backups = self._timeline.backups
        ranks, earlier = search.absent(self.reader)
        self._known_moves.between(self.reader, [(backups[r].id, backups[r + 1].id) for r in ranks])
        since = self._since.gone.values() if self._disks else ()
        lately = [one for one in since if not self._since.target_of(one.path)]
        candidates = chain.from_iterable(
            chain((one for one in lately if (b"/." in one.path) == hidden), earlier(hidden))
            for hidden in (False, True)
        )
        inside_deleted: Counter[str] = Counter()
        is_deleted: dict[bytes, bool] = {}

        def is_too_many(one: Entry) -> bool:
            is_full = inside_deleted[one.backup.id] >= SHOWN_FROM_DELETED_FOLDERS
            return is_full and is_deleted.get(split(one.path)[0], False)

        while some := list(islice(candidates, _AT_ONCE)):
            folders = {split(one.path)[0] for one in some}.difference(is_deleted)
            known = [entry for folder in folders if (entry := self._last_entry(folder))]
            is_deleted |= {one.path: one.presence is Presence.DELETED for one in self._judge(known)}
            for one in self._judge([one for one in some if not is_too_many(one)]):
                if one.presence is Presence.DELETED and not is_too_many(one):
                    inside_deleted[one.backup.id] += is_deleted.get(split(one.path)[0], False)
                    yield one

    def explain(self, old: Backup, gone: list[bytes]) -> Iterator[changes.Explanation]:
        """Of the files of an older backup that the one in view lacks."""
        step = old.id, self._at.id
        moves = self._known_moves.between(self.reader, [step])[step]
        targets = {path: moves.target_of(path) for path in gone}
        yield from ((path, ChangeKind.MOVED, to) for path, to in targets.items() if to)
        # Only a path that no later backup holds can owe its absence to today's exclusions.
        lasts = [
            last
            for path, target in targets.items()
            if not target
            and (last := self._last_entry(path))
            and self._timeline.rank(last.backup.id) < self._now
        ]
        for one in self._judge(lasts):
            if one.presence is Presence.EXCLUDED:
                yield one.path, ChangeKind.EXCLUDED, None

    def explain_on_disk(self, old: Backup, found: Sequence[Change]) -> Iterator[Change]:
        removed = [one.path for one in found if one.kind is ChangeKind.REMOVED]
        added = {one.path: one for one in found if one.kind is ChangeKind.ADDED}
        states = self._disks.states(removed) if self._disks else {}
        targets = {}
        if removed and added:
            step = old.id, self._newest.id
            moves = self._known_moves.between(self.reader, [step])[step]
            for path in removed:
                is_held = old.id == self._newest.id or self.reader.entry(self._newest.id, path)
                then = path if is_held else moves.target_of(path)
                target = then and ((self._disks and self._since.target_of(then)) or then)
                if target and states.get(path, OnDisk.GONE) is OnDisk.GONE and target in added:
                    targets[path] = added.pop(target)
        for one in found:
            if arrival := targets.get(one.path):
                yield Change(
                    ChangeKind.MOVED, one.path, one.old_size, arrival.new_size, arrival.path
                )
            elif one.kind is ChangeKind.REMOVED and self._is_passed_over(one.path, states):
                yield replace(one, kind=ChangeKind.EXCLUDED)
            elif one.kind is not ChangeKind.ADDED or one.path in added:
                yield one

    def _is_passed_over(self, path: bytes, states: dict[bytes, OnDisk]) -> bool:
        """Whether the walk missed a file because it is excluded."""
        state = states.get(path)
        return state is not OnDisk.GONE and self._is_excluded(path, False, state)

    @cached_property
    def _since(self) -> SinceBackup:
        assert self._disks
        return since_backup(self.reader, self._newest, self._disks)

    def _judge(self, lasts: list[Entry]) -> list[Entry]:
        """Each entry must name the last backup that holds its path."""
        absent = [one for one in lasts if one.presence is not Presence.PRESENT]
        judged = self._excluded_at_once(absent)
        judged |= self._moved([one for one in absent if one.path not in judged])
        rest = [one for one in lasts if one.path not in judged and self._is_final(one)]
        states = self._states(one.path for one in rest)
        judged |= {one.path: self._as_of_today(one, states.get(one.path)) for one in rest}
        return [judged.get(one.path, one) for one in lasts]

    def _is_final(self, entry: Entry) -> bool:
        """Whether no later backup has anything to add, so that the disk has the last word."""
        if self._at is self._newest:
            return True
        is_absent = entry.presence is not Presence.PRESENT
        return is_absent and self._left_with(entry.path, entry)

    def _left_with(self, path: bytes, entry: Entry) -> bool:
        last = self._last_entry(path)
        return last is not None and last.backup.id == entry.backup.id

    def _excluded_at_once(self, absent: list[Entry]) -> dict[bytes, Entry]:
        """What left the backups together with its excluded folder. What left before was deleted."""
        tops = [
            (one, top)
            for one in absent
            if (top := self._left_out.top(one.path, stat.S_ISDIR(one.mode)))
            and self._left_with(top, one)
        ]
        states = self._states({top for _, top in tops})
        return {
            one.path: _marked(one, Presence.EXCLUDED)
            for one, top in tops
            if states.get(top) is not OnDisk.GONE
        }

    def _moved(self, absent: list[Entry]) -> dict[bytes, Entry]:
        steps = [(one, step) for one in absent if (step := self._step_that_lost(one))]
        moves = self._known_moves.between(self.reader, {step for _, step in steps})
        return {
            one.path: _marked(one, Presence.MOVED, target)
            for one, step in steps
            if (target := moves[step].target_of(one.path))
        }

    def _step_that_lost(self, entry: Entry) -> Step | None:
        timeline = self._timeline
        without = timeline.first_without(entry.path, timeline.rank(entry.backup.id), self._now)
        return (entry.backup.id, without.id) if without else None

    def _states(self, paths: Iterable[bytes]) -> dict[bytes, OnDisk]:
        return self._disks.states(paths) if self._disks else {}

    def _as_of_today(self, entry: Entry, state: OnDisk | None) -> Entry:
        is_folder = stat.S_ISDIR(entry.mode)
        if state is OnDisk.GONE:
            is_news = entry.presence is not Presence.DELETED and self._at is self._newest
            return self._gone_since(entry) if is_news else entry
        if entry.presence is Presence.PRESENT:
            is_excluded = state is OnDisk.LEFT_OUT or self._left_out.top(entry.path, is_folder)
            return _marked(entry, Presence.EXCLUDED) if is_excluded else entry
        if state and self._is_excluded(entry.path, is_folder, state):
            is_skipped = entry.presence is Presence.UNREAD and state is OnDisk.UNTOUCHED
            if not is_skipped or self._left_out.top(entry.path, is_folder):
                return _marked(entry, Presence.EXCLUDED)
        is_back = state and entry.presence is Presence.DELETED
        return _marked(entry, Presence.BACK) if is_back else entry

    def _is_excluded(self, path: bytes, is_folder: bool, state: OnDisk | None) -> bool:
        """Of a path that a backup lacks. Borg's rules and other disks show only by that effect."""
        return (
            state is OnDisk.LEFT_OUT
            or (state is OnDisk.UNTOUCHED and self._has_other_rules)
            or self._left_out.top(path, is_folder) is not None
        )

    def _gone_since(self, entry: Entry) -> Entry:
        if target := self._since.target_of(entry.path):
            return _marked(entry, Presence.MOVED, target)
        is_unsure = self._disks and self._disks.is_late(entry.path)
        return entry if is_unsure else _marked(entry, Presence.DELETED)


def _marked(entry: Entry, presence: Presence, moved_to: bytes | None = None) -> Entry:
    return Entry(
        entry.path, entry.mode, entry.size, entry.mtime_ns, entry.backup, presence, None, moved_to
    )

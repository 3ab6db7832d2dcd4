"""Checks each archive's record and item stream, and traces bad chunks to files and backups."""

import logging
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from app.domain.archive import is_checkpoint
from app.domain.checks import CheckPosition
from app.domain.damage import MAX_LISTED_FILES, Damage, Harm, HarmedBackup, HarmedFiles
from app.engine.check.budget import CheckBudget
from app.engine.check.harmed_files import HarmFinder
from app.engine.repository.archives import ARCHIVE_DAMAGE, ArchiveInfo, parse_record
from app.engine.repository.chunks import UnreadableError
from app.engine.repository.damaged import DamagedRepository
from app.engine.repository.read_ahead import ReadAhead

log = logging.getLogger(__name__)


class ArchiveScan:
    def __init__(self, damaged: DamagedRepository, budget: CheckBudget):
        self._damaged, self._budget = damaged, budget
        self._finder = HarmFinder(damaged, budget.tick)
        self._archives = damaged.repository.archives()
        self._records = ReadAhead(damaged.repository, (info.id for info in self._archives))
        self._visited: set[int] = set()
        self._backups: dict[int, HarmedBackup] = {}
        self._archive_masks: dict[tuple[bytes, Harm], int] = defaultdict(int)
        """For each harmed file, a bit mask of the archives in which it is harmed."""
        self._is_cut_off = False

    def read_on(self, start: CheckPosition) -> CheckPosition | None:
        """Checks archives until time is up. Returns the position reached, or None at the end."""
        ahead = [n for n, info in enumerate(self._archives) if _position(info) >= start]
        left, reached = len(ahead), start
        for number in self._budget.in_time(ahead):
            self._visit(number)
            left -= 1
            reached = replace(_position(self._archives[number]), minor=1)
            if not self._backups:  # After a find, a stopped check must start before it again.
                self._budget.reach(reached)
        return reached if left else None

    def trace(self, names: Collection[str] | None) -> None:
        """Checks those archives, or all with None or if any chunk is bad. Ignores the budget."""
        for number, info in enumerate(self._archives):
            if names is None or info.name in names:
                self._visit(number)
        if self._damaged.bad:
            for number in range(len(self._archives)):
                self._visit(number)

    def add_to(self, damage: Damage) -> Damage:
        groups: dict[tuple[Harm, int], list[bytes]] = defaultdict(list)
        for (path, harm), mask in self._archive_masks.items():
            groups[harm, mask].append(path)
        backups = sorted(self._backups.items())
        files = (
            HarmedFiles(
                harm, tuple(each.name for n, each in backups if mask >> n & 1), tuple(sorted(paths))
            )
            for (harm, mask), paths in groups.items()
        )
        knows_all = len(self._visited) == len(self._archives) and not damage.needs_repair
        knows_all &= not any(backup.unreadable for _, backup in backups)
        # Minus one for the manifest, which no archive refers to.
        orphans = len(self._damaged.present) - 1 - len(self._finder.needed) if knows_all else 0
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
            item_chunks = parse_record(record := self._records.read(info.id)).item_chunks
            if unsigned := not self._damaged.repository.is_signed(record):
                log.warning("Archive %r lacks a valid signature", info.name)
            self._finder.need([info.id, *item_chunks])
            for harmed in self._finder.harmed_files(item_chunks):
                files += 1
                if is_backup:
                    self._note_harmed_file(harmed.path, harmed.harm, number)
        except ARCHIVE_DAMAGE as error:
            log.warning("Archive %r cannot be read: %s", info.name, error)
            unreadable = True
            if isinstance(error, UnreadableError):
                self._damaged.bad.add(error.chunk_id)
        if is_backup and (files or unreadable or unsigned):
            self._backups[number] = HarmedBackup(info.name, info.ts, files, unreadable, unsigned)
        self._budget.has_unreported_damage |= bool(self._backups or self._damaged.bad)
        self._budget.show(len(self._visited) / len(self._archives))

    def _note_harmed_file(self, path: bytes, harm: Harm, number: int) -> None:
        if len(self._archive_masks) < MAX_LISTED_FILES or (path, harm) in self._archive_masks:
            self._archive_masks[path, harm] |= 1 << number
        else:
            self._is_cut_off = True


def _position(info: ArchiveInfo) -> CheckPosition:
    return CheckPosition(True, round(info.ts.timestamp() * 10**6))

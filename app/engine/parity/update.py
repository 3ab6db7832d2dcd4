"""Brings a repository's parity up to date. Each finished set stays, so stopping loses little."""

import logging
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from app.domain.damage import Damage
from app.domain.errors import HaypileError, Reason
from app.domain.events import Phase
from app.domain.parity import SMALLEST_BYTES
from app.engine.parity import par2
from app.engine.parity.progress import SegmentProgress
from app.engine.repository.failures import shows_damage
from app.engine.repository.folder.repository import FolderRepository
from app.engine.repository.folder.reserve import BASE_BYTES
from app.engine.repository.folder.segments import Segments
from app.engine.runtime.capacity import lower_priority
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import ParityResult, UpdateParity
from app.locations.parity_folder import ParityFolder, ParitySet, checksum_of, put_in_place, stamp_of

log = logging.getLogger(__name__)

VERIFIED_BYTES_EACH_RUN = 16 << 20


def update_parity(task: UpdateParity, parent: ParentConnection) -> ParityResult:
    lower_priority()
    folder, progress = ParityFolder(task.repo.address), SegmentProgress(parent, Phase.ADDING_PARITY)
    with FolderRepository(task.repo).connect(parent.lock_waiter()) as repository:
        if not task.percent:
            folder.remove()
            return ParityResult()
        folder.require_known_version()
        par2.require_program()
        segments = Segments(repository, progress.tick)
        index = segments.index
        damage = Damage(
            index=index.is_damaged,
            commit=index.lost_commit is not None or bool(segments.undone(folder)),
            config=folder.has_damaged_config(),
        )
        if damage.needs_repair:
            return ParityResult(folder.size(), task.proofread_to, damage)
        folder.create()
        folder.refresh_config()
        return _Update(task, folder, segments, progress).run()


@dataclass
class _Update:
    _task: UpdateParity
    _folder: ParityFolder
    _segments: Segments
    _progress: SegmentProgress

    def __post_init__(self) -> None:
        self._files = {number: Path(path) for number, path in self._segments.index.segments.items()}
        self._sets: dict[int, list[ParitySet]] = defaultdict(list)
        self._damaged_sets: set[ParitySet] = set()

    def run(self) -> ParityResult:
        self._drop_the_obsolete()
        proofread_to = self._verify_parity()
        stamps = {number: stamp_of(path) for number, path in self._files.items()}
        due = [number for number, stamp in stamps.items() if not self._is_covered(number, stamp)]
        self._progress.expect(sum(stamps[number][0] for number in due))
        damaged = set(self._segments.live) - set(self._files)
        # Newest first: the commit and the manifest are small, and everything depends on them.
        for number in sorted(due, reverse=True):
            self._progress.begin(stamps[number][0])
            if not self._cover(number, stamps[number]):
                damaged.add(number)
        return ParityResult(self._folder.size(), proofread_to, Damage(tuple(sorted(damaged))))

    def _drop_the_obsolete(self) -> None:
        """Drops the parity of compacted segments. One that the index needs was lost instead."""
        for each in self._folder.sets():
            if each.segment in self._files or self._segments.live[each.segment]:
                self._sets[each.segment].append(each)
            else:
                self._folder.file(each).unlink()
        self._folder.note_commit(max(self._files))

    def _verify_parity(self) -> int:
        """Verifies the next part of the parity, and returns the last segment that it covered."""
        last, read = self._task.proofread_to, 0
        sets = [each for some in self._sets.values() for each in some]
        for each in sorted(sets, key=lambda each: (each.segment <= last, each.segment)):
            if read > VERIFIED_BYTES_EACH_RUN and not self._task.thorough:
                break
            path, last = self._folder.file(each), each.segment
            try:
                read += max(path.stat().st_size, SMALLEST_BYTES)
                is_whole = checksum_of(path, self._progress.tick) == each.checksum
            except OSError as error:
                if not shows_damage(error.errno):
                    raise
                is_whole = False
            if not is_whole:
                log.warning("The parity of segment %d is damaged", each.segment)
                self._damaged_sets.add(each)
        return last

    def _usable(self, number: int) -> list[ParitySet]:
        percent = self._task.percent
        return [
            s for s in self._sets[number] if s.percent == percent and s not in self._damaged_sets
        ]

    def _is_covered(self, number: int, stamp: tuple[int, int]) -> bool:
        stamps = [(each.size, each.mtime) for each in self._usable(number)]
        return stamps == [stamp] and len(self._sets[number]) == 1

    def _cover(self, number: int, stamp: tuple[int, int]) -> bool:
        """Makes parity for a segment. False if that is damaged: its old parity is then kept."""
        content = self._segments.content(number)
        if content is None:
            return False
        size, mtime = stamp
        same = [s for s in self._usable(number) if (s.size, s.content) == (size, content)]
        if same:  # The repository was copied, or the segment repaired.
            new = same[0]._replace(mtime=mtime)
            self._folder.file(same[0]).replace(self._folder.file(new))
        else:
            is_copy = size <= SMALLEST_BYTES
            new = self._make(
                ParitySet(number, size, mtime, content, self._task.percent, 0, is_copy)
            )
        for old in set(self._sets[number]) - {new}:
            self._folder.file(old).unlink(missing_ok=True)
        return True

    def _make(self, new: ParitySet) -> ParitySet:
        folder, segment = self._folder, self._files[new.segment]
        # Parity must never take the space that the next backup or pruning needs.
        if shutil.disk_usage(folder.path).free < new.size * new.percent // 100 + BASE_BYTES:
            raise HaypileError(Reason.DESTINATION_FULL, self._task.repo.address)
        with folder.work_folder() as work:
            if new.is_copy:
                made = shutil.copyfile(segment, work / "copy")
            else:
                made = par2.create(
                    folder.repository, segment, new.percent, work, self._progress.show
                )
            new = new._replace(checksum=checksum_of(made, self._progress.tick))
            put_in_place(made, folder.file(new))
        return new

"""Restores a repository's damaged files from parity. Each file is replaced atomically."""

import logging
import os
import shutil
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from app.domain.errors import HaypileError, Reason
from app.domain.events import Phase
from app.engine.parity import par2
from app.engine.parity.progress import SegmentProgress
from app.engine.repository.config import rebuild_config
from app.engine.repository.counter import repair_counter_file
from app.engine.repository.failures import shows_damage
from app.engine.repository.folder.repository import FolderRepository
from app.engine.repository.folder.reserve import SpaceReserve
from app.engine.repository.folder.segments import COMMIT_SEGMENT, Segments, write_atomically
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import ParityRepairResult, RebuildConfig, RepairFromParity
from app.locations import on_disk
from app.locations.config_damage import read_config
from app.locations.parity_folder import ParityFolder, ParitySet, put_in_place, stamp_of

log = logging.getLogger(__name__)

_STRIDE_BYTES = 64 << 10


def repair_from_parity(task: RepairFromParity, parent: ParentConnection) -> ParityRepairResult:
    folder, progress = ParityFolder(task.repo.address), SegmentProgress(parent, Phase.USING_PARITY)
    folder.require_known_version()
    repaired: int = _repair_config(folder, task.repo.id)
    if not on_disk.repository_id(task.repo.address):
        rebuild_config(RebuildConfig(task.repo), parent)
        repaired += 1
    unopened = FolderRepository(task.repo)
    with unopened.connect(parent.lock_waiter(), exclusive=True, as_found=True) as repository:
        segments = Segments(repository, progress.tick)
        damaged = _damaged(folder, segments, set(task.segments))
        progress.expect(sum(sets[0].size for sets in damaged.values()))
        lacks_par2 = False
        for number, sets in sorted(damaged.items()):
            progress.begin(sets[0].size)
            try:
                is_repaired = any(
                    _repair_segment(folder, segments, each, progress) for each in sets
                )
            except HaypileError as error:
                if error.reason is not Reason.PAR2_MISSING:
                    raise
                is_repaired, lacks_par2 = False, True
            repaired += is_repaired
            if not is_repaired and number > segments.last:
                break  # A commit must not follow a gap.
        repaired += _repair_commit(segments)
        repaired += repair_counter_file(repository, progress.tick)
    return ParityRepairResult(repaired, lacks_par2)


def _repair_config(folder: ParityFolder, repository_id: str) -> bool:
    """Needs no lock, since no Borg can have opened a repository with a damaged `config`."""
    copy = folder.config_copy()
    if not copy or read_config(copy)["id"] != repository_id or not folder.has_damaged_config():
        return False
    write_atomically(folder.repository / "config", copy)
    log.warning("The configuration is back from its copy")
    return True


def _repair_commit(segments: Segments) -> bool:
    """Rewrites a lost commit. The index proves that it existed, and it has a segment to itself."""
    number = segments.index.lost_commit
    if number is None or number != segments.indexed or segments.live[number]:
        return False
    path = segments.path(number)
    if path.exists() and (
        path.stat().st_size > len(COMMIT_SEGMENT) or segments.content(number) is not None
    ):
        return False
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, COMMIT_SEGMENT)
    log.warning("The commit in segment %d is written again", number)
    return True


def _damaged(
    folder: ParityFolder, segments: Segments, suspects: set[int]
) -> dict[int, list[ParitySet]]:
    """The segments to repair. Never a sound or a compacted one, which would undo later changes."""
    nothing_since = folder.last_commit() == segments.last
    undone = segments.undone(folder)
    by_segment: dict[int, list[ParitySet]] = defaultdict(list)
    for each in folder.sets():
        if each.segment <= segments.last or each in undone:
            by_segment[each.segment].append(each)

    def is_damaged(number: int, sets: list[ParitySet]) -> bool:
        path, is_last = segments.path(number), number >= segments.last
        if not path.exists():
            return bool(segments.live[number]) or is_last or nothing_since
        is_touched = stamp_of(path) not in [(each.size, each.mtime) for each in sets]
        return (is_touched or is_last or number in suspects) and segments.content(number) is None

    return {number: sets for number, sets in by_segment.items() if is_damaged(number, sets)}


def _repair_segment(
    folder: ParityFolder, segments: Segments, parity: ParitySet, progress: SegmentProgress
) -> bool:
    number, target = parity.segment, segments.path(parity.segment)
    if not parity.is_copy:
        par2.require_program()
    with folder.work_folder() as work:
        # par2 writes a new file beside the damaged one.
        if shutil.disk_usage(work).free < 2 * parity.size:
            SpaceReserve(folder.repository).release()
        if (lacking := 2 * parity.size - shutil.disk_usage(work).free) > 0:
            address = os.fsencode(folder.repository)
            raise HaypileError(Reason.DESTINATION_FULL, address, needed=lacking)
        new = segments.path(number, work)
        new.parent.mkdir(parents=True)
        _salvage(folder.file(parity) if parity.is_copy else target, new, parity.size, progress.tick)
        if not parity.is_copy:
            readable = work / "set.par2"
            _salvage(folder.file(parity), readable, stamp_of(folder.file(parity))[0], progress.tick)
            if not par2.repair(work, readable, progress.show):
                return False
        if segments.content(number, work) != parity.content:
            return False
        target.parent.mkdir(exist_ok=True)
        put_in_place(new, target)
    log.warning("Segment %d is repaired from parity", number)
    return True


def _salvage(damaged: Path, copy: Path, size: int, tick: Callable[[], None]) -> None:
    """Copies a file with zeros for its unreadable sectors, at which par2 would give up."""
    with copy.open("wb") as target:
        if damaged.exists():
            with damaged.open("rb", buffering=0) as source:
                for offset in range(0, size, _STRIDE_BYTES):
                    tick()
                    try:
                        data = os.pread(source.fileno(), _STRIDE_BYTES, offset)
                    except OSError as error:
                        if not shows_damage(error.errno):
                            raise
                        data = b""
                    target.write(data.ljust(_STRIDE_BYTES, b"\0"))
        target.truncate(size)

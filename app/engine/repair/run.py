"""The steps of a repair that follow parity. Each commits once, so a killed step changes nothing."""

import contextlib
from dataclasses import replace

from app.domain.events import Phase
from app.domain.repair import DataLoss
from app.engine.repair.chunk_finder import ChunkFinder, FoundChunks
from app.engine.repair.missing_chunks import MissingChunks
from app.engine.repository import borg_repair
from app.engine.repository.damaged import DamagedRepository, UnlistableError
from app.engine.repository.kinds import repository_for
from app.engine.runtime.meter import ProgressMeter
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import RebuildRepository, RecoverChunks, RepairAssessment


def recover_chunks(task: RecoverChunks, parent: ParentConnection) -> RepairAssessment:
    meter = ProgressMeter(parent, Phase.FINDING_COPIES)
    with repository_for(task.repo).connect(parent.lock_waiter(), True, as_found=True) as repository:
        try:
            damaged = DamagedRepository(repository, meter.tick)
        except UnlistableError:
            return RepairAssessment(DataLoss())  # `rebuild` mends the index, and then asks.
        damaged.prepare_repair(task.suspect_chunks)
        found = RepairAssessment(DataLoss(manifest=True))
        if damaged.has_manifest:
            found = _recover(task, damaged, parent, heals_zeros=False)
            damaged.commit()
        return replace(found, loss=replace(found.loss, commit=damaged.has_lost_commit))


def rebuild(task: RebuildRepository, parent: ParentConnection) -> RepairAssessment:
    meter = ProgressMeter(parent, Phase.REBUILDING)

    def on_progress(done: int, total: int) -> None:
        meter.work, meter.total_work = done, total
        meter.tick()

    borg_repair.follow_progress(on_progress)
    with repository_for(task.repo).connect(parent.lock_waiter(), True, as_found=True) as repository:
        meter.tick()
        borg_repair.repair_segments(repository, task.suspect_segments, meter.tick)
        damaged = DamagedRepository(repository, meter.tick)
        damaged.prepare_repair(task.suspect_chunks)
        if task.accepted.manifest:
            borg_repair.rebuild_manifest(repository)
        elif not damaged.has_manifest:
            return RepairAssessment(DataLoss(manifest=True))
        found = _recover(task, damaged, parent, heals_zeros=True)
        found = replace(found, loss=replace(found.loss, manifest=task.accepted.manifest))
        if found.unsigned or not found.loss.is_within(task.accepted):
            return found
        borg_repair.repair_archives(damaged)
        return replace(found, loss=replace(found.loss, commit=task.accepted.commit), rebuilt=True)


def _recover(
    task: RecoverChunks | RebuildRepository,
    damaged: DamagedRepository,
    parent: ParentConnection,
    heals_zeros: bool,
) -> RepairAssessment:
    """Stores the missing chunks that can be found. Those that an earlier repair replaced with
    zeros are stored only if Borg's repair follows, which makes the files refer to them again."""
    meter = ProgressMeter(parent, Phase.FINDING_COPIES)
    missing = MissingChunks(damaged, meter.tick)
    missing.survey()
    finder = ChunkFinder(missing.wanted, damaged.repository.key, meter.tick)
    meter.total_work = len(missing.wanted)
    can_write = damaged.can_write()

    def store(found: FoundChunks) -> int:
        before = meter.work
        with contextlib.closing(found):
            for chunk_id, data in found:
                meter.work += 1
                missing.can_heal |= chunk_id not in missing.in_use
                if heals_zeros or (can_write and chunk_id in missing.in_use):
                    damaged.store(chunk_id, data)
        return meter.work - before

    from_source = store(finder.in_source())
    from_others = sum(store(finder.in_repository(other, parent)) for other in task.others)
    unsigned, unsearched = tuple(missing.unsigned), tuple(finder.unsearched)
    return RepairAssessment(
        missing.loss(), from_source, from_others, missing.can_heal, unsigned, unsearched
    )

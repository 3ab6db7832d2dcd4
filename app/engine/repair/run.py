"""The steps of a repair that follow parity. Each commits once, so a kill leaves it undone."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from borg.archive import ArchiveChecker
from borg.helpers import IntegrityError, Manifest, ProgressIndicatorPercent
from borg.remote import RemoteRepository

from app.domain.errors import HaypileError, Reason
from app.domain.events import Phase
from app.domain.repair import DataLoss
from app.engine.repair.chunk_finder import ChunkFinder, FoundChunks
from app.engine.repair.missing_chunks import MissingChunks
from app.engine.repair.patient import Patient
from app.engine.repository.session import open_repository, patience
from app.engine.runtime.meter import ProgressMeter
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import RebuildRepository, RecoverChunks, RepairAssessment


def refill(task: RecoverChunks, parent: ParentConnection) -> RepairAssessment:
    tick = _ticker(ProgressMeter(parent, Phase.FINDING_COPIES), parent)
    with open_repository(task.repo, patience(parent), exclusive=True, as_found=True) as repository:
        patient = Patient(task.repo, repository, task.doubted, tick)
        outlook = RepairAssessment(DataLoss(manifest=True))
        if patient.manifest:
            outlook = _fill(task, patient, parent, heals=False)
            patient.commit()
        return replace(outlook, loss=replace(outlook.loss, commit=patient.has_lost_commit))


def rebuild(task: RebuildRepository, parent: ParentConnection) -> RepairAssessment:
    meter = ProgressMeter(parent, Phase.REBUILDING)
    tick = _ticker(meter, parent)
    _follow_borg(meter, tick)
    with open_repository(task.repo, patience(parent), exclusive=True, as_found=True) as repository:
        tick()
        _repair_segments(task, repository)
        patient = Patient(task.repo, repository, task.doubted, tick)
        is_listed = patient.manifest is not None and not task.accepted.manifest
        if not is_listed and not task.accepted.manifest:
            return RepairAssessment(DataLoss(manifest=True))
        if not is_listed:
            patient.manifest = _checker(task, patient).rebuild_manifest()
        outlook = _fill(task, patient, parent, heals=True)
        outlook = replace(outlook, loss=replace(outlook.loss, manifest=not is_listed))
        if outlook.unsigned or not outlook.loss.is_within(task.accepted):
            return outlook
        _repair_archives(task, patient)
        loss = replace(outlook.loss, commit=task.accepted.commit)
        return replace(outlook, loss=loss, rebuilt=True)


def _fill(
    task: RecoverChunks | RebuildRepository, patient: Patient, parent: ParentConnection, heals: bool
) -> RepairAssessment:
    """Data for a file with zeros would belong to no archive unless the rest follows."""
    meter = ProgressMeter(parent, Phase.FINDING_COPIES)
    tick = _ticker(meter, parent)
    needs = MissingChunks(patient.reader, patient.good, tick)
    needs.survey(patient.manifest)
    copies = ChunkFinder(needs.wanted, patient.key, tick)
    meter.total_work = len(needs.wanted)

    def take(found: FoundChunks) -> int:
        before = meter.work
        with contextlib.closing(found):
            for chunk_id, data in found:
                meter.work += 1
                needs.can_heal |= chunk_id not in needs.in_use
                if heals or (patient.can_write and chunk_id in needs.in_use):
                    patient.store(chunk_id, data)
        return meter.work - before

    from_source = take(copies.in_source())
    from_others = sum(take(copies.in_repository(other, parent)) for other in task.others)
    unsigned, unasked = tuple(needs.unsigned), tuple(copies.unasked)
    return RepairAssessment(
        needs.loss(), from_source, from_others, needs.can_heal, unsigned, unasked
    )


def _repair_segments(task: RebuildRepository, repository: Any) -> None:
    """Drops the entries that fail their checksum, and builds the index from the others."""
    try:
        is_done = repository.check(repair=True)
    except (ValueError, RemoteRepository.RPCError) as error:
        if "append-only" in getattr(error, "exception_full", str(error)):
            raise HaypileError(Reason.REPAIR_APPEND_ONLY, task.repo.address) from None
        raise
    if not is_done:
        raise HaypileError(Reason.REPOSITORY_DAMAGED, task.repo.address, detail="no valid data")


def _repair_archives(task: RebuildRepository, patient: Patient) -> None:
    """Its new manifest also makes every cache forget the chunks that are gone."""
    patient.begin()
    for chunk_id in patient.spoilt:
        patient.repository.delete(chunk_id)
    checker = _checker(task, patient)
    checker.manifest = patient.manifest
    checker.rebuild_refcounts(sort_by="ts")
    checker.orphan_chunks_check()
    checker.finish()


def _checker(task: RebuildRepository, patient: Patient) -> Any:
    """Set up as by `ArchiveChecker.check`, with a key that refuses to let an archive be dropped."""
    checker = ArchiveChecker()
    checker.repository, checker.repair, checker.check_all = patient.repository, True, True
    checker.key = _Vouching(patient.key, task.repo.address)
    checker.init_chunks()
    checker.chunks.pop(Manifest.MANIFEST_ID, None)
    return checker


class _Vouching:
    def __init__(self, key: Any, folder: bytes):
        self._key, self._folder = key, folder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._key, name)

    def unpack_and_verify_archive(self, data: bytes, **options: Any) -> Any:
        try:
            return self._key.unpack_and_verify_archive(data, **options)
        except IntegrityError as error:
            raise HaypileError(Reason.REPAIR_UNSIGNED, self._folder, detail=str(error)) from None


def _ticker(meter: ProgressMeter, parent: ParentConnection) -> Callable[[], None]:
    def tick() -> None:
        if meter.is_due():
            meter.report()
            parent.check()

    return tick


def _follow_borg(meter: ProgressMeter, tick: Callable[[], None]) -> None:
    """Borg's progress becomes ours, and is where it can be stopped."""

    def show(indicator: Any, current: int | None = None, increase: int = 1, **_: Any) -> None:
        meter.work = indicator.counter if current is None else current
        meter.total_work, indicator.counter = indicator.total, meter.work + increase
        tick()

    ProgressIndicatorPercent.show = show

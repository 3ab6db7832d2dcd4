"""Repairs a destination, least harmful first.

Parity puts the repository's files back as they were. Then lost chunks are stored again, from the
source or another destination. Borg's own repair clears the damage away last, and gives up only
what the user has seen and accepted. Each step may be cut off and run again.
"""

import contextlib
from dataclasses import dataclass, replace
from typing import Any

from app.desktop.sleep import holding_off_sleep
from app.domain.damage import Damage, Harm
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.events import Job, JobKind
from app.domain.location import Cloud
from app.domain.plan import Plan
from app.domain.repair import DataLoss, RepairResult
from app.domain.run import FileNote, NoteKind, RunKind, Totals, damaged_list_notes
from app.jobs.running_job import RunningJob
from app.jobs.tasks import (
    RebuildRepository,
    RecoverChunks,
    RepairAssessment,
    RepairFromParity,
    RepoSpec,
)
from app.operations.integrity.checks import Checks
from app.operations.integrity.damaged_config import damaged_config
from app.operations.integrity.parity import Parity
from app.operations.shared.history import RunResult
from app.operations.shared.operation import Operation

_MAX_NOTES = 1000


@dataclass
class Repairs(Operation):
    _checks: Checks
    _parity: Parity

    def start(
        self,
        plan: Plan,
        repository_id: str,
        accepted: DataLoss | None = None,
        just_checked: bool = False,
    ) -> Job[RepairResult]:
        """`accepted` is the `at_stake` of an earlier result. A failure is part of the result.

        `just_checked` says that a full check, or that earlier repair, has ended this moment.
        """

        def work(job: RunningJob) -> RepairResult:
            repair = _Repair(
                *self._shared,
                self._checks,
                job,
                plan,
                plan.at(repository_id),
                accepted or DataLoss(),
                just_checked,
            )
            with holding_off_sleep():
                details = self._history.record(job, RunKind.REPAIR, repair.run)
            self._parity.queue_after(job)
            result = repair.result
            return result if result.at_stake else replace(result, problem=details.run.problem)

        return self._context.jobs.submit(JobKind.REPAIR, plan.id, repository_id, work)


@dataclass
class _Repair(Operation):
    _checks: Checks
    _job: RunningJob
    _plan: Plan
    _destination: Destination
    _accepted: DataLoss
    _just_checked: bool

    def __post_init__(self) -> None:
        self._id = self._destination.repository_id
        self._is_damage_current = self._just_checked
        self._lacks_par2 = False
        self.result = RepairResult()

    def run(self) -> RunResult:
        damage, location = self._check_states.damage(self._id), self._destination.location
        if location.supports_parity:
            damage = self._use_parity(damage)
        elif not self._needs_repair(damage):
            damage = self._current_damage()
        # Borg's repair discards all damaged data, so first find all damage and try parity on it.
        # A cloud's repair touches only the damage that is known, and downloads may cost.
        knows_all = self._accepted or (self._just_checked and not self.result.from_parity)
        if self._needs_repair(damage) and not (knows_all or isinstance(location, Cloud)):
            known, damage = damage, self._recheck(full=True)
            if location.supports_parity and not set(damage.segments) <= set(known.segments):
                damage = self._use_parity(damage)
        else:
            damage = self._current_damage()
        if self._needs_repair(damage) or damage.paths(Harm.ZEROED):
            damage = self._recover_and_rebuild(damage)
        is_sound = not self._needs_repair(damage)
        self._note(is_sound=is_sound, zeroed=len(damage.paths(Harm.ZEROED)))
        if is_sound:
            with contextlib.suppress(HaypileError):  # Browsing retries, and reports errors.
                self._catalogs.refresh(self._job, self._plan, self._destination)
        unrepaired = Problem(Reason.DAMAGE_UNREPAIRED, self._destination.address)
        return RunResult(Totals(), _notes(self.result), problem=None if is_sound else unrepaired)

    def _needs_repair(self, damage: Damage) -> bool:
        return damage.needs_repair or self._check_states.is_mid_repair(self._id)

    def _recheck(self, full: bool = False) -> Damage:
        self._is_damage_current = True
        return self._checks.recheck(self._job, self._plan, self._destination, full)

    def _current_damage(self) -> Damage:
        """Checks only after a change, since a server then reads all that it holds."""
        return self._check_states.damage(self._id) if self._is_damage_current else self._recheck()

    def _use_parity(self, damage: Damage) -> Damage:
        destination = self._destination
        folder = self._job.unless_stopped(
            lambda: damaged_config(destination) or self._access.reach(destination)
        )
        repo = self._access.spec_without_password(destination, folder)
        repaired = self._job.run(RepairFromParity(repo, damage.segments))
        self._lacks_par2 = repaired.lacks_par2
        self._note(from_parity=self.result.from_parity + repaired.files)
        return self._recheck() if repaired.files else self._current_damage()

    def _recover_and_rebuild(self, damage: Damage) -> Damage:
        repo, others = self._access.spec_for_job(self._job, self._destination), self._others()
        assessment = self._count_recovered(
            self._job.run(RecoverChunks(repo, damage.chunks, others))
        )
        if assessment.from_source or assessment.from_others:
            self._is_damage_current = False
        if not (self._needs_repair(damage) or assessment.can_heal):
            return damage
        if not assessment.loss.is_within(self._accepted):
            return self._stop_for_consent(assessment.loss)
        self._require_signed(assessment)
        was_unfinished = self._check_states.is_mid_repair(self._id)
        self._check_states.set_mid_repair(self._id, True)
        self._is_damage_current = False
        try:
            assessment = self._job.run(
                RebuildRepository(
                    repo,
                    damage.chunks,
                    others,
                    self._accepted,
                    None if damage.index else damage.segments,
                )
            )
        except HaypileError as error:
            if error.reason is Reason.REPAIR_APPEND_ONLY:  # Borg refused before it began.
                self._check_states.set_mid_repair(self._id, was_unfinished)
            raise
        self._require_signed(self._count_recovered(assessment))
        if not assessment.rebuilt:
            return self._stop_for_consent(assessment.loss)
        self._note(rebuilt=True, given_up=assessment.loss)
        # Until the check below has traced it again, the damage stays known.
        self._check_states.save_damage(self._id, replace(damage, is_traced=False))
        self._check_states.set_mid_repair(self._id, False)
        return self._recheck()

    def _stop_for_consent(self, loss: DataLoss) -> Damage:
        damage = self._current_damage()
        if self._lacks_par2:  # Discard nothing that parity might still recover.
            raise HaypileError(Reason.PAR2_MISSING)
        self._note(at_stake=replace(loss, commit=loss.commit or self._accepted.commit))
        return damage

    def _require_signed(self, assessment: RepairAssessment) -> None:
        if assessment.unsigned:
            raise HaypileError(
                Reason.REPAIR_UNSIGNED, self._destination.address, assessment.unsigned[0]
            )

    def _others(self) -> tuple[RepoSpec, ...]:
        """The plan's other repositories, servers last. Skips those that are unsafe to open."""
        others = []
        for each in sorted(self._plan.destinations, key=lambda each: each.location.is_remote):
            if each.repository_id != self._id:
                try:
                    self._check_states.require_openable(each)
                    if self._check_states.damage(each.repository_id).index:
                        raise HaypileError(Reason.REPOSITORY_DAMAGED)
                    others.append(self._access.spec_for_job(self._job, each))
                except HaypileError:
                    self._job.raise_if_stopped()
                    self._note(unsearched=(*self.result.unsearched, each.name))
        return tuple(others)

    def _count_recovered(self, assessment: RepairAssessment) -> RepairAssessment:
        """Takes the maximum, not the sum: a chunk that could not be stored is found twice."""
        names = (self._plan.at(each).name for each in assessment.unsearched)
        self._note(
            from_source=max(self.result.from_source, assessment.from_source),
            from_others=max(self.result.from_others, assessment.from_others),
            unsearched=tuple(dict.fromkeys((*self.result.unsearched, *names))),
        )
        return assessment

    def _note(self, **changes: Any) -> None:
        self.result = replace(self.result, **changes)


def _notes(result: RepairResult) -> tuple[FileNote, ...]:
    loss = result.at_stake or result.given_up
    kind = NoteKind.DAMAGED if result.at_stake else NoteKind.ZEROED
    lists = damaged_list_notes((*loss.whole_backups, *loss.partial_backups))
    return (*lists, *(FileNote(kind, each.path) for each in loss.files[:_MAX_NOTES]))

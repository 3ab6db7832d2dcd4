"""The steps of one check. Each stores its progress, so it can be stopped and run again."""

import os
import shutil
from dataclasses import dataclass, replace
from functools import cached_property, partial

from app.catalog import database
from app.desktop.folders import folder_in_memory
from app.domain import checks
from app.domain.archive import series_of
from app.domain.checks import CheckPosition, CheckState
from app.domain.damage import Damage, Harm, HarmedFiles
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Reason
from app.domain.plan import Plan
from app.domain.run import Totals
from app.jobs.preemption import Preemption
from app.jobs.running_job import RunningJob
from app.jobs.tasks import (
    Check,
    CheckProgress,
    Downloaded,
    RepoSpec,
    RunTestRestore,
    TestRestoreResult,
)
from app.operations.integrity.damaged_config import damaged_config
from app.operations.shared.catalogs import CATALOG_FAULTS, series_for
from app.operations.shared.operation import Operation

_SHARE_FOR_DATA = 0.85
"""Of a check's allowance of download. The rest is for the test restore."""


@dataclass
class CheckRun(Operation):
    _job: RunningJob
    _plan: Plan
    _destination: Destination

    def __post_init__(self) -> None:
        self._id = self._destination.repository_id
        self._seconds_used = 0.0
        self._has_begun = False
        self.totals = Totals()
        self._downloaded = 0
        state, now = self._check_states.get(self._id), self._context.now()
        self._allowance = checks.allowance(state, self._destination, now)

    def read_all(self, preemption: Preemption) -> None:
        self._allowance = None  # The user has asked for it.
        if self._has_begun:
            self.read_on(None, preemption)
        else:
            self._read(preemption, CheckState(), None)

    def read_on(self, seconds: float | None, preemption: Preemption) -> None:
        state = self._check_states.get(self._id)
        if self._allowance == 0 and not state.alarm:
            raise HaypileError(Reason.CHECK_BUDGET_SPENT, self._destination.address)
        is_finished = self._has_begun and not state.round_began
        is_spent = self._left_for_data() == 0
        self._read(preemption, None if is_finished or is_spent else state, seconds)

    def read_again(self, preemption: Preemption, suspects: Damage | None = None) -> None:
        """Rereads only the known damage, and the `suspects`."""
        self._read(preemption, None, None, suspects)

    def test_restore(self, preemption: Preemption) -> None:
        damage = self._check_states.damage(self._id)
        if damage.index or damage.forbids_opening:
            return  # Borg would change the repository on opening it.
        if self._left_for_restore() == 0:
            return
        suspects, failure = None, HaypileError(Reason.REPOSITORY_DAMAGED, self._destination.address)
        try:
            try:
                result = self._try_test_restore(preemption)
            except HaypileError as error:
                if error.reason not in CATALOG_FAULTS:
                    raise
                result = self._try_test_restore(preemption)
            known = set(damage.chunks)
            if unknown := [
                each for file in result.suspect_chunks if known.isdisjoint(file) for each in file
            ]:
                suspects = Damage(chunks=tuple(unknown))
        except HaypileError as error:
            if error.reason is not Reason.REPOSITORY_DAMAGED:
                raise
            suspects, failure = Damage(is_traced=False), error
        if suspects and (suspects.chunks or not damage.needs_repair):
            preemption.run(partial(self.read_again, suspects=suspects))
            if not self._check_states.damage(self._id).needs_repair:
                raise failure

    def _left_for_data(self) -> int | None:
        """How many more bytes may be downloaded."""
        if self._allowance is None:
            return None
        return max(0, int(self._allowance * _SHARE_FOR_DATA) - self._downloaded)

    def _left_for_restore(self) -> int | None:
        """It keeps its share, although the last range of data may have overshot."""
        if self._allowance is None:
            return None
        return self._allowance - min(self._downloaded, int(self._allowance * _SHARE_FOR_DATA))

    def _count_download(self, message: object) -> None:
        if isinstance(message, Downloaded) and message.size:
            self._downloaded += message.size
            now = self._context.now()
            self._check_states.update(self._id, lambda it: it.having_downloaded(message.size, now))

    @cached_property
    def _repo(self) -> RepoSpec:
        return self._access.spec_for_job(self._job, self._destination)

    def _read(
        self,
        preemption: Preemption,
        resume_from: CheckState | None,
        seconds: float | None,
        suspects: Damage | None = None,
    ) -> None:
        """Rereads the known damage, and then continues from `resume_from`, if that is given."""
        known = self._check_states.damage(self._id)
        if self._job.unless_stopped(partial(damaged_config, self._destination)):
            self._check_states.save_damage(self._id, replace(known, config=True))
            return
        suspected = known.joined(suspects) if suspects else known
        if suspects:
            suspected = replace(suspected, is_traced=False)
        began = (resume_from and resume_from.round_began) or self._context.now()
        seconds_before, size_before = self._seconds_used, self.totals.size

        def advance(reached: CheckProgress, state: CheckState) -> CheckState:
            if resume_from is None or reached.position is None:
                fresh = replace(state, position=CheckPosition(), share_read=0, seconds_spent=0)
                return replace(fresh, round_began=None, all_read=self._context.now())
            spent = resume_from.seconds_spent + reached.seconds
            state = replace(state, position=reached.position, share_read=reached.share)
            return replace(state, round_began=began, seconds_spent=spent)

        def on_message(message: object) -> bool:
            self._count_download(message)
            if isinstance(message, CheckProgress):
                self._has_begun = True
                self._seconds_used = seconds_before + message.seconds
                self.totals = replace(self.totals, size=size_before + message.size)
                self._check_states.update(self._id, partial(advance, message))
            return preemption.is_wanted()

        start, threads = resume_from.position if resume_from else None, self._plan.settings.threads
        task = Check(
            self._repo,
            suspected,
            start,
            seconds,
            seconds_before,
            threads,
            self._job.scheduled,
            self._left_for_data(),
        )
        found = self._job.run(task, on_message)
        # Damage is saved before the position: a crash in between only means reading data again.
        if not (found.was_stopped and suspects):
            differing = tuple(each for each in known.files if each.harm is Harm.DIFFERENT)
            others = tuple(each for each in found.damage.files if each.harm is not Harm.DIFFERENT)
            self._check_states.save_damage(
                self._id, replace(found.damage, files=others + differing)
            )
        on_message(found.reached)
        if found.was_stopped:
            raise HaypileError(Reason.STOPPED)

    def _try_test_restore(self, preemption: Preemption) -> TestRestoreResult:
        preemption.run(self._refresh_catalog, locked=False)
        return preemption.run(self._restore_sample)

    def _refresh_catalog(self, preemption: Preemption) -> None:
        self._catalogs.refresh(self._job, self._plan, self._destination, preemption.is_wanted)

    def _restore_sample(self, preemption: Preemption) -> TestRestoreResult:
        folders, series = self._context.folders, series_for(self._plan)
        damage = self._check_states.damage(self._id)
        earlier = [
            each
            for each in damage.files
            if each.harm is Harm.DIFFERENT and series_of(each.backups[0]) == series
        ]
        scratch = folder_in_memory(folders, f"test-restore-{self._id}")
        include = tuple(path for each in earlier for path in each.paths)
        task = RunTestRestore(
            self._repo,
            series,
            os.fsencode(scratch),
            include,
            self._job.scheduled,
            self._left_for_restore(),
        )

        def on_message(message: object) -> bool:
            self._count_download(message)
            return preemption.is_wanted()

        try:
            result = self._job.run(task, on_message)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        self.totals = replace(self.totals, files=result.restored, files_read=result.compared)
        files = [each for each in damage.files if each not in earlier]
        if result.different:
            files.append(HarmedFiles(Harm.DIFFERENT, (result.backup_name,), result.different))
            # The file changed without its timestamps, so the next backup must read everything.
            database.discard(self._repo.local.files_cache(self._plan.id).path)
        elif result.restored and not result.suspect_chunks:
            now = self._context.now()
            self._check_states.update(self._id, lambda state: replace(state, restored=now))
        self._check_states.save_damage(self._id, replace(damage, files=tuple(files)))
        return result

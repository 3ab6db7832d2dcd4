"""Going on with a destination that is older than when this computer last saw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from app.domain.checks import CheckState
from app.domain.erase import EraseReport, PendingErase
from app.domain.errors import Reason, ignoring
from app.domain.events import Job, JobKind, PlansChanged
from app.domain.older_copy import OlderCopy, digest_of
from app.domain.parity import ParityState
from app.domain.paths import outermost
from app.domain.plan import Plan
from app.jobs.running_job import RunningJob
from app.jobs.tasks import AcceptOlderCopy, ExamineRepository
from app.operations.integrity.parity import Parity
from app.operations.plans.erase import Erasing
from app.operations.shared.catalogs import SOME_ARE_MISSING
from app.operations.shared.operation import Operation


@dataclass
class OlderCopies(Operation):
    _erasing: Erasing
    _parity: Parity

    def examine(self, plan: Plan, repository_id: str) -> Job[OlderCopy | None]:
        """What accepting it would mean. None if it is no older copy."""
        destination = plan.at(repository_id)

        def work(job: RunningJob) -> OlderCopy | None:
            repo = self._access.spec_for_job(job, destination)
            with job.locked(exclusive=False):
                if not job.run(ExamineRepository(repo)).is_older_copy:
                    return None
            with ignoring(*SOME_ARE_MISSING):
                self._catalogs.refresh(job, plan, destination)
            backups = self._catalogs.view(plan, repository_id).backups()
            lacked = self._catalogs.lacked_by_older_copy(plan, repository_id)
            newest = backups[-1].time if backups else None
            erased = self._erased_since(plan, repository_id, newest) if newest else ()
            return OlderCopy(newest, tuple(run.started for run in lacked), erased)

        return self._context.jobs.submit(JobKind.READ, plan.id, repository_id, work)

    def accept(self, plan: Plan, repository_id: str) -> Job[None]:
        destination = plan.at(repository_id)

        def work(job: RunningJob) -> None:
            repo = self._access.spec_for_job(job, destination)
            with job.locked(exclusive=True):
                job.run(AcceptOlderCopy(repo))
                self._forget_lost_state(repository_id)
                with ignoring(Reason.REPOSITORY_DAMAGED):  # A check reports that.
                    self._catalogs.refresh(job, plan, destination)
            self._parity.queue_after(job)
            self._context.publish(PlansChanged())

        return self._context.jobs.submit(JobKind.OTHER, plan.id, repository_id, work)

    def erase_again(
        self, plan: Plan, repository_id: str, paths: Sequence[bytes]
    ) -> Job[EraseReport]:
        """Only there: the other destinations may hold new files of those names by now."""
        pending = self._context.store.state.pending_erase(plan.id, repository_id)
        pending.update(lambda old: PendingErase((*old.paths, *paths)))
        return self._erasing.resume(plan, repository_id)

    def _forget_lost_state(self, repository_id: str) -> None:
        """That the other copy was sound says nothing of this one. Damage is checked again."""
        self._check_states.update(repository_id, lambda old: old if old.alarm else CheckState())
        self._context.store.state.parity(repository_id).set(ParityState())

    def _erased_since(self, plan: Plan, repository_id: str, time: datetime) -> tuple[bytes, ...]:
        erasures = self._context.local_keys.names(repository_id).erasures(plan.id)
        digests = {digest for each in erasures if each.time >= time for digest in each.digests}
        if not digests:
            return ()
        with self._catalogs.view(plan, repository_id).reading() as reader:
            found = [p for p in reader.all_paths() if digest_of(p, repository_id) in digests]
        return tuple(outermost(found))

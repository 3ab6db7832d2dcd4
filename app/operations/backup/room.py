"""Removes backups so that the next one fits. What goes is decided again under the lock."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

from app.domain.destination import Destination
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.events import Job, RoomMade
from app.domain.plan import Plan
from app.domain.run import Outcome, RunDetails
from app.domain.storage import StorageReport
from app.jobs.running_job import RunningJob
from app.operations.backup.prune import Pruning
from app.operations.backup.storage import Storage
from app.operations.shared.context import Context


@dataclass
class Room:
    _context: Context
    _storage: Storage
    _pruning: Pruning

    def remove(
        self,
        plan: Plan,
        shown: StorageReport,
        names: Sequence[str],
        by_hand: bool,
        back_up: Callable[[], object],
    ) -> Job[RunDetails]:
        """Removes backups that the user confirmed, and calls `back_up` if that made the room.

        Those chosen `by_hand` all go. Of those that Haypile proposed, only such as still have to
        and may go do, and none if they are not enough any more.
        """
        plan.require_active()
        destination = plan.at(shown.destination.repository_id)
        if by_hand:
            then = back_up if shown.is_enough(names) else None
            work = partial(self._remove_chosen, shown, names)
            return self._pruning.submit(plan, destination, work, then)
        if not shown.lacking:
            return self._pruning.delete_unneeded(plan, destination.repository_id, names)
        return self._pruning.submit(plan, destination, partial(self._make, among=names), back_up)

    def make_within(self, job: RunningJob, plan: Plan, destination: Destination) -> bool:
        """For a backup that did not fit, and still holds the lock. Returns whether it fits now."""
        run = self._make(job, plan, destination).run
        if run.totals.backups_removed:
            self._context.publish(RoomMade(run))
        return run.outcome is Outcome.SUCCEEDED

    def _remove_chosen(
        self,
        shown: StorageReport,
        names: Sequence[str],
        job: RunningJob,
        plan: Plan,
        destination: Destination,
    ) -> RunDetails:
        """A guarded or held backup goes only if the user was warned of that."""
        plan = self._context.store.plans.get(plan.id)
        if (hold := self._pruning.hold(plan, destination)) and hold is not shown.hold:
            raise HaypileError(hold, destination.address)
        guards = self._pruning.guards(plan, destination.repository_id)
        for name in names:
            if guards.get(name) and name not in shown.guarded:
                raise HaypileError(Reason.BACKUP_PROTECTED, subject=name)
        return self._pruning.delete_chosen(job, plan, destination, names, shown.lacking > 0)

    def _make(
        self,
        job: RunningJob,
        plan: Plan,
        destination: Destination,
        among: Collection[str] | None = None,
    ) -> RunDetails:
        report = self._storage.report_within(job, plan, destination)
        plan = self._context.store.plans.get(plan.id)
        plan.require_active()
        if not report.is_present:
            raise HaypileError(Reason.DESTINATION_ABSENT, destination.address, destination.label)
        if not report.lacking:
            return self._pruning.unrecorded(job, Outcome.SUCCEEDED)
        if report.hold:
            raise HaypileError(report.hold, destination.address)
        if among is None and not self._may_go_unasked(plan, report):
            among = ()
        names = report.to_remove(among)
        if names is None:
            if guarded := report.guarded.intersection(among or ()):
                raise HaypileError(Reason.BACKUP_PROTECTED, subject=min(guarded))
            problem = Problem(Reason.DESTINATION_FULL, destination.address, needed=report.lacking)
            return self._pruning.unrecorded(job, Outcome.FAILED, problem)
        oldest = report.oldest_without(names)
        return self._pruning.remove(
            job,
            plan,
            destination,
            names,
            needs_room=True,
            reach=oldest.time if oldest and names else None,
        )

    def _may_go_unasked(self, plan: Plan, report: StorageReport) -> bool:
        is_called_for = report.is_lack_told and not self._storage.has_lost_room(plan, report)
        return plan.settings.frees_room and is_called_for

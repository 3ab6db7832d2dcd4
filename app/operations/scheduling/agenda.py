"""What is due and what it waits for. The scheduler and the status both use this, so they agree."""

from dataclasses import dataclass, replace
from datetime import datetime

from app.desktop.conditions import Conditions, read_conditions
from app.desktop.shares import is_on_share
from app.domain.destination import Destination
from app.domain.due import RUNS_NEEDED, next_run, obstacle
from app.domain.errors import Problem, Reason
from app.domain.health import standing_problem, unfinished_backup
from app.domain.plan import Plan
from app.domain.run import Outcome, Run, RunKind
from app.domain.schedule import StartConditions
from app.domain.status import DestinationStatus
from app.operations.shared.availability import Availability, AvailabilityProbe
from app.operations.shared.operation import Operation

_LACKING_A_PASSWORD = (Reason.KEYRING_LOCKED, Reason.PASSWORD_NEEDED)


def _is_on_network(destination: Destination) -> bool:
    location = destination.location
    return location.is_remote or (location.may_use_network and is_on_share(location.address))


@dataclass
class Agenda(Operation):
    _availability: AvailabilityProbe

    def running(self) -> list[Run]:
        """The runs under way in any process. Those whose process died are marked interrupted."""
        if not self._context.store.runs.unfinished():
            return []
        self._history.mark_dead_runs()
        return self._context.store.runs.unfinished()

    def entry(self, plan: Plan, destination: Destination, now: datetime) -> DestinationStatus:
        """The part of a destination's status that follows from the history and the passwords."""
        runs, repository_id = self._context.store.runs, destination.repository_id
        recent = runs.recent(plan.id, RUNS_NEEDED, repository_id, RunKind.BACKUP)
        attempts = [run for run in recent if run.outcome is not Outcome.RUNNING]
        last_backup = next((run for run in attempts if run.counts_as_backup), None)
        last_backup = last_backup or runs.last_backup(plan.id, repository_id)
        entry = DestinationStatus(
            destination,
            last_backup=last_backup,
            last_run=next(iter(attempts), None),
            next_run=next_run(plan, last_backup, attempts, now, at=destination),
            problem=standing_problem(attempts),
            unfinished=unfinished_backup(attempts),
        )
        failed = next((run for run in attempts if run.outcome is Outcome.FAILED), None)
        if entry.problem and failed and self.has_gone(entry.problem, failed, destination):
            return replace(entry, problem=None, unfinished=entry.last_run)
        return entry

    def has_gone(self, problem: Problem, run: Run, destination: Destination) -> bool:
        """Whether the run failed only for want of a password that is at hand now."""
        if problem.reason is Reason.PASSWORD_WRONG:
            given = self._context.store.state.key(destination.repository_id).get().password_given
            return given is not None and run.started < given <= self._context.now()
        lacked_password = problem.reason in _LACKING_A_PASSWORD
        return lacked_password and self._context.passwords.is_at_hand(destination)

    def look(
        self, plan: Plan, destination: Destination, is_due: bool
    ) -> tuple[Availability, Problem | None]:
        """Whether the destination is present, and what a backup that is due there waits for."""
        schedule = plan.settings.schedule
        is_folder = not (destination.drive or destination.location.is_remote)
        remote = _is_on_network(destination)
        matter = remote or (is_due and (schedule.needs_mains or schedule.needs_unmetered))
        conditions = read_conditions() if matter else Conditions()
        # Touching a share without a network can hang.
        is_cut_off = remote and conditions.offline
        availability = Availability() if is_cut_off else self._availability.look(destination)
        if not is_due:
            return availability, None
        # The command before a backup may be what mounts the folder, from who knows where.
        may_appear = is_folder and not availability.present and bool(plan.settings.commands.before)
        at_start = StartConditions(
            present=availability.present or may_appear,
            remote=remote,
            on_battery=conditions.on_battery,
            # Asked again, since looking may have woken an automount.
            metered=conditions.metered and (may_appear or _is_on_network(destination)),
            offline=conditions.offline,
            keyring_starting=availability.present
            and self._context.passwords.keyring_problem(destination) is Reason.KEYRING_NOT_STARTED,
        )
        return availability, obstacle(schedule, destination, at_start)

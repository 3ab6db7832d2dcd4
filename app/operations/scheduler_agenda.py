"""Feeds the schedule's rules, so that the status shows exactly what the scheduler will do."""

from datetime import datetime

from app.desktop.conditions import Conditions, read_conditions
from app.desktop.mount_table import MountTable
from app.errors import HaypileError, Problem, Reason
from app.model.plan import Destination, PasswordHome, Plan
from app.model.run import Outcome, Run, RunKind
from app.model.schedule import Surroundings
from app.model.status import DestinationStatus
from app.operations.access import Access
from app.operations.context import Context
from app.operations.history import History
from app.operations.status_presence import Lookout, Sighting
from app.rules.health import standing_problem
from app.rules.schedule import RUNS_NEEDED, next_run
from app.rules.schedule_obstacles import obstacle

_SHARES = {"nfs", "nfs4", "cifs", "smb3", "ceph", "fuse.sshfs", "fuse.rclone", "fuse.gvfsd-fuse"}


class Agenda:
    def __init__(self, context: Context):
        self._context = context
        self._history = History(context)
        self._lookout = Lookout(Access(context))

    def running(self) -> list[Run]:
        """In any process. Runs whose process died are marked as interrupted first."""
        if not self._context.store.runs.unfinished():
            return []
        self._history.settle()
        return self._context.store.runs.unfinished()

    def entry(self, plan: Plan, destination: Destination, now: datetime) -> DestinationStatus:
        """What the history alone tells."""
        runs, repository_id = self._context.store.runs, destination.repository_id
        recent = runs.recent(plan.id, RUNS_NEEDED, repository_id, RunKind.BACKUP)
        attempts = [run for run in recent if run.outcome is not Outcome.RUNNING]
        last_backup = next((run for run in attempts if run.counts_as_backup), None)
        last_backup = last_backup or runs.last_backup(plan.id, repository_id)
        return DestinationStatus(
            destination,
            last_backup=last_backup,
            last_run=next(iter(attempts), None),
            next_run=next_run(plan, last_backup, attempts, now),
            problem=standing_problem(attempts),
        )

    def look(
        self, plan: Plan, destination: Destination, is_due: bool
    ) -> tuple[Sighting, Problem | None]:
        """What is at the destination, and what a backup that is due there waits for."""
        schedule = plan.settings.schedule
        is_folder = not (destination.drive or destination.server)
        is_share = is_folder and MountTable().holding(destination.folder).kind in _SHARES
        remote = is_share or destination.server is not None
        matter = remote or (is_due and (schedule.needs_mains or schedule.needs_unmetered))
        conditions = read_conditions() if matter else Conditions()
        # Touching a share without a network can hang.
        sighting = Sighting() if remote and conditions.offline else self._lookout.look(destination)
        if not is_due:
            return sighting, None
        around = Surroundings(
            # The command before a backup may be what mounts the folder.
            present=sighting.present or (is_folder and bool(plan.settings.commands.before)),
            remote=remote,
            on_battery=conditions.on_battery,
            metered=conditions.metered,
            offline=conditions.offline,
            keyring_starting=sighting.present
            and self.keyring_trouble(destination) is Reason.KEYRING_NOT_STARTED,
        )
        return sighting, obstacle(schedule, destination, around)

    def keyring_trouble(self, destination: Destination) -> Reason | None:
        """Why the keyring would not give the password. Neither a dialog nor a command is run."""
        passwords = self._context.passwords
        if destination.password_home is PasswordHome.KEYRING and not passwords.is_overridden():
            try:
                passwords.get(destination, may_prompt=False)
            except HaypileError as error:
                return error.reason
        return None

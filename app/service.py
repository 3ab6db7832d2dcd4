"""The front ends' only door to the application.

Every call is safe on any thread, and raises HaypileError. Those that return a Job return at
once; the others may wait for a disk or the keyring, so the window makes them off its own thread.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from app.borg.tasks import RunBorg
from app.catalog.view import BackupsView
from app.desktop.file_manager import FileManager
from app.desktop.folders import Folders
from app.desktop.sleep import holding_off_sleep
from app.events import JobKind
from app.jobs import RunningJob
from app.model.plan import Destination, Plan
from app.model.run import RunDetails
from app.operations.access import Access
from app.operations.approvals import Approvals
from app.operations.backup import Backups
from app.operations.browse import Browse
from app.operations.context import Context
from app.operations.erase import Erasing
from app.operations.history import History
from app.operations.mass_changes import MassChanges
from app.operations.mounts import Mounts
from app.operations.parity import Parity
from app.operations.passwords import Passwords
from app.operations.plans import Plans
from app.operations.prune import Pruning
from app.operations.restore import Restores
from app.operations.survey import Surveys

if TYPE_CHECKING:
    from app.operations.destinations import Destinations
    from app.operations.drives import Drives
    from app.operations.importing import Imports
    from app.operations.keys import Keys
    from app.operations.notifier import Notifier
    from app.operations.preferences import Preferences
    from app.operations.recovery import Recovery
    from app.operations.repair import Repairs
    from app.operations.scheduler import Scheduler
    from app.operations.servers import Servers
    from app.operations.status import Statuses
    from app.operations.verify import Checks

__all__ = ["BackupsView", "Service"]


def _utc_now() -> datetime:
    return datetime.now(UTC)


class Service:
    def __init__(self, interactive: bool = True, clock: Callable[[], datetime] = _utc_now):
        """Only an interactive service lets the keyring open its dialog."""
        self._context = context = Context(Folders.from_environment(), clock, interactive)
        self._interactive = interactive
        self.now = clock
        self.settings_recovery = context.store.recovery
        self.subscribe = context.subscribe
        self.jobs = context.jobs
        self.plans = Plans(context)
        self.passwords = Passwords(context)
        self.survey = Surveys(context)
        self.backups = Backups(context, self._around_backup)
        self.commands = Approvals(context)
        self.mass_changes = MassChanges(context)
        self.pruning = Pruning(context)
        self.erasing = Erasing(context)
        self.parity = Parity(context)
        context.subscribe(self.parity.hear)  # First, so that no drive is ejected before it.
        self.history = History(context)
        self.browse = Browse(context)
        self.mounts = Mounts(context)
        self.restores = Restores(context, self.mounts)
        self.file_manager = FileManager()

    # Most commands need none of these, and start sooner without them.

    @cached_property
    def status(self) -> "Statuses":
        from app.operations.status import Statuses

        return Statuses(self._context)

    @cached_property
    def destinations(self) -> "Destinations":
        from app.operations.destinations import Destinations

        return Destinations(self._context)

    @cached_property
    def imports(self) -> "Imports":
        from app.operations.importing import Imports

        return Imports(self._context, self._interactive)

    @cached_property
    def checks(self) -> "Checks":
        from app.operations.verify import Checks

        return Checks(self._context)

    @cached_property
    def repairs(self) -> "Repairs":
        from app.operations.repair import Repairs

        return Repairs(self._context)

    @cached_property
    def servers(self) -> "Servers":
        from app.operations.servers import Servers

        return Servers(self._context)

    @cached_property
    def recovery(self) -> "Recovery":
        from app.operations.recovery import Recovery

        return Recovery(self._context)

    @cached_property
    def keys(self) -> "Keys":
        from app.operations.keys import Keys

        return Keys(self._context)

    @cached_property
    def drives(self) -> "Drives":
        from app.operations.drives import Drives

        return Drives(self._context)

    @cached_property
    def scheduler(self) -> "Scheduler":
        from app.operations.scheduler import Scheduler

        return Scheduler(
            self._context, self.backups, self.erasing, self.parity, self.status, self.drives
        )

    @cached_property
    def notifier(self) -> "Notifier":
        from app.operations.notifier import Notifier

        return Notifier(self._context, self.status, self.drives)

    @cached_property
    def preferences(self) -> "Preferences":
        from app.operations.preferences import Preferences

        return Preferences(self._context)

    def run_borg(self, plan: Plan, repository_id: str, arguments: list[str]) -> int:
        """Borg's command line on our terminal, under Borg's locks alone. Returns its exit code."""

        def work(job: RunningJob) -> int:
            repo = Access(self._context).repo_for_borg(plan.at(repository_id))
            return job.run(RunBorg(repo, tuple(arguments)), in_foreground=True)

        return self.jobs.submit(JobKind.OTHER, plan.id, "", work).wait()

    def close(self) -> None:
        """Stops all work in order, and closes the mounts that this process opened."""
        for watcher in ("scheduler", "notifier"):
            if watcher in vars(self):
                getattr(self, watcher).stop()
        self.jobs.close()
        self.mounts.close()
        self._context.store.close()

    def _around_backup(
        self,
        job: RunningJob,
        plan: Plan,
        destination: Destination,
        back_up: Callable[[], RunDetails],
    ) -> RunDetails:
        with holding_off_sleep():
            details = self.erasing.around_backup(job, back_up)
            self.pruning.after_backup(job, plan, destination, details)
        return details

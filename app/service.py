"""The front ends' only door to the application, and the one place where its parts are built.

Every call is safe on any thread, and raises HaypileError. Those that return a Job return at
once; the others may wait for a disk or the keyring, so the window makes them off its own thread.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from app.catalog.view import BackupsView
from app.decoder.client import Decoder
from app.decoder.pool import Decoders
from app.desktop.file_manager import FileManager
from app.desktop.folders import Folders
from app.domain.errors import HaypileError, Reason
from app.domain.events import Job, JobKind
from app.domain.location import Cloud
from app.domain.plan import Plan
from app.jobs.running_job import RunningJob
from app.jobs.tasks import BreakForeignLock, RunBorg
from app.operations.backup.mass_changes import MassChanges
from app.operations.backup.prune import Pruning
from app.operations.backup.reports import Reports
from app.operations.backup.room import Room
from app.operations.backup.rule_drafts import RuleDrafts
from app.operations.backup.run import Backups
from app.operations.backup.storage import Storage
from app.operations.destinations.connect import Connector
from app.operations.destinations.drives import Drives
from app.operations.destinations.edit import Destinations
from app.operations.destinations.imported import ImportedDestinations
from app.operations.integrity.parity import Parity
from app.operations.plans.approvals import Approvals
from app.operations.plans.edit import Plans
from app.operations.plans.erase import Erasing
from app.operations.plans.heartbeats import Heartbeats
from app.operations.restore.mounts import Mounts
from app.operations.scheduling.preferences import Preferences
from app.operations.shared.access import RepositoryAccess
from app.operations.shared.availability import AvailabilityProbe
from app.operations.shared.catalogs import Catalogs
from app.operations.shared.check_state import CheckStateStore
from app.operations.shared.context import Context
from app.operations.shared.history import History
from app.operations.shared.scratch import Scratch, choose_folders, obstacle_in
from app.shortages import guard_thread_starts

if TYPE_CHECKING:
    from app.operations.destinations.choice import DestinationChoice
    from app.operations.destinations.clouds import Clouds
    from app.operations.destinations.keys import Keys
    from app.operations.destinations.passwords import Passwords
    from app.operations.destinations.servers import Servers
    from app.operations.integrity.checks import Checks
    from app.operations.integrity.repair import Repairs
    from app.operations.plans.importing import Imports
    from app.operations.plans.older_copies import OlderCopies
    from app.operations.plans.recovery import Recovery
    from app.operations.plans.survey import Surveys
    from app.operations.restore.browse import Browse
    from app.operations.restore.run import Restores
    from app.operations.restore.thumbnails import Thumbnails
    from app.operations.restore.undo import Undoing
    from app.operations.restore.whereabouts import Whereabouts
    from app.operations.scheduling.agenda import Agenda
    from app.operations.scheduling.notifier import Notifier
    from app.operations.scheduling.scheduler import Scheduler
    from app.operations.scheduling.status import Statuses

__all__ = ["BackupsView", "Decoder", "Scratch", "Service", "Whereabouts"]


def _utc_now() -> datetime:
    return datetime.now(UTC)


class Service:
    def __init__(
        self,
        interactive: bool = True,
        clock: Callable[[], datetime] = _utc_now,
        scratch: Scratch = Scratch.NEVER,
    ):
        """Only an interactive service lets the keyring open its dialog."""
        guard_thread_starts()
        folders = choose_folders(Folders.from_environment(), scratch)
        self._context = context = Context(folders, clock, interactive)
        self.home_problem = folders.obstacle
        """Set if the home folder cannot be written, so that this service can only restore."""
        self._interactive = interactive
        self.now = clock
        self.settings_recovery = context.store.recovery
        self.subscribe = context.subscribe
        self.jobs = context.jobs
        self.file_manager = FileManager()
        self.decoders = Decoders()

        self._access = access = RepositoryAccess(context)
        self._catalogs = catalogs = Catalogs(context, access)
        check_states = CheckStateStore(context)
        self._availability = availability = AvailabilityProbe(access)
        self._connector = connector = Connector(context)
        self.history = History(context)
        self._shared = shared = context, access, catalogs, self.history, check_states
        self._imported = imported = ImportedDestinations(*shared, connector)

        self.destinations = Destinations(context, connector)
        self.heartbeats = Heartbeats(context)
        self.reports = Reports(context, self.heartbeats, interactive)
        self.plans = Plans(context, connector, self.destinations, self.heartbeats)
        self.approvals = Approvals(context)
        self.parity = Parity(*shared, availability)
        self.erasing = Erasing(*shared, availability, self.parity)
        self.mass_changes = MassChanges(*shared)
        self.pruning = Pruning(*shared, self.mass_changes, self.parity)
        self.rule_drafts = RuleDrafts(context, self.pruning)
        self.storage = Storage(*shared, availability, self.pruning)
        self.room = Room(context, self.storage, self.pruning)
        self.backups = Backups(
            *shared,
            imported,
            self.approvals,
            self.erasing,
            self.mass_changes,
            self.pruning,
            self.room,
            self.parity,
            self.reports,
        )
        self.mounts = Mounts(*shared)
        self.drives = Drives(*shared, self.mounts.current)
        self.preferences = Preferences(context)

    # These are imported and built on first use, which saves start-up time and memory.

    @cached_property
    def browse(self) -> "Browse":
        from app.operations.restore.browse import Browse

        return Browse(*self._shared)

    @cached_property
    def undoing(self) -> "Undoing":
        from app.operations.restore.undo import Undoing

        return Undoing(*self._shared)

    @cached_property
    def restores(self) -> "Restores":
        from app.operations.restore.run import Restores

        return Restores(*self._shared, self.plans, self.mounts, self.undoing)

    @cached_property
    def destination_choice(self) -> "DestinationChoice":
        from app.operations.destinations.choice import DestinationChoice

        return DestinationChoice(*self._shared)

    @cached_property
    def survey(self) -> "Surveys":
        from app.operations.plans.survey import Surveys

        return Surveys(*self._shared)

    @cached_property
    def passwords(self) -> "Passwords":
        from app.operations.destinations.passwords import Passwords

        return Passwords(*self._shared, self._imported)

    @cached_property
    def keys(self) -> "Keys":
        from app.operations.destinations.keys import Keys

        return Keys(*self._shared)

    @cached_property
    def recovery(self) -> "Recovery":
        from app.operations.plans.recovered import RecoveredPlans
        from app.operations.plans.recovery import Recovery

        recovered = RecoveredPlans(self._context)
        return Recovery(self._context, self.plans, self._connector, recovered, self.approvals)

    @cached_property
    def imports(self) -> "Imports":
        from app.operations.plans.importing import Imports

        return Imports(*self._shared, self.heartbeats, self._interactive)

    @cached_property
    def checks(self) -> "Checks":
        from app.operations.integrity.checks import Checks

        return Checks(*self._shared)

    @cached_property
    def repairs(self) -> "Repairs":
        from app.operations.integrity.repair import Repairs

        return Repairs(*self._shared, self.checks, self.parity)

    @cached_property
    def thumbnails(self) -> "Thumbnails":
        from app.operations.restore.thumbnails import Thumbnails

        return Thumbnails(*self._shared)

    @cached_property
    def servers(self) -> "Servers":
        from app.operations.destinations.servers import Servers

        return Servers(self._context)

    @cached_property
    def clouds(self) -> "Clouds":
        from app.operations.destinations.clouds import Clouds

        return Clouds(self._context)

    @cached_property
    def _agenda(self) -> "Agenda":
        from app.operations.scheduling.agenda import Agenda

        return Agenda(*self._shared, self._availability)

    @cached_property
    def status(self) -> "Statuses":
        from app.operations.scheduling.status import Statuses

        return Statuses(self._context, self._agenda, self.approvals, self.heartbeats)

    @cached_property
    def scheduler(self) -> "Scheduler":
        from app.operations.scheduling.due_checks import DueChecks
        from app.operations.scheduling.scheduler import Scheduler

        checks = DueChecks(self._context, self._agenda, self.checks)
        work = self.backups, self.erasing, self.parity, checks
        return Scheduler(self._context, self._agenda, *work, self.drives)

    @cached_property
    def notifier(self) -> "Notifier":
        from app.operations.scheduling.notifier import Notifier

        return Notifier(self._context, self.status, self.drives, self.preferences)

    @cached_property
    def older_copies(self) -> "OlderCopies":
        from app.operations.plans.older_copies import OlderCopies

        return OlderCopies(*self._shared, self.erasing, self.parity)

    def break_foreign_lock(self, plan: Plan, repository_id: str) -> Job[None]:
        """The answer to DESTINATION_LOCKED. It leaves any other lock alone."""

        def work(job: RunningJob) -> None:
            job.run(BreakForeignLock(self._access.spec_for_job(job, plan.at(repository_id))))

        return self.jobs.submit(JobKind.OTHER, plan.id, "", work)

    def is_home_writable(self) -> bool:
        return not obstacle_in(Folders.from_environment())

    def run_borg(self, plan: Plan, repository_id: str, arguments: list[str]) -> int:
        """Borg's command line on our terminal, under Borg's locks alone. Returns its exit code."""

        def work(job: RunningJob) -> int:
            if isinstance(location := plan.at(repository_id).location, Cloud):
                raise HaypileError(Reason.CLOUD_WITHOUT_BORG, location.address)
            repo = self._access.spec_without_local_key(plan.at(repository_id))
            return job.run(RunBorg(repo, tuple(arguments)), in_foreground=True)

        return self.jobs.submit(JobKind.OTHER, plan.id, "", work).wait()

    def close(self) -> None:
        """Stops all work cleanly, and closes the mounts that this process opened."""
        for watcher in ("scheduler", "notifier"):
            if watcher in vars(self):
                getattr(self, watcher).stop()
        self.jobs.close()
        self.decoders.close()
        self.mounts.close()
        self.reports.wait()
        self._context.store.close()

"""The answer to "are my files safe?", for a plan and for each of its destinations."""

from dataclasses import field
from datetime import date, datetime
from enum import StrEnum

from app.domain.checks import CheckState
from app.domain.destination import Destination
from app.domain.due import ended
from app.domain.errors import Problem, Reason
from app.domain.heartbeat import HeartbeatStatus
from app.domain.keys import KeyState
from app.domain.location import Space
from app.domain.mass_change import MassChange
from app.domain.plan import Plan
from app.domain.run import Outcome, Run, RunKind
from app.domain.values import frozen


class Health(StrEnum):
    SAFE = "safe"
    WORKING = "working"
    WAITING = "waiting"
    ATTENTION = "attention"


class Cause(StrEnum):
    """Why a plan has its health. The values are printed as JSON, so they never change."""

    BACKED_UP = "safe.backed-up"
    CHECKING = "safe.checking"
    FOREIGN = "safe.foreign"

    BACKING_UP = "working.backing-up"
    PRUNING = "working.pruning"
    RESTORING = "working.restoring"
    ERASING = "working.erasing"
    REPAIRING = "working.repairing"

    NO_BACKUP_YET = "waiting.no-backup-yet"
    PAUSED = "waiting.paused"
    INTERRUPTED = "waiting.interrupted"
    BLOCKED = "waiting.blocked"
    RECOVERED = "waiting.recovered"

    DAMAGED = "attention.damaged"
    CHECK_FAILED = "attention.check-failed"
    MASS_CHANGE = "attention.mass-change"
    FAILED = "attention.failed"
    COMMANDS_UNAPPROVED = "attention.commands-unapproved"
    IMPORT_UNANSWERED = "attention.import-unanswered"
    OUTPUT_FAILED = "attention.output-failed"
    COMMAND_FAILED = "attention.command-failed"
    SOURCE_MISSING = "attention.source-missing"
    OVERDUE = "attention.overdue"
    PRUNING_FAILED = "attention.pruning-failed"
    FILLING_UP = "attention.filling-up"
    MOUNT_UNDECIDED = "attention.mount-undecided"
    MOUNT_ABSENT = "attention.mount-absent"
    FILES_SKIPPED = "attention.files-skipped"

    @property
    def health(self) -> Health:
        return Health(self.value.partition(".")[0])


@frozen
class MissingMount:
    """A mount inside a source that the last backup lacks."""

    path: bytes
    absent_since: datetime | None = None
    """None if it is mounted, and the user has yet to add or exclude it."""
    is_vault: bool = False
    overdue: bool = False

    @property
    def needs_an_answer(self) -> bool:
        return self.overdue or self.absent_since is None


@frozen
class DestinationStatus:
    destination: Destination
    present: bool = False
    """Whether it can be reached. A drive that is plugged in counts, mounted or not."""
    space: Space | None = None
    stored: int | None = None
    """Bytes that all backups there take, as of this plan's last backup."""
    last_backup: Run | None = None
    """The last run that counts as a backup."""
    last_run: Run | None = None
    """The last attempt at a backup that has ended, however it ended."""
    next_run: datetime | None = None
    """Never in the past: for a backup that is due, it is now. None without a schedule."""
    working: RunKind | None = None
    """What this process or another is doing there."""
    waiting: Problem | None = None
    """What a backup that is due waits for."""
    problem: Problem | None = None
    """Why the last attempt gave no backup, when waiting will not help."""
    unfinished: Run | None = None
    """An attempt since the last backup that did not finish, and has left nothing to fix."""
    pruning_problem: Problem | None = None
    overdue: bool = False
    filling_up: bool = False
    check_state: CheckState = field(default_factory=CheckState)
    key: KeyState = field(default_factory=KeyState)
    checking: bool = False
    """Whether this process is checking it. A check yields to other jobs, so is not `working`."""
    mass_change: MassChange | None = None
    mounts: tuple[MissingMount, ...] = ()

    @property
    def command_problem(self) -> Problem | None:
        """Why the command after the last backup failed, though that backup is good."""
        run = self.last_run
        problem = run.problem if run and run.counts_as_backup else None
        about_commands = (Reason.COMMAND_FAILED, Reason.COMMAND_TIMED_OUT)
        return problem if problem and problem.reason in about_commands else None

    @property
    def is_up_to_date(self) -> bool:
        """Whether it has a backup, and none has been missed since."""
        run = self.last_run
        missed = run and not (run.counts_as_backup or run.outcome is Outcome.CANCELLED)
        is_behind = missed or self.unfinished or self.problem or self.waiting or self.overdue
        return self.last_backup is not None and not is_behind

    def cause_of(self, problem: Problem) -> tuple[Reason, str]:
        """Equal for problems, here or at another destination, that one remedy ends."""
        is_shared = problem.reason.is_shared or problem.reason is Reason.PASSWORD_NEEDED
        return problem.reason, "" if is_shared else self.destination.repository_id

    def last_backup_or_added(self, plan: Plan) -> datetime:
        """The time of its last backup or, with none, when it joined the plan."""
        if self.last_backup:
            return self.last_backup.started
        return self.destination.added or plan.created


@frozen
class PlanStatus:
    plan: Plan
    cause: Cause
    destinations: tuple[DestinationStatus, ...]
    subject: DestinationStatus | None = None
    """The destination that the cause is about."""
    problem: Problem | None = None
    """What went wrong there, or what it waits for."""
    last_backup: Run | None = None
    """The last run that counts as a backup, at any destination."""
    next_run: datetime | None = None
    paused_until: datetime | None = None
    """Set only while the pause lasts."""
    fraction: float | None = None
    """The progress of the work, if this process is doing it."""
    heartbeat: HeartbeatStatus | None = None
    """It has no part in the plan's health: the files are as safe without it."""

    @property
    def health(self) -> Health:
        return self.cause.health

    @property
    def overdue(self) -> bool:
        """Independent of `cause`, so it stays true while a backup is catching up."""
        return any(each.overdue for each in self.destinations)

    @property
    def up_to_date(self) -> tuple[DestinationStatus, ...]:
        return tuple(each for each in self.destinations if each.is_up_to_date)

    @property
    def interrupted(self) -> tuple[DestinationStatus, ...]:
        """An unfinished backup is old news once another destination has had a later one."""
        latest = self.last_backup
        return tuple(
            each
            for each in self.destinations
            if each.unfinished and not (latest and latest.started > ended(each.unfinished))
        )

    @property
    def failed_checks(self) -> tuple[DestinationStatus, ...]:
        """One for each cause, and none for a cause that is told as a backup's failure."""
        told = {each.cause_of(each.problem) for each in self.destinations if each.problem}
        failed = {
            each.cause_of(failure): each
            for each in reversed(self.destinations)
            if (failure := each.check_state.failure)
        }
        return tuple(each for cause, each in failed.items() if cause not in told)

    @property
    def blocked(self) -> tuple[DestinationStatus, ...]:
        """The destinations that wait, unless the schedule reaches another one."""
        goes_on = any(each.next_run and not each.waiting for each in self.destinations)
        return () if goes_on else tuple(each for each in self.destinations if each.waiting)

    @property
    def mass_change(self) -> MassChange | None:
        """The unanswered warning, preferably from a destination that is present."""
        ordered = sorted(self.destinations, key=lambda each: not each.present)
        return next((each.mass_change for each in ordered if each.mass_change), None)

    @property
    def mounts(self) -> tuple[MissingMount, ...]:
        """Prefers destinations that are present: an absent drive's list may be outdated."""
        here = [each for each in self.destinations if each.present] or [
            each for each in self.destinations if each.last_backup == self.last_backup
        ]
        return tuple({mount.path: mount for each in here for mount in each.mounts}.values())

    @property
    def skipped_files(self) -> int:
        """How many files the last backup skipped. The notes of `last_backup` name them."""
        return self.last_backup.skipped if self.last_backup else 0


@frozen
class Growth:
    repository_id: str
    days: tuple[tuple[date, int], ...]
    """Bytes added on each local day, oldest first and ending today."""

"""Which troubles cause a desktop notification, and when.

- Success causes none, and neither does waiting for less than a day.
- A trouble is shown when it begins, and then as a reminder every few days while it lasts.
- A trouble that ends and returns is shown at most once a day.
- An overdue backup first gets a little time to catch up, if nothing blocks it.
- If the user started a backup, its failure is always shown.
- A cause that is the same at every destination of a plan is shown once.
- With drives that are used in turn, the user is not asked to plug in the absent one.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from enum import StrEnum

from app.domain.destination import Destination
from app.domain.errors import Problem, Reason
from app.domain.health import is_rotated_out
from app.domain.mass_change import MassChange
from app.domain.plan import Plan, Role
from app.domain.run import Outcome, Run
from app.domain.status import DestinationStatus, MissingMount, PlanStatus
from app.domain.values import frozen


class NoticeKind(StrEnum):
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    SOURCE_MISSING = "source-missing"
    FILES_SKIPPED = "files-skipped"
    MOUNT_LACKED = "mount-lacked"
    PRUNING_FAILED = "pruning-failed"
    DAMAGED = "damaged"
    CHECK_FAILED = "check-failed"
    MASS_CHANGE = "mass-change"
    COMMAND_FAILED = "command-failed"
    OVERDUE = "overdue"
    FILLING_UP = "filling-up"
    ROOM_MADE = "room-made"
    PLUG_IN = "plug-in"
    READY_TO_EJECT = "ready-to-eject"
    SAFE_TO_UNPLUG = "safe-to-unplug"
    EJECT_FAILED = "eject-failed"


class NoticeAction(StrEnum):
    OPEN = "default"
    """The notification protocol's name for a click on the notification itself."""
    BACK_UP = "back-up"
    ENTER_PASSWORD = "enter-password"
    SHOW_FILES = "show-files"
    FREE_SPACE = "free-space"
    EJECT = "eject"
    SHOW_CHANGES = "show-changes"
    RESTORE_FROM_BEFORE = "restore-from-before"
    THAT_WAS_ME = "that-was-me"


@frozen
class Notice:
    kind: NoticeKind
    plan: Plan
    destination: Destination
    problem: Problem | None = None
    amount: int = 0
    """The files skipped, the days without a backup, or the bytes left."""
    change: MassChange | None = None
    mount: MissingMount | None = None
    removal: Run | None = None
    done: tuple[Destination, ...] = ()
    """The plan's other destinations that are up to date."""

    @property
    def is_about_plan(self) -> bool:
        """Whether it would be the same at the plan's other destinations."""
        if self.kind in (NoticeKind.FAILED, NoticeKind.SOURCE_MISSING, NoticeKind.COMMAND_FAILED):
            return self.problem is not None and self.problem.reason.is_shared
        return self.kind is NoticeKind.FILES_SKIPPED


@frozen
class NoticeText:
    """Plain text, never markup."""

    title: str
    body: str
    actions: tuple[tuple[NoticeAction, str], ...]


class NoticeStage(StrEnum):
    HELD_BACK = "held-back"
    TOLD = "told"
    OVER = "over"


@frozen
class NoticeRecord:
    """What is remembered about one trouble, so that it is not shown again and again."""

    topic: str
    kind: NoticeKind
    stage: NoticeStage
    since: datetime
    """When it was last shown, or else when it was first held back."""


@frozen
class NoticeChoices:
    problems: bool = True
    """Failed, incomplete and overdue backups, and destinations that fill up."""
    drives: bool = True
    """When to plug a drive in, and when it is safe to unplug."""


QUIET = timedelta(days=1)
TIME_TO_CATCH_UP = timedelta(minutes=30)
REMINDERS = {
    NoticeKind.FAILED: timedelta(days=7),
    NoticeKind.INTERRUPTED: timedelta(days=7),
    NoticeKind.SOURCE_MISSING: timedelta(days=7),
    NoticeKind.FILES_SKIPPED: timedelta(days=30),
    NoticeKind.MOUNT_LACKED: timedelta(days=30),
    NoticeKind.PRUNING_FAILED: timedelta(days=7),
    NoticeKind.DAMAGED: timedelta(days=3),
    NoticeKind.CHECK_FAILED: timedelta(days=7),
    NoticeKind.MASS_CHANGE: timedelta(days=1),
    NoticeKind.COMMAND_FAILED: timedelta(days=7),
    NoticeKind.OVERDUE: timedelta(days=3),
    NoticeKind.FILLING_UP: timedelta(days=7),
    NoticeKind.PLUG_IN: timedelta(days=7),
}


@frozen
class Trouble:
    notice: Notice
    may_pass: bool = False
    asked_for: bool = False

    @property
    def topic(self) -> str:
        notice = self.notice
        if notice.change:
            return f"{notice.plan.id}/{notice.kind}/{notice.change.good}"
        if notice.mount:
            return f"{notice.plan.id}/{notice.kind}/{notice.mount.path.hex()}"
        # A failure for a new reason is a new topic. Being overdue for a new reason is not.
        reason = notice.problem.reason if notice.problem else ""
        cause = reason if notice.kind is NoticeKind.FAILED else ""
        # Plans that share a destination get one notice about its space, absence or damage.
        shared = notice.kind in (NoticeKind.FILLING_UP, NoticeKind.PLUG_IN, NoticeKind.DAMAGED)
        plan_id = "" if shared else notice.plan.id
        place = "" if notice.is_about_plan else notice.destination.repository_id
        return f"{plan_id}/{place}/{notice.kind}/{cause}"


@frozen
class Decision:
    tell: tuple[Trouble, ...]
    records: tuple[NoticeRecord, ...]
    """The records to store. `after_showing` updates them for each notice that is shown."""


def troubles(
    statuses: Iterable[PlanStatus],
    choices: NoticeChoices,
    now: datetime,
    asked_for: Collection[int] = (),
) -> list[Trouble]:
    """`asked_for` holds the ids of runs that the user started and that have just ended."""
    found: dict[str, Trouble] = {}
    for status in statuses:
        plan = status.plan
        if plan.role is not Role.ACTIVE:
            continue
        for entry in status.destinations:
            asked = entry.last_run is not None and entry.last_run.id in asked_for
            here = (*_of_runs(status, entry, asked), *_of_destination(status, entry, now))
            for trouble in (*here, *_of_mass_change(status, entry), *_of_mounts(status, entry)):
                kind = trouble.notice.kind
                is_unneeded = kind is NoticeKind.PLUG_IN and is_rotated_out(
                    entry, status.destinations
                )
                wanted = is_wanted(kind, choices) and not is_unneeded
                if wanted and (trouble.asked_for or trouble.topic not in found):
                    found[trouble.topic] = trouble
    return list(found.values())


def is_wanted(kind: NoticeKind, choices: NoticeChoices) -> bool:
    about_drives = (NoticeKind.PLUG_IN, NoticeKind.READY_TO_EJECT, NoticeKind.SAFE_TO_UNPLUG)
    return choices.drives if kind in about_drives else choices.problems


def decide(current: Iterable[Trouble], records: Iterable[NoticeRecord], now: datetime) -> Decision:
    known = {record.topic: record for record in records}
    tell, kept = [], []
    for trouble in current:
        record = known.pop(trouble.topic, None)
        if record is None and trouble.may_pass:
            record = NoticeRecord(trouble.topic, trouble.notice.kind, NoticeStage.HELD_BACK, now)
        if record is None or _is_time(trouble, record, now):
            tell.append(trouble)
        if record:
            kept.append(record)
    kept += [
        replace(record, stage=NoticeStage.OVER)
        for record in known.values()
        if record.stage is not NoticeStage.HELD_BACK
        and abs(now - record.since) < _quiet_after(record)
    ]
    return Decision(tuple(tell), tuple(kept))


def after_showing(
    records: Iterable[NoticeRecord], trouble: Trouble, now: datetime
) -> tuple[NoticeRecord, ...]:
    others = (record for record in records if record.topic != trouble.topic)
    return (*others, NoticeRecord(trouble.topic, trouble.notice.kind, NoticeStage.TOLD, now))


def _is_time(trouble: Trouble, record: NoticeRecord, now: datetime) -> bool:
    if trouble.asked_for:
        return True
    # A clock that was set back must not silence anything until it has caught up.
    age = abs(now - record.since)
    match record.stage:
        case NoticeStage.HELD_BACK:
            return not trouble.may_pass or age >= TIME_TO_CATCH_UP
        case NoticeStage.TOLD:
            return age >= REMINDERS[trouble.notice.kind]
        case NoticeStage.OVER:
            return age >= _quiet_after(record)


def _quiet_after(record: NoticeRecord) -> timedelta:
    """Longer for low space: that is unknown while a drive is away, so each return looks new."""
    return REMINDERS[record.kind] if record.kind is NoticeKind.FILLING_UP else QUIET


def _of_runs(status: PlanStatus, entry: DestinationStatus, asked: bool) -> Iterator[Trouble]:
    plan, destination, run, problem = status.plan, entry.destination, entry.last_run, entry.problem
    if failure := entry.command_problem:
        notice = Notice(NoticeKind.COMMAND_FAILED, plan, destination, failure)
        yield Trouble(notice, asked_for=asked)
    elif asked and run and run.outcome is not Outcome.CANCELLED:
        is_solved = run is entry.unfinished and run.outcome is Outcome.FAILED and not run.had_begun
        problem = problem or (None if is_solved else run.problem)
    if problem:
        kind = NoticeKind.FAILED
        if run and run.missing_sources and problem.reason is Reason.SOURCE_MISSING:
            kind = NoticeKind.SOURCE_MISSING
        elif run and run.lost_its_destination and problem is run.problem:
            kind = NoticeKind.INTERRUPTED
        elif problem.reason is Reason.DESTINATION_ABSENT and destination.drive:
            kind = NoticeKind.PLUG_IN
        done = tuple(
            each.destination for each in status.up_to_date if each is not entry and not each.working
        )
        yield Trouble(Notice(kind, plan, destination, problem, done=done), asked_for=asked)
    if entry.last_backup and (skipped := entry.last_backup.skipped):
        yield Trouble(Notice(NoticeKind.FILES_SKIPPED, plan, destination, amount=skipped))
    if entry.pruning_problem:
        yield Trouble(Notice(NoticeKind.PRUNING_FAILED, plan, destination, entry.pruning_problem))


def _of_mass_change(status: PlanStatus, entry: DestinationStatus) -> Iterator[Trouble]:
    """Every destination finds the same change, so only the first to find it gives a notice."""
    changes = [each.mass_change for each in status.destinations if each.mass_change]
    if (change := entry.mass_change) and change is min(changes, key=lambda c: c.changed_time):
        yield Trouble(Notice(NoticeKind.MASS_CHANGE, status.plan, entry.destination, change=change))


def _of_mounts(status: PlanStatus, entry: DestinationStatus) -> Iterator[Trouble]:
    for mount in entry.mounts:
        if mount.needs_an_answer and mount in status.mounts:
            yield Trouble(
                Notice(NoticeKind.MOUNT_LACKED, status.plan, entry.destination, mount=mount)
            )


def _of_destination(
    status: PlanStatus, entry: DestinationStatus, now: datetime
) -> Iterator[Trouble]:
    plan, destination = status.plan, entry.destination
    age = abs(now - entry.last_backup_or_added(plan))
    obstacle = entry.waiting or entry.problem
    if entry.overdue:
        notice = Notice(NoticeKind.OVERDUE, plan, destination, obstacle, age.days)
        yield Trouble(notice, may_pass=entry.working is not None or obstacle is None)
    elif destination.drive and entry.waiting and not entry.present and age >= QUIET:
        yield Trouble(Notice(NoticeKind.PLUG_IN, plan, destination))
    if entry.check_state.alarm:
        yield Trouble(Notice(NoticeKind.DAMAGED, plan, destination))
    elif entry in status.failed_checks:
        yield Trouble(Notice(NoticeKind.CHECK_FAILED, plan, destination, entry.check_state.failure))
    if entry.filling_up and entry.space:
        yield Trouble(Notice(NoticeKind.FILLING_UP, plan, destination, amount=entry.space.free))

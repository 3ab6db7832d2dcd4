"""Which troubles the user hears of, and when.

- Success is silent, and so is waiting for less than a day.
- A trouble is told when it begins, and again only after days, for as long as it lasts.
- One that comes and goes is told at most once a day.
- A backup that is overdue gets a little time to catch up first, if nothing holds it back.
- A backup that the user asked for always gets its answer.
- Of drives that are used in turn, nobody asks for the one that is away.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from app.errors import Reason
from app.model.notice import Memo, Notice, NoticeKind, Stage
from app.model.plan import Plan, Role
from app.model.preferences import NoticeChoices
from app.model.run import Outcome
from app.model.status import DestinationStatus, PlanStatus
from app.rules.health import is_off_duty

QUIET = timedelta(days=1)
TIME_TO_CATCH_UP = timedelta(minutes=30)
REMINDERS = {
    NoticeKind.FAILED: timedelta(days=7),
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


@dataclass(frozen=True)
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
        # Failing for a new reason is news. Being overdue for a new reason is not.
        reason = notice.problem.reason if notice.problem else ""
        cause = reason if notice.kind is NoticeKind.FAILED else ""
        # Plans that share a destination share its space, and its absence.
        shared = notice.kind in (NoticeKind.FILLING_UP, NoticeKind.PLUG_IN, NoticeKind.DAMAGED)
        plan_id = "" if shared else notice.plan.id
        return f"{plan_id}/{notice.destination.repository_id}/{notice.kind}/{cause}"


@dataclass(frozen=True)
class Decision:
    tell: tuple[Trouble, ...]
    memos: tuple[Memo, ...]
    """What to remember, before anything is told."""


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
        for place in status.destinations:
            asked = place.last_run is not None and place.last_run.id in asked_for
            here = (*_of_runs(plan, place, asked), *_of_place(plan, place, now))
            for trouble in (*here, *_of_mass_change(status, place), *_of_mounts(status, place)):
                kind = trouble.notice.kind
                spared = kind is NoticeKind.PLUG_IN and is_off_duty(place, status.destinations)
                wanted = is_wanted(kind, choices) and not spared
                if wanted and (trouble.asked_for or trouble.topic not in found):
                    found[trouble.topic] = trouble
    return list(found.values())


def is_wanted(kind: NoticeKind, choices: NoticeChoices) -> bool:
    about_drives = (NoticeKind.PLUG_IN, NoticeKind.READY_TO_EJECT, NoticeKind.SAFE_TO_UNPLUG)
    return choices.drives if kind in about_drives else choices.problems


def decide(current: Iterable[Trouble], memos: Iterable[Memo], now: datetime) -> Decision:
    known = {memo.topic: memo for memo in memos}
    tell, kept = [], []
    for trouble in current:
        memo = known.pop(trouble.topic, None)
        if memo is None and trouble.may_pass:
            memo = Memo(trouble.topic, trouble.notice.kind, Stage.HELD_BACK, now)
        if memo is None or _is_time(trouble, memo, now):
            tell.append(trouble)
        if memo:
            kept.append(memo)
    kept += [
        replace(memo, stage=Stage.OVER)
        for memo in known.values()
        if memo.stage is not Stage.HELD_BACK and abs(now - memo.since) < _quiet_after(memo)
    ]
    return Decision(tuple(tell), tuple(kept))


def after_telling(memos: Iterable[Memo], trouble: Trouble, now: datetime) -> tuple[Memo, ...]:
    others = (memo for memo in memos if memo.topic != trouble.topic)
    return (*others, Memo(trouble.topic, trouble.notice.kind, Stage.TOLD, now))


def _is_time(trouble: Trouble, memo: Memo, now: datetime) -> bool:
    if trouble.asked_for:
        return True
    # A clock that was set back must not silence anything until it has caught up.
    age = abs(now - memo.since)
    match memo.stage:
        case Stage.HELD_BACK:
            return not trouble.may_pass or age >= TIME_TO_CATCH_UP
        case Stage.TOLD:
            return age >= REMINDERS[trouble.notice.kind]
        case Stage.OVER:
            return age >= _quiet_after(memo)


def _quiet_after(memo: Memo) -> timedelta:
    """Free space is unknown while a drive is away, so each return would look like news."""
    return REMINDERS[memo.kind] if memo.kind is NoticeKind.FILLING_UP else QUIET


def _of_runs(plan: Plan, place: DestinationStatus, asked: bool) -> Iterator[Trouble]:
    destination, run, problem = place.destination, place.last_run, place.problem
    if failure := place.command_problem:
        notice = Notice(NoticeKind.COMMAND_FAILED, plan, destination, failure)
        yield Trouble(notice, asked_for=asked)
    elif asked and run and run.outcome is not Outcome.CANCELLED:
        problem = problem or run.problem
    if problem:
        kind = NoticeKind.FAILED
        if run and run.missing_sources and problem.reason is Reason.SOURCE_MISSING:
            kind = NoticeKind.SOURCE_MISSING
        elif problem.reason is Reason.DESTINATION_ABSENT and destination.drive:
            kind = NoticeKind.PLUG_IN
        yield Trouble(Notice(kind, plan, destination, problem), asked_for=asked)
    if place.last_backup and (skipped := place.last_backup.skipped):
        yield Trouble(Notice(NoticeKind.FILES_SKIPPED, plan, destination, amount=skipped))
    if place.pruning_problem:
        yield Trouble(Notice(NoticeKind.PRUNING_FAILED, plan, destination, place.pruning_problem))


def _of_mass_change(status: PlanStatus, place: DestinationStatus) -> Iterator[Trouble]:
    """Every destination finds the same change, and only the first to do so tells of it."""
    changes = [each.mass_change for each in status.destinations if each.mass_change]
    if (change := place.mass_change) and change is min(changes, key=lambda c: c.changed_time):
        yield Trouble(Notice(NoticeKind.MASS_CHANGE, status.plan, place.destination, change=change))


def _of_mounts(status: PlanStatus, place: DestinationStatus) -> Iterator[Trouble]:
    for mount in place.mounts:
        if mount.needs_an_answer and mount in status.mounts:
            yield Trouble(
                Notice(NoticeKind.MOUNT_LACKED, status.plan, place.destination, mount=mount)
            )


def _of_place(plan: Plan, place: DestinationStatus, now: datetime) -> Iterator[Trouble]:
    destination = place.destination
    age = abs(now - place.unchanged_since(plan))
    obstacle = place.waiting or place.problem
    if place.overdue:
        notice = Notice(NoticeKind.OVERDUE, plan, destination, obstacle, age.days)
        yield Trouble(notice, may_pass=place.working is not None or obstacle is None)
    elif destination.drive and place.waiting and not place.present and age >= QUIET:
        yield Trouble(Notice(NoticeKind.PLUG_IN, plan, destination))
    if place.proof.alarm:
        yield Trouble(Notice(NoticeKind.DAMAGED, plan, destination))
    elif place.proof.failure:
        yield Trouble(Notice(NoticeKind.CHECK_FAILED, plan, destination, place.proof.failure))
    if place.filling_up and place.space:
        yield Trouble(Notice(NoticeKind.FILLING_UP, plan, destination, amount=place.space.free))

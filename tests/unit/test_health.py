from dataclasses import replace
from datetime import timedelta

import pytest

from app.domain.checks import CheckState, DamageAlarm
from app.domain.errors import Problem, Reason
from app.domain.health import assess, is_filling_up, standing_problem
from app.domain.location import DriveFolder, Space
from app.domain.mass_change import Losses, MassChange
from app.domain.plan import Role, Settings
from app.domain.run import Outcome, RunKind
from app.domain.schedule import Frequency, Schedule
from app.domain.status import Cause, DestinationStatus, Health, MissingMount
from tests.support.timeline import DAY, DISK, HOUR, MINUTE, SPARE, berlin, make_plan, make_run
from ui.text import status as wording

NOW = berlin("2025-06-10 12:00")
GB = 10**9
ABSENT = Problem(Reason.DESTINATION_ABSENT, DISK.address)
FULL = Problem(Reason.DESTINATION_FULL, DISK.address)


def place(age=12 * MINUTE, destination=DISK, shortfalls=0, **fields):
    last = None if age is None else make_run(NOW - age, shortfalls=shortfalls)
    fields.setdefault("next_run", NOW + 48 * MINUTE)
    return DestinationStatus(
        destination, True, Space(GB, 100 * GB), last_backup=last, last_run=last, **fields
    )


def status_of(*places, **plan_fields):
    plan_fields.setdefault("created", NOW - HOUR)
    return assess(make_plan(**plan_fields), places, NOW)


EXAMPLES = {
    Cause.BACKED_UP: (status_of(place()), "Your files are backed up"),
    Cause.FOREIGN: (status_of(place(None), role=Role.FOREIGN), "ready to restore"),
    Cause.RECOVERED: (status_of(place(None), role=Role.RECOVERED), "ready to restore"),
    Cause.BACKING_UP: (status_of(place(working=RunKind.BACKUP)), "Backing up to Disk"),
    Cause.PRUNING: (status_of(place(working=RunKind.PRUNE)), "Removing old backups"),
    Cause.RESTORING: (status_of(place(working=RunKind.RESTORE)), "Restoring from Disk"),
    Cause.NO_BACKUP_YET: (status_of(place(None)), "not backed up yet"),
    Cause.PAUSED: (status_of(place(), paused_until=NOW + HOUR), "paused until"),
    Cause.BLOCKED: (status_of(place(DAY, waiting=ABSENT)), "Waiting for “Disk”"),
    Cause.INTERRUPTED: (
        status_of(place(unfinished=make_run(NOW, Outcome.INTERRUPTED))),
        "The last backup to Disk did not finish",
    ),
    Cause.FAILED: (status_of(place(problem=FULL)), "backup to Disk failed"),
    Cause.SOURCE_MISSING: (
        status_of(place(problem=Problem(Reason.SOURCE_MISSING, b"/photos"))),
        "was missing",
    ),
    Cause.OVERDUE: (status_of(place(5 * DAY)), "No backup for 5 days"),
    Cause.PRUNING_FAILED: (status_of(place(pruning_problem=FULL)), "could not be removed"),
    Cause.FILLING_UP: (status_of(place(filling_up=True)), "Disk is filling up"),
    Cause.MOUNT_UNDECIDED: (
        status_of(place(mounts=(MissingMount(b"/nas"),))),
        "except for a mounted",
    ),
    Cause.MOUNT_ABSENT: (
        status_of(place(mounts=(MissingMount(b"/disk", NOW - timedelta(days=4)),))),
        "A mounted folder is missing",
    ),
    Cause.FILES_SKIPPED: (status_of(place(shortfalls=3)), "except for 3 files"),
    Cause.CHECKING: (status_of(place(checking=True)), "Your files are backed up"),
    Cause.ERASING: (status_of(place(working=RunKind.ERASE)), "Erasing from the backups"),
    Cause.REPAIRING: (status_of(place(working=RunKind.REPAIR)), "Repairing the backups"),
    Cause.DAMAGED: (
        status_of(place(check_state=CheckState(alarm=DamageAlarm(NOW, 2, 1)))),
        "are damaged",
    ),
    Cause.CHECK_FAILED: (
        status_of(place(check_state=CheckState(problem=FULL))),
        "could not be checked",
    ),
    Cause.MASS_CHANGE: (
        status_of(place(mass_change=MassChange("", "old", NOW, "new", NOW, Losses(300)))),
        "300 files have disappeared",
    ),
    Cause.COMMANDS_UNAPPROVED: (
        status_of(place(problem=Problem(Reason.COMMANDS_UNAPPROVED))),
        "waiting for your approval",
    ),
    Cause.IMPORT_UNANSWERED: (
        assess(replace(make_plan(), settings=Settings("p", uncovered=("zfs",))), [place()], NOW),
        "is not backed up",
    ),
    Cause.OUTPUT_FAILED: (
        status_of(place(problem=Problem(Reason.OUTPUT_FAILED))),
        "output is missing",
    ),
    Cause.COMMAND_FAILED: (
        status_of(
            replace(
                place(), last_run=replace(make_run(NOW), problem=Problem(Reason.COMMAND_FAILED))
            )
        ),
        "but a command failed",
    ),
}


@pytest.mark.parametrize("cause", Cause)
def test_every_cause_is_reached_and_worded(cause):
    status, headline = EXAMPLES[cause]
    assert status.cause is cause
    assert headline in wording.headline(status, NOW)
    for text in (
        wording.short(status, NOW),
        wording.detail(status, NOW),
        wording.destination_line(status.destinations[0], NOW),
    ):
        assert text
        assert "{" not in text


@pytest.mark.parametrize(
    ("schedule", "days"),
    [
        (Schedule(), 3),
        (Schedule(Frequency.DAILY), 3),
        (Schedule(Frequency.WEEKLY), 9),
        (Schedule(Frequency.MONTHLY), 33),
        (Schedule(Frequency.NEVER), 30),
    ],
)
def test_overdue_follows_the_schedule(schedule, days):
    assert not status_of(place(days * DAY), schedule=schedule).overdue
    assert status_of(place(days * DAY + MINUTE), schedule=schedule).overdue


@pytest.mark.parametrize(
    "excuse",
    [
        {"waiting": ABSENT},
        {"waiting": Problem(Reason.ON_BATTERY)},
        {"problem": FULL},
        {"working": RunKind.BACKUP},
    ],
)
def test_only_the_age_decides_what_is_overdue(excuse):
    assert status_of(place(4 * DAY, **excuse), paused_until=NOW + HOUR).overdue
    assert not status_of(place(2 * DAY, **excuse)).overdue


def test_a_plan_that_never_managed_a_backup_becomes_overdue():
    assert status_of(place(None, waiting=ABSENT), created=NOW - 4 * DAY).cause is Cause.OVERDUE


def test_a_backup_dated_next_year_does_not_count_as_fresh():
    status = status_of(place(-365 * DAY, waiting=ABSENT))
    assert status.cause is Cause.OVERDUE
    assert "clock" in wording.headline(status, NOW)


@pytest.mark.parametrize("role", [Role.FOREIGN, Role.RECOVERED])
def test_a_plan_that_only_restores_is_never_overdue(role):
    status = status_of(place(None), role=role, created=NOW - 900 * DAY)
    assert not status.overdue
    assert status.health is not Health.ATTENTION


def test_two_drives_used_in_turn_are_healthy_while_either_is_recent():
    red, blue = (
        replace(d, location=DriveFolder(d.address, d.repository_id, "", b"")) for d in (DISK, SPARE)
    )
    in_the_safe = replace(place(200 * DAY, blue, waiting=ABSENT), present=False)
    assert status_of(in_the_safe, place(destination=red)).cause is Cause.BACKED_UP
    assert status_of(in_the_safe, place(4 * DAY, red)).cause is Cause.OVERDUE
    assert status_of(in_the_safe, place(destination=DISK)).cause is Cause.OVERDUE


def test_a_new_destination_is_not_overdue_and_excuses_no_other():
    new, long_ago = place(None, replace(SPARE, added=NOW - HOUR)), NOW - 100 * DAY
    assert not status_of(place(), new, created=long_ago).overdue
    stale = status_of(place(4 * DAY), new, created=long_ago)
    assert [each.overdue for each in stale.destinations] == [True, False]


def test_a_second_destination_may_be_away_for_a_while_but_not_for_ever():
    away = status_of(place(10 * DAY, SPARE, waiting=ABSENT, next_run=NOW), place())
    assert (away.cause, away.next_run) == (Cause.BACKED_UP, NOW + 48 * MINUTE)
    forgotten = status_of(place(20 * DAY, SPARE, waiting=ABSENT), place())
    assert wording.headline(forgotten, NOW) == "No backup to Spare for 20 days"


def test_the_age_shown_is_that_of_the_freshest_destination():
    status = status_of(place(40 * DAY, SPARE), place(5 * DAY))
    assert wording.headline(status, NOW) == "No backup for 5 days"


def test_a_failure_shows_its_reason_and_the_next_try():
    detail = wording.detail(status_of(place(problem=FULL)), NOW)
    assert "not enough space" in detail
    assert "next try" in detail


def test_what_passes_by_itself_is_no_problem_and_hides_none():
    passing = [
        make_run(NOW, Outcome.CANCELLED),
        make_run(NOW, Outcome.INTERRUPTED),
        make_run(NOW, Outcome.FAILED, Reason.DESTINATION_ABSENT),
    ]
    failed = make_run(NOW, Outcome.FAILED, Reason.PASSWORD_WRONG)
    assert standing_problem(passing) is None
    assert standing_problem([*passing, failed]) == failed.problem
    assert standing_problem([make_run(NOW), failed]) is None
    lacking = replace(make_run(NOW, Outcome.INCOMPLETE), missing_sources=1)
    assert standing_problem([lacking]).reason is Reason.SOURCE_MISSING


@pytest.mark.parametrize(
    ("free", "total", "changes", "expected"),
    [
        (4 * GB, 1000 * GB, [], True),
        (4 * GB, 16 * GB, [], False),
        (60 * GB, 1000 * GB, [4 * GB] * 20, True),
        (60 * GB, 1000 * GB, [4 * GB, -4 * GB] * 20, False),
        (60 * GB, 1000 * GB, [900 * GB, GB], False),
    ],
)
def test_filling_up_looks_at_the_reserve_and_the_trend(free, total, changes, expected):
    assert is_filling_up(Space(free, total), changes) is expected

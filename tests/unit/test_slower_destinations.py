"""When a destination with its own schedule is due, and when it or its neighbours are overdue."""

from dataclasses import replace

import pytest

from app.domain.due import schedule_at
from app.domain.health import is_rotated_out
from app.domain.location import DriveFolder
from app.domain.schedule import Frequency, Schedule
from app.domain.status import Cause
from tests.support.timeline import DAY, DISK, HOUR, SPARE, make_plan
from tests.unit.test_health import ABSENT, NOW, place, status_of
from ui.text import status as wording

HOURLY, DAILY = Schedule(), Schedule(Frequency.DAILY)
MONTHLY, NEVER = Schedule(Frequency.MONTHLY), Schedule(Frequency.NEVER)
SLOW = replace(SPARE, schedule=MONTHLY, nickname="Attic")


def overdue(*places):
    return [each.overdue for each in status_of(*places).destinations]


@pytest.mark.parametrize(
    ("of_plan", "own", "counts"),
    [
        (HOURLY, DAILY, DAILY),
        (HOURLY, NEVER, NEVER),
        (MONTHLY, DAILY, MONTHLY),
        (NEVER, MONTHLY, NEVER),
        (DAILY, None, DAILY),
    ],
)
def test_the_slower_schedule_counts(of_plan, own, counts):
    assert schedule_at(make_plan(of_plan), replace(DISK, schedule=own)) == counts


def test_a_slower_destination_has_its_own_allowance():
    assert overdue(place(), place(46 * DAY, SLOW)) == [False, False]
    assert overdue(place(32 * DAY, SLOW)) == [False]
    assert overdue(place(34 * DAY, SLOW)) == [True]
    late = status_of(place(), place(48 * DAY, SLOW))
    assert wording.headline(late, NOW) == "No backup to Attic for 48 days"


def test_an_old_backup_at_a_slower_destination_does_not_cover_for_a_faster_one():
    assert overdue(place(5 * DAY), place(10 * DAY, SLOW)) == [True, False]
    assert overdue(place(5 * DAY), place(DAY, SLOW)) == [False, False]


def test_only_drives_with_one_schedule_take_turns():
    def on_drive(destination, uuid):
        return replace(destination, location=DriveFolder(destination.address, uuid, uuid, b""))

    here = place(HOUR, on_drive(DISK, "A"))
    for other, takes_turns in ((SPARE, True), (SLOW, False)):
        away = replace(place(60 * DAY, on_drive(other, "B")), present=False)
        assert is_rotated_out(away, [here, away]) == takes_turns
        assert overdue(here, away) == [False, not takes_turns]


def test_a_destination_without_a_schedule_hides_no_waiting():
    by_hand = place(DAY, replace(SPARE, schedule=NEVER), next_run=None)
    status = status_of(place(DAY, waiting=ABSENT, next_run=NOW), by_hand)
    assert (status.cause, status.next_run) == (Cause.BLOCKED, NOW)
    assert wording.next_backup(status, NOW) == "Waiting for “Disk”"

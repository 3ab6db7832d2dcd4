from dataclasses import replace

import pytest

from app.errors import Reason, Remedy
from app.model.plan import OnDrive
from app.model.schedule import Schedule, Surroundings
from app.rules.schedule_obstacles import obstacle
from tests.support.timeline import DISK

CAREFUL = Schedule(needs_mains=True, needs_unmetered=True)
ON_DRIVE = replace(DISK, drive=OnDrive("1234-ABCD", "Toshiba", b"Backups"))


@pytest.mark.parametrize(
    ("schedule", "destination", "around", "reason"),
    [
        (Schedule(), ON_DRIVE, Surroundings(present=False), Reason.DESTINATION_ABSENT),
        (Schedule(), DISK, Surroundings(remote=True, offline=True, present=False), Reason.OFFLINE),
        (Schedule(), DISK, Surroundings(keyring_starting=True), Reason.KEYRING_NOT_STARTED),
        (CAREFUL, ON_DRIVE, Surroundings(on_battery=True), Reason.ON_BATTERY),
        (CAREFUL, DISK, Surroundings(metered=True), Reason.METERED_NETWORK),
    ],
)
def test_a_due_backup_waits_and_says_for_what(schedule, destination, around, reason):
    assert obstacle(schedule, destination, around).reason is reason
    assert reason.remedy is Remedy.WAIT


@pytest.mark.parametrize(
    ("schedule", "destination", "around"),
    [
        (CAREFUL, DISK, Surroundings()),
        (CAREFUL, ON_DRIVE, Surroundings(metered=True, offline=True)),
        (Schedule(), DISK, Surroundings(on_battery=True, metered=True, offline=True)),
    ],
)
def test_it_waits_for_nothing_that_it_does_not_need(schedule, destination, around):
    assert obstacle(schedule, destination, around) is None

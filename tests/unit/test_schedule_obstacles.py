from dataclasses import replace

import pytest

from app.domain.due import obstacle
from app.domain.errors import Reason, Remedy
from app.domain.location import DriveFolder
from app.domain.schedule import Schedule, StartConditions
from tests.support.timeline import DISK

CAREFUL = Schedule(needs_mains=True, needs_unmetered=True)
ON_DRIVE = replace(DISK, location=DriveFolder(DISK.address, "1234-ABCD", "Toshiba", b"Backups"))


@pytest.mark.parametrize(
    ("schedule", "destination", "around", "reason"),
    [
        (Schedule(), ON_DRIVE, StartConditions(present=False), Reason.DESTINATION_ABSENT),
        (
            Schedule(),
            DISK,
            StartConditions(remote=True, offline=True, present=False),
            Reason.OFFLINE,
        ),
        (Schedule(), DISK, StartConditions(keyring_starting=True), Reason.KEYRING_NOT_STARTED),
        (CAREFUL, ON_DRIVE, StartConditions(on_battery=True), Reason.ON_BATTERY),
        (CAREFUL, DISK, StartConditions(metered=True), Reason.METERED_NETWORK),
    ],
)
def test_a_due_backup_waits_and_says_for_what(schedule, destination, around, reason):
    assert obstacle(schedule, destination, around).reason is reason
    assert reason.remedy is Remedy.WAIT


@pytest.mark.parametrize(
    ("schedule", "destination", "around"),
    [
        (CAREFUL, DISK, StartConditions()),
        (CAREFUL, ON_DRIVE, StartConditions(metered=True, offline=True)),
        (Schedule(), DISK, StartConditions(on_battery=True, metered=True, offline=True)),
    ],
)
def test_it_waits_for_nothing_that_it_does_not_need(schedule, destination, around):
    assert obstacle(schedule, destination, around) is None

"""Places that are refused as destinations, and destinations that stop working."""

import os
import shutil
import subprocess
import sys

import pytest

from app.domain.errors import Reason
from tests.integration.remedies import old_borg
from tests.integration.remedies.hardware import failing_disk, read_only
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN
from tests.support import stock
from tests.support.files import write
from tests.support.privileges import needs_root

# Paths are relative to the test's folder. Each row goes on from the one before.
PLACES = {
    Reason.DESTINATION_LAST: (["--remove-to", "drive"], ["--to", "usb", "--remove-to", "drive"]),
    Reason.DESTINATION_NOT_A_FOLDER: (["--to", "source/photo.jpg"], ["--to", "photos"]),
    Reason.DESTINATION_NAME: (["--to", "{hostname}"], ["--to", "laptop"]),
    Reason.DESTINATION_NESTED: (["--to", "usb/more"], ["--to", "more"]),
    Reason.DESTINATION_DUPLICATE: (["--to", "usb"], ["--to", "second"]),
    Reason.DESTINATION_OTHER: (["--moved", "usb", "drive"], ["--to", "drive"]),
    Reason.DESTINATION_UNKNOWN: (["--remove-to", "secnod"], ["--remove-to", "second"]),
    Reason.BORG2_REPOSITORY: (["--to", "borg2"], ["--to", "borg1"]),
}


@follows(*PLACES)
def test_refused_places_are_corrected(scenario, service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"borg2/config/id": b"0" * 64, "borg2/config/version": b"3"})
    scenario.add()
    scenario.correct(["set", PLAN], PLACES)
    for destination in service.plans.named(PLAN).destinations:
        scenario.back_up_and_compare("--from", destination.address)


@follows(Reason.NOT_A_REPOSITORY)
@pytest.mark.usefixtures("docs")
def test_the_folder_that_has_the_backups_is_chosen(scenario, new_computer, tmp_path):
    new_computer()
    scenario.meet(Reason.NOT_A_REPOSITORY, "connect", tmp_path)
    scenario.run("connect", scenario.drive)
    scenario.restore_and_compare()


@follows(Reason.NOT_ENCRYPTED)
def test_unencrypted_backups_are_used_as_they_are(scenario):
    stock.borg(scenario.drive, "init", "--encryption=none")
    scenario.meet(Reason.NOT_ENCRYPTED, *scenario.adding())
    scenario.add("--no-encryption")
    scenario.back_up_and_compare()


@follows(Reason.DESTINATION_REPLACED)
@pytest.mark.usefixtures("docs")
def test_another_drive_in_the_same_place_takes_over(scenario):
    shutil.rmtree(scenario.drive)
    stock.borg(scenario.drive, "init", "--encryption=repokey")
    scenario.meet(Reason.DESTINATION_REPLACED, "backup", PLAN)
    scenario.run("set", PLAN, "--to", scenario.drive)
    scenario.back_up_and_compare()


@follows(Reason.DESTINATION_BUSY)
@pytest.mark.usefixtures("docs")
def test_a_restore_is_tried_again_when_borg_has_finished(scenario, service, tmp_path):
    service.browse.forget()  # With a list of files, the restore would wait for its turn.
    holding = [sys.executable, "-c", "print(flush=True); input()"]
    with subprocess.Popen(
        [stock.BORG_1_4, "with-lock", scenario.drive, *holding],
        env=os.environ | stock.QUICK_START,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as borg:
        borg.stdout.readline()
        scenario.meet(Reason.DESTINATION_BUSY, "restore", PLAN, "--to", tmp_path / "back")
        borg.communicate(b"\n")
    scenario.restore_and_compare()


@follows(Reason.ATTIC_REPOSITORY)
def test_attics_backups_are_converted(scenario):
    stock.borg(scenario.drive, "init", "--encryption=none")
    stock.borg(scenario.drive, "create", "::old", str(scenario.source))
    old_borg.turn_into_attic(scenario.drive, "old")
    scenario.meet(Reason.ATTIC_REPOSITORY, "connect", scenario.drive)
    stock.borg(scenario.drive, "upgrade")
    (plan,) = scenario.run("connect", scenario.drive, "--json").json
    scenario.restore_and_compare(plan=plan["name"])


@needs_root
@follows(Reason.DESTINATION_UNWRITABLE)
@pytest.mark.usefixtures("mounts", "docs")
def test_a_read_only_drive_is_made_writable(scenario):
    with read_only(scenario.drive):
        scenario.meet(Reason.DESTINATION_UNWRITABLE, "backup", PLAN)
    scenario.back_up_and_compare()


@needs_root
@follows(Reason.DESTINATION_FAILING)
@pytest.mark.usefixtures("mounts", "docs")
def test_a_drive_with_a_loose_cable_is_plugged_in_again(scenario):
    with failing_disk(scenario.drive / "data", scenario.scratch):
        scenario.meet(Reason.DESTINATION_FAILING, "backup", PLAN)
    scenario.back_up_and_compare()

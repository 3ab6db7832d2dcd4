"""Backing up to drives that come, go, move and belong to someone else."""

import os
import subprocess
from pathlib import Path

import pytest

from app.domain.errors import HaypileError, Reason
from app.domain.run import Outcome
from app.domain.status import Cause
from tests.support.desktop import HAYPILE
from tests.support.endless import Endless
from tests.support.trees import snapshot
from ui.text.status import explanation


@pytest.mark.parametrize("file_system", ["ext4", "exfat"])
def test_a_drive_that_returns_under_another_path_is_found(
    usb, service, source, plan_on, back_up, restored, file_system
):
    stick = usb.stick(f"My <{file_system}>", file_system)
    stick.plug_in()
    (listed,) = service.drives.list()
    assert (listed.label, listed.file_system) == (f"My <{file_system}>", file_system)
    assert listed.space is None

    plan, first_path = plan_on(stick), stick.mounted_at()
    assert 0 < service.drives.list()[0].space.free < listed.size
    assert back_up(plan).run.outcome is Outcome.SUCCEEDED
    service.drives.eject(stick.uuid)
    stick.unplug()
    assert service.drives.list() == []

    first_path.mkdir()
    (source / "new").write_text("since the first backup")
    stick.plug_in()
    assert back_up(plan).run.outcome is Outcome.SUCCEEDED
    assert stick.mounted_at() not in (None, first_path)
    assert restored(plan) == snapshot(source)
    assert list(first_path.iterdir()) == []
    first_path.rmdir()


def test_nothing_is_written_to_the_folder_that_a_drive_left_behind(
    service, stick, plan_on, back_up
):
    plan = plan_on(stick, "Left")
    service.drives.eject(stick.uuid)
    stick.unplug()
    leftover = Path(os.fsdecode(plan.destinations[0].address))
    leftover.mkdir(parents=True)

    assert service.scheduler.run_due() == []
    assert back_up(plan).run.problem.reason is Reason.DESTINATION_ABSENT
    assert service.status.of(plan.id).cause is Cause.BLOCKED
    assert list(leftover.iterdir()) == []


@pytest.mark.usefixtures("real_start")
def test_a_drive_pulled_in_mid_run_is_an_interruption_and_the_next_run_carries_on(
    service, source, stick, plan_on, back_up, restored
):
    endless = Endless(source / "endless")
    plan = plan_on(stick)
    ballast = stick.mount() / "ballast"
    subprocess.run(["dd", "if=/dev/zero", f"of={ballast}", "bs=1M"], capture_output=True)
    assert back_up(plan).run.found_destination_full
    assert service.status.of(plan.id).destinations[0].pruning_problem is None  # The same cause.
    ballast.unlink()
    os.sync()

    (job,) = service.backups.start(plan)
    endless.wait_for(job)
    stick.pull()
    endless.cut()
    run = job.wait().run
    stick.unplug()
    assert (run.outcome, run.problem.reason) == (Outcome.INTERRUPTED, Reason.DESTINATION_ABSENT)
    status = service.status.of(plan.id)
    assert status.cause is Cause.INTERRUPTED
    assert "was disconnected during the backup" in explanation(status)

    stick.plug_in()
    assert back_up(plan).run.outcome is Outcome.SUCCEEDED
    assert restored(plan) == snapshot(source)


def test_a_drive_that_belongs_to_someone_else_says_so_and_can_be_taken(usb, service, source):
    def add_plan():
        # Root, but bound by permissions like anybody else.
        unprivileged = ("setpriv", "--bounding-set=-dac_override,-fowner")
        command = (*unprivileged, HAYPILE, "add", "Home", "--source", source, "--to", top)
        return subprocess.run(command, capture_output=True, text=True)

    stick = usb.stick("Fresh", options=("-E", "root_owner=4321:4321"))
    stick.plug_in()
    top = stick.mount()
    refused = add_plan()
    assert refused.returncode == 2
    assert "Take ownership" in refused.stderr
    assert service.plans.all() == []

    service.drives.take_ownership(service.drives.uuid_at(bytes(top)))
    assert top.stat().st_uid == os.getuid()
    assert add_plan().returncode == 0


def test_a_mounted_drive_is_backed_up_to_while_udisks_is_down(
    desktop, usb, service, source, stick, plan_on, restored
):
    plan = plan_on(stick)
    desktop.end(usb.udisks)
    assert service.drives.list() == []
    (job,) = service.scheduler.run_due()
    assert job.wait().run.outcome is Outcome.SUCCEEDED
    assert restored(plan) == snapshot(source)


def test_a_drive_that_cannot_be_mounted_is_named(service, stick):
    with stick.device.open("r+b") as device:
        # The block groups' descriptors, which follow the superblock.
        device.seek(2048)
        device.write(b"\xff" * 8192)
    with pytest.raises(HaypileError) as raised:
        service.drives.mount(stick.uuid)
    assert raised.value.reason is Reason.DRIVE_MOUNT_FAILED
    assert raised.value.problem.subject == "STICK"


def test_a_drive_that_is_there_without_its_backups_is_not_waited_for(service, stick, plan_on):
    plan = plan_on(stick)
    os.rename(plan.destinations[0].address, stick.mounted_at() / "Renamed")
    (job,) = service.scheduler.run_due()
    assert job.wait().run.outcome is Outcome.FAILED
    status = service.status.of(plan.id)
    assert (status.cause, status.problem.reason) == (Cause.FAILED, Reason.NOT_A_REPOSITORY)

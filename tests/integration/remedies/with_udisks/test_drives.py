"""Drives that belong to someone else, do not open, or cannot be ejected."""

from app.domain.errors import Reason
from tests.desktop.conftest import system_bus
from tests.desktop.with_udisks.conftest import stick, usb
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN
from tests.support.desktop import HAYPILE
from tests.support.file_systems import run

__all__ = ["stick", "system_bus", "usb"]


@follows(Reason.DRIVE_NOT_YOURS)
def test_a_drive_is_taken_from_its_owner(scenario, service, usb, as_process):
    unprivileged = as_process("setpriv", "--bounding-set=-dac_override,-fowner", HAYPILE)
    stick = usb.stick(options=("-E", "root_owner=4321:4321"))
    stick.plug_in()
    adding = scenario.adding(stick.mount())
    scenario.meet(Reason.DRIVE_NOT_YOURS, *adding, run=unprivileged)
    service.drives.take_ownership(stick.uuid)
    unprivileged(*adding)
    scenario.back_up_and_compare()


@follows(Reason.DRIVE_MOUNT_FAILED)
def test_a_drive_that_does_not_open_is_plugged_in_again(scenario, service, stick):
    scenario.add(place=stick.mount())
    service.drives.eject(stick.uuid)
    # As with a bad contact, the drive is still listed, but most of it cannot be read.
    whole = stick.image.rename(stick.image.with_suffix(".whole"))
    run("cp", "--sparse=always", whole, stick.image)
    run("truncate", "--size=1M", whole)
    run("losetup", "--set-capacity", stick.device)
    scenario.meet(Reason.DRIVE_MOUNT_FAILED, "backup", PLAN)
    stick.unplug()
    stick.plug_in()
    scenario.back_up_and_compare()


@follows(Reason.DRIVE_EJECT_FAILED)
def test_a_drive_is_ejected_once_its_files_are_closed(scenario, stick):
    scenario.add(place=stick.mount())
    scenario.run("set", PLAN, "--eject")
    with (stick.mounted_at() / "letter").open("w"):
        scenario.meet(Reason.DRIVE_EJECT_FAILED, "backup", PLAN, code=1)
    scenario.run("backup", PLAN)
    assert stick.mounted_at() is None
    stick.unplug()
    stick.plug_in()
    scenario.restore_and_compare()

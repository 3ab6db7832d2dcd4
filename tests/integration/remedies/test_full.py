"""A destination is small, or full."""

import contextlib
import os
import re
import shutil

import pytest

from app.catalog import database
from app.domain.errors import Reason
from app.locations import on_disk
from tests.faults.disks import BALLAST, fill
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN
from tests.support import stock
from tests.support.file_systems import run, small_disk
from tests.support.files import noise, write
from tests.support.plans import PlanDriver
from tests.support.privileges import needs_root
from tests.support.traces import holding
from tests.support.waiting import TIMEOUT, wait_for

pytestmark = needs_root
MB = 1_000_000


@pytest.fixture
def drive(scenario, mounts, tmp_path):
    """A drive of 100 MB, with the plan on it."""
    disk = mounts(small_disk(tmp_path / "disk", "100m"))
    scenario.drive = disk / "backups"
    scenario.add("--keep-all", "--compression=none")
    return disk


def free(disk):
    return shutil.disk_usage(disk).free


def back_up_mixed(scenario):
    """Two backups, so that deleting the first leaves every segment partly in use."""
    write(scenario.source, {f"mixed/{n:03}": noise(MB // 4, n) for n in range(200)})
    scenario.run("backup", PLAN)
    for path in sorted((scenario.source / "mixed").iterdir())[::5]:
        path.unlink()
    scenario.run("backup", PLAN)


@pytest.mark.parametrize("options", [(), ("--stock-borg",)])
@pytest.mark.usefixtures("drive")
def test_small_backups_keep_fitting(scenario, options):
    for _ in range(6):  # From the fourth, Borg alone would want 500 MB.
        scenario.work()
        scenario.run("backup", PLAN, *options)
    scenario.restore_and_compare()


@follows(Reason.DESTINATION_FULL)
def test_a_refusal_says_how_much_is_needed_and_that_is_enough(scenario, drive):
    scenario.run("backup", PLAN)
    fill(drive, leaving=5 * MB)
    write(scenario.source, {"film": noise(30 * MB)})
    (failed,) = scenario.meet(Reason.DESTINATION_FULL, "backup", PLAN, "--json").json
    needed = failed["problem"]["needed"]
    assert 20 * MB < needed < 35 * MB
    os.truncate(drive / BALLAST, (drive / BALLAST).stat().st_size - needed)
    scenario.back_up_and_compare()


@pytest.mark.parametrize("reserve", ["kept", "mostly gone"])
def test_deleting_works_when_other_files_have_taken_every_byte(scenario, drive, reserve):
    back_up_mixed(scenario)
    if reserve == "mostly gone":
        os.truncate(scenario.drive / "haypile-reserve", 3 * MB)
    fill(drive, leaving=0)
    scenario.run("set", PLAN, "--keep-last=1")
    scenario.run("prune", PLAN)
    assert free(drive) > 7 * MB
    scenario.back_up_and_compare()
    stock.borg(scenario.drive, "check", "--verify-data")


def test_a_large_drive_has_a_reserve_too(scenario, mounts, tmp_path):
    disk = mounts(small_disk(tmp_path / "disk", "1000g"))
    scenario.drive = disk / "backups"
    scenario.add("--keep-all")
    back_up_mixed(scenario)
    run("mount", f"-oremount,size={shutil.disk_usage(disk).used}", disk)
    scenario.run("set", PLAN, "--keep-last=1")
    scenario.run("prune", PLAN)
    assert free(disk) > 7 * MB
    scenario.back_up_and_compare()


@follows(Reason.DESTINATION_FULL)
def test_an_erasure_that_cannot_compact_says_so_and_stays_pending(scenario, mounts, tmp_path):
    disk = mounts(small_disk(tmp_path / "disk", "1000g"))
    scenario.add("--no-encryption", "--compression=none", place=disk / "backups")
    write(scenario.source, {"film": noise(20 * MB), "secret": (secret := noise(999, 1))})
    scenario.run("backup", PLAN)
    (disk / "backups/haypile-reserve").unlink()
    run("mount", f"-oremount,size={shutil.disk_usage(disk).used + 2 * MB}", disk)
    erasing = ("erase", PLAN, scenario.source / "secret", "--yes")
    scenario.meet(Reason.DESTINATION_FULL, *erasing)
    run("mount", "-oremount,size=100m", disk)
    (scenario.source / "secret").unlink()
    scenario.back_up_and_compare()
    assert not holding([secret], disk)


def test_a_checkpoint_does_not_keep_the_drive_full(scenario, drive, service):
    driver = PlanDriver.of(service, service.plans.named(PLAN), scenario.source)
    write(scenario.source, {"film": noise(60 * MB)})
    stock.borg(
        scenario.drive,
        "create",
        f"::{driver.plan.id}-2999-01-01T00:00:00.000000Z.checkpoint",
        scenario.source,
    )
    write(scenario.source, {"film": noise(60 * MB, 1)})
    scenario.run("backup", PLAN, code=2)
    scenario.back_up_and_compare()


@contextlib.contextmanager
def held_catalog(service, plan):
    with contextlib.closing(
        database.connect(PlanDriver.of(service, plan).local.catalog)
    ) as catalog:
        catalog.execute("BEGIN IMMEDIATE")
        yield


@pytest.mark.parametrize("then", ["prune", "backup"])
def test_the_space_of_a_prune_that_was_killed_is_freed_next_time(scenario, drive, service, then):
    write(scenario.source, {"film": noise(40 * MB)})
    scenario.run("backup", PLAN)
    (scenario.source / "film").unlink()
    scenario.run("backup", PLAN)
    scenario.run("set", PLAN, "--keep-last=1")
    plan = service.plans.named(PLAN)
    (index,) = scenario.drive.glob("index.*")
    with held_catalog(service, plan):  # The engine updates it between deleting and compacting.
        (job,) = service.pruning.start(plan)
        wait_for(lambda: not index.exists())
        job.stop()
        job.stop()
        job.wait(TIMEOUT)
    assert len(scenario.names()) == 1
    assert sum(on_disk.segment_sizes(bytes(scenario.drive))) > 40 * MB
    scenario.run(then, PLAN)
    assert free(drive) > 90 * MB
    scenario.restore_and_compare()


@pytest.fixture(params=["borg", "borg-1.2"])
def server(request, scenario, mounts):
    """The disk of a server with 400 MB, and the plan on it."""
    sshd = request.getfixturevalue("sshd")
    disk = mounts(small_disk(sshd.home / "disk", "400m"))
    scenario.drive = disk / "backups"
    scenario.add("--keep-all", f"--remote-borg={request.param}", place=sshd.address("disk/backups"))
    return disk


@pytest.mark.usefixtures("server")
def test_a_small_server_is_kept_tidy_enough_to_go_on(scenario):
    for _ in range(6):
        scenario.work()
        scenario.run("backup", PLAN)
    scenario.run("set", PLAN, "--keep-last=4")
    scenario.back_up_and_compare()
    assert len(scenario.names()) == 4


@follows(Reason.SERVER_FULL, Reason.DESTINATION_FULL)
def test_a_server_that_refuses_even_to_delete_says_what_to_do_there(scenario, server):
    run("mount", "-oremount,size=100g", server)
    for _ in range(4):
        scenario.work()
        scenario.run("backup", PLAN)
    run("mount", "-oremount,size=400m", server)
    said = scenario.meet(Reason.DESTINATION_FULL, "backup", PLAN)
    assert "more is needed" in said.err
    said = scenario.meet(Reason.SERVER_FULL, "prune", PLAN)
    command = re.search("“borg (.*?)”", said.err)[1].replace("FOLDER", "::")
    stock.borg(scenario.drive, *command.split())
    scenario.back_up_and_compare()

"""Backups that can be read but not written, locked or opened as they are."""

import os

import pytest

from app.domain.errors import Reason
from app.domain.events import Phase
from app.domain.run import NoteKind
from tests.faults.disks import fill
from tests.integration.remedies.hardware import read_only
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN, WITHOUT_PRIVILEGES
from tests.support import stock
from tests.support.damage import leave_lock
from tests.support.file_systems import run, small_disk
from tests.support.files import contents, noise, write
from tests.support.keys import lose_key
from tests.support.plans import PlanDriver
from tests.support.privileges import needs_root
from tests.support.waiting import TIMEOUT, wait_for

pytestmark = needs_root


@pytest.mark.parametrize("index", ["whole", "lost"])
@pytest.mark.usefixtures("docs")
def test_backups_that_may_only_be_read_restore_on_any_computer(
    scenario, as_process, new_computer, index
):
    if index == "lost":
        next(scenario.drive.glob("index.*")).unlink()
    run("chmod", "-R", "a-w", scenario.drive)
    plain = as_process(*WITHOUT_PRIVILEGES)
    scenario.restore_and_compare(run=plain)
    new_computer()
    plain("connect", scenario.drive)
    scenario.restore_and_compare(run=plain)


def test_a_server_that_cannot_write_restores(scenario, mounts, request):
    sshd = request.getfixturevalue("sshd")  # Started in the namespace that the mount is in.
    disk = mounts(small_disk(sshd.home / "disk", "30m"))
    scenario.add(place=sshd.address("disk/backups"))
    scenario.run("backup", PLAN)
    fill(disk, leaving=0)
    scenario.restore_and_compare()
    run("mount", "-oremount,ro", disk)
    scenario.restore_and_compare()


@follows(Reason.DESTINATION_UNREADABLE)
@pytest.mark.parametrize("files", [".", "config", "index.*"])
@pytest.mark.usefixtures("docs")
def test_files_that_may_not_be_read_are_not_called_damaged(scenario, as_process, tmp_path, files):
    for path in [scenario.drive] if files == "." else scenario.drive.glob(files):
        os.chown(path, 12345, -1)
    plain = as_process(*WITHOUT_PRIVILEGES)
    scenario.meet(Reason.DESTINATION_UNREADABLE, "restore", PLAN, "--to", tmp_path / "x", run=plain)
    run("chown", "-R", str(os.getuid()), scenario.drive)
    scenario.restore_and_compare(run=plain)


@follows(Reason.DESTINATION_LOCKED)
@pytest.mark.parametrize("front_end", ["command line", "window"])
def test_a_lost_computers_lock_stops_no_restore_and_is_removed(scenario, docs, service, front_end):
    leave_lock(scenario.drive, hours_ago=30)
    scenario.restore_and_compare()
    assert "laptop" in scenario.meet(Reason.DESTINATION_LOCKED, "backup", PLAN).err
    if front_end == "window":
        service.break_foreign_lock(docs, docs.destinations[0].repository_id).wait(TIMEOUT)
    else:
        scenario.run("borg", PLAN, "break-lock")
    scenario.back_up_and_compare()


def test_another_computers_fresh_lock_is_waited_for_and_never_removed(scenario, docs, service):
    leave_lock(scenario.drive, hours_ago=0)
    service.break_foreign_lock(docs, docs.destinations[0].repository_id).wait(TIMEOUT)
    assert (scenario.drive / "lock.exclusive").exists()
    scenario.restore_and_compare()


@follows(Reason.DESTINATION_CHANGED)
def test_a_change_under_a_reader_is_named_and_gives_no_wrong_bytes(
    scenario, mounts, request, tmp_path
):
    service = request.getfixturevalue("service")
    scenario.add("--threads=1")
    stock.borg(scenario.drive, "config", "::", "max_segment_size", "500K")
    write(scenario.source, {f"films/{n}": noise(400_000, n) for n in range(30)})
    scenario.run("backup", PLAN)
    (writable := tmp_path / "writable").mkdir()
    run("mount", "--bind", scenario.drive, writable)
    driver = PlanDriver.of(service, service.plans.named(PLAN))
    with read_only(scenario.drive):
        job = driver.start_restore(to=tmp_path / "cut")
        job.pause()
        wait_for(lambda: job.activity.progress.phase is Phase.RESTORING)
        stock.borg(writable, "recreate", "--recompress=always", "--compression=zlib,1")
        stock.borg(writable, "compact")
        job.resume()
        details = job.wait(TIMEOUT).details
        scenario.meet_problem(Reason.DESTINATION_CHANGED, details.run.problem)
        assert NoteKind.DAMAGED not in {note.kind for note in details.notes}
        assert contents(tmp_path / "cut/source").items() <= contents(scenario.source).items()
        scenario.restore_and_compare()
    run("umount", writable)


@follows(Reason.KEY_MISSING)
@pytest.mark.usefixtures("docs", "mounts")
def test_an_exported_key_opens_a_read_only_disk_that_has_lost_its_own(
    scenario, new_computer, tmp_path
):
    scenario.run("key", "export", PLAN, key := tmp_path / "key")
    lose_key(scenario.drive)
    new_computer()
    with read_only(scenario.drive):
        scenario.meet(Reason.KEY_MISSING, "connect", scenario.drive)
        scenario.run("connect", scenario.drive, "--key", key)
        scenario.restore_and_compare()
    scenario.run("set", PLAN, "--activate")
    scenario.run("key", "import", PLAN, key)
    scenario.back_up_and_compare()

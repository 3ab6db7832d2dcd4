"""Backups and files that are not found, and places that cannot take a restore."""

import pytest

from app.domain.errors import Reason
from tests.integration.remedies.hardware import read_only
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN
from tests.support.file_systems import small_disk
from tests.support.files import MIB, noise, write
from tests.support.plans import PlanDriver
from tests.support.privileges import needs_root
from tests.support.trees import snapshot


@follows(Reason.NO_BACKUPS)
def test_a_first_backup_is_made(scenario, tmp_path):
    scenario.add()
    scenario.meet(Reason.NO_BACKUPS, "restore", PLAN, "--to", tmp_path / "back")
    scenario.back_up_and_compare()


@follows(Reason.BACKUP_UNKNOWN)
@pytest.mark.usefixtures("docs")
def test_a_backup_is_named_as_the_list_names_it(scenario, tmp_path):
    first = snapshot(scenario.source)
    scenario.work()
    scenario.run("backup", PLAN)
    scenario.meet(Reason.BACKUP_UNKNOWN, "restore", PLAN, "--at=first", "--to", tmp_path / "back")
    name = scenario.run("list", PLAN).out.splitlines()[0].split()[-1]
    scenario.restore_and_compare("--at", name, expected=first)


@follows(Reason.PATH_NOT_IN_BACKUP)
@pytest.mark.usefixtures("docs")
def test_a_deleted_file_is_found_in_an_earlier_backup(scenario, source):
    before = snapshot(source)
    (source / "photo.jpg").unlink()
    scenario.run("backup", PLAN)
    scenario.meet(Reason.PATH_NOT_IN_BACKUP, "ls", PLAN, source / "photo.jpg")
    (found,) = scenario.run("find", PLAN, "photo", "--json").json
    scenario.restore_and_compare("--at", found["backup"], expected=before)


@follows(Reason.PATH_IN_NO_PLAN)
def test_a_folder_that_no_plan_has_is_added(scenario, service, source):
    scenario.run("add", PLAN, "--source", source / "letters", "--to", scenario.drive)
    with scenario.meeting(Reason.PATH_IN_NO_PLAN):
        service.browse.locate(bytes(source / "photo.jpg"))
    scenario.run("set", PLAN, "--source", source)
    assert service.browse.locate(bytes(source / "photo.jpg"))
    scenario.back_up_and_compare()


@needs_root
@follows(Reason.TARGET_UNUSABLE)
@pytest.mark.usefixtures("mounts", "docs")
def test_a_folder_that_may_be_written_to_is_chosen(scenario, home):
    (target := home / "disc").mkdir()
    with read_only(target):
        scenario.meet(Reason.TARGET_UNUSABLE, "restore", PLAN, "--to", target)
    scenario.restore_and_compare()


@needs_root
@follows(Reason.TARGET_FULL)
def test_space_is_freed_for_a_restore(scenario, mounts, tmp_path):
    write(scenario.source, {"film": noise(MIB)})
    scenario.add()
    scenario.run("backup", PLAN)
    target = write(mounts(small_disk(tmp_path / "stick", "2m")), {"junk": noise(MIB * 3 // 2)})
    scenario.meet(Reason.TARGET_FULL, "restore", PLAN, scenario.source, "--to", target, code=1)
    (target / "junk").unlink()
    scenario.restore_and_compare(to=target)


@follows(Reason.OPEN_FAILED)
def test_a_file_that_no_program_opens_is_restored(scenario, service, docs, uninstalled):
    driver = PlanDriver.of(service, docs)
    entry = driver.view().entry(driver.view().at(None), bytes(scenario.source / "photo.jpg"))
    with uninstalled("xdg-open"), scenario.meeting(Reason.OPEN_FAILED):
        service.restores.open_copy(docs, driver.id, entry).wait()
    scenario.restore_and_compare()


@follows(Reason.CATALOG_DAMAGED)
def test_a_damaged_list_of_files_is_rebuilt(scenario, service, docs):
    driver = PlanDriver.of(service, docs)
    driver.local.catalog.path.write_bytes(b"garbage" * 1000)
    with scenario.meeting(Reason.CATALOG_DAMAGED):
        driver.names()
    scenario.restore_and_compare()

"""Backups and files that Haypile refuses to remove."""

import shutil

import pytest

from app.domain.erase import MAX_PATHS
from app.domain.errors import Reason
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN
from tests.support.files import fill
from tests.support.plans import PlanDriver, delete_backups


@follows(Reason.BACKUP_PROTECTED)
def test_the_newest_backup_can_be_deleted_once_there_is_a_newer(scenario, service, docs):
    driver = PlanDriver.of(service, docs)
    (name,) = driver.names()

    def delete():
        return delete_backups(service, docs, driver.id, [name]).wait().run

    scenario.meet_problem(Reason.BACKUP_PROTECTED, delete().problem)
    scenario.work()
    scenario.run("backup", PLAN)
    assert delete().totals.backups_removed == 1
    scenario.restore_and_compare()


@follows(Reason.PRUNING_HELD)
def test_pruning_goes_on_once_the_user_owns_up_to_a_mass_change(scenario):
    folder = scenario.source / "drafts"
    fill(folder, *map(str, range(300)))
    scenario.add("--keep-last=1")
    scenario.run("backup", PLAN)
    shutil.rmtree(folder)
    for _ in range(2):  # The newest backup stays, and so does the last one before the change.
        scenario.run("backup", PLAN, code=1)

    scenario.meet(Reason.PRUNING_HELD, "prune", PLAN)
    assert f"haypile that-was-me {PLAN}" in scenario.run("status", PLAN, code=1).text
    scenario.run("that-was-me", PLAN)
    (pruned,) = scenario.run("prune", PLAN, "--json").json
    assert pruned["backups_removed"]
    scenario.restore_and_compare()


@follows(Reason.ERASE_TOO_MANY)
def test_the_folder_is_erased_instead_of_its_many_files(scenario, service, docs):
    folder = scenario.source / "private"
    fill(folder, *map(str, range(MAX_PATHS + 1)))
    scenario.run("backup", PLAN)
    with scenario.meeting(Reason.ERASE_TOO_MANY):
        service.erasing.start(docs, list(map(bytes, folder.iterdir())), exclude=False)
    scenario.run("erase", PLAN, folder, "--yes", "--exclude")
    shutil.rmtree(folder)
    scenario.restore_and_compare()


@follows(Reason.ERASE_EVERYTHING)
@pytest.mark.usefixtures("docs")
def test_a_plan_starts_anew_after_all_its_backups_were_deleted(scenario):
    scenario.meet(Reason.ERASE_EVERYTHING, "erase", PLAN, scenario.source, "--yes")
    scenario.run("remove", PLAN)
    shutil.rmtree(scenario.drive)
    scenario.add()
    scenario.back_up_and_compare()

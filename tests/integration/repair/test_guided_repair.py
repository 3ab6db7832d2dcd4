import os

import pytest

from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.events import JobChanged, Phase
from app.domain.plan import Selection, Settings
from app.domain.repair import LostFile
from app.domain.restore import Pick, RestoreRequest
from app.domain.run import Outcome
from tests.support import damage, stock
from tests.support.repairs import RepairDriver, overwrite
from tests.support.sshd import Sshd
from tests.support.trees import snapshot


def test_a_lost_segment_of_data_comes_back_from_the_source_even_after_a_kill(driver, service):
    driver.write("kept", 300_000)
    name, expected = driver.back_up_everywhere().backup_name, snapshot(driver.source)
    overwrite(driver.largest(), 8, 100)
    assert driver.check().paths() == [os.fsencode(driver.source / "kept")]

    def kill(event):
        if isinstance(event, JobChanged) and event.activity.progress.phase is Phase.REBUILDING:
            leave()
            (job,) = service.jobs.active()
            job.stop()
            job.stop()

    leave = service.subscribe(kill)
    killed = driver.repair()
    assert (killed.problem.reason, killed.from_source) == (Reason.STOPPED, 1)
    assert driver.back_up_everywhere().problem.reason is Reason.REPAIR_UNFINISHED

    result = driver.repair()
    assert (result.is_sound, result.rebuilt, bool(result.given_up)) == (True, True, False)
    assert driver.extracted(name) == expected
    driver.assert_repaired()


def test_nothing_is_given_up_unasked_and_what_returns_is_stored_again(driver, tmp_path):
    file = driver.write("file", 300_000)
    os.link(file, driver.source / "link")
    first, expected = driver.back_up_everywhere().backup_name, snapshot(driver.source)
    overwrite(driver.largest(), 1000, 100)
    driver.source.rename(tmp_path / "away")
    before = driver.segments()

    driver.check()
    asked = driver.repair()
    assert not asked.is_sound
    assert asked.at_stake.files == tuple(
        LostFile(os.fsencode(driver.source / name), 1) for name in ("file", "link")
    )
    assert driver.segments() == before

    done = driver.repair(asked.at_stake)
    assert (done.is_sound, done.given_up, done.zeroed) == (True, asked.at_stake, 2)

    (tmp_path / "away").rename(driver.source)
    assert driver.extracted(driver.back_up_everywhere().backup_name) == expected
    healed = driver.repair()
    assert (healed.rebuilt, healed.zeroed) == (True, 0)
    assert driver.extracted(first) == expected
    driver.assert_repaired()


@pytest.mark.parametrize("damaged", [0, 1], ids=["folder", "server"])
def test_lost_data_comes_from_another_destination(service, source, home, tmp_path, damaged):
    with Sshd(tmp_path / "server") as sshd:
        sshd.introduce(home)
        places = [os.fsencode(tmp_path / "repository"), sshd.server()]
        settings = Settings("Home", Selection(sources=(os.fsencode(source),)))
        driver = RepairDriver.of(
            service, service.plans.create(settings, places, None, PasswordStorage.NOWHERE), source
        )
        driver.id = driver.plan.destinations[damaged].repository_id
        driver.repository = [driver.repository, sshd.home / "repository"][damaged]
        driver.write("film", 6_000_000)
        expected = snapshot(source)
        driver.back_up_everywhere()
        (source / "film").unlink()
        overwrite(driver.largest(), 8, 50)
        overwrite(driver.largest(), 5_900_000, 50)

        driver.check()
        result = driver.repair()
    assert (result.problem, result.is_sound, bool(result.given_up)) == (None, True, False)
    assert result.from_others
    assert (
        driver.extracted(stock.borg(driver.repository, "list", "--short").decode().strip())
        == expected
    )
    driver.assert_repaired()


def test_a_lost_list_of_backups_is_rebuilt_only_after_asking(driver):
    driver.write("file", 1000)
    name = driver.back_up_everywhere().backup_name
    damage.spoil_chunk(driver.repository, damage.MANIFEST)
    (driver.repository / "nonce").unlink()
    driver.check()
    asked = driver.repair()
    assert asked.at_stake.manifest
    assert driver.repair(asked.at_stake).is_sound
    assert driver.extracted(name) == snapshot(driver.source)
    assert driver.back_up_everywhere().outcome is Outcome.SUCCEEDED
    driver.assert_repaired()


def test_no_job_lets_borg_undo_the_backup_whose_commit_is_lost(driver, service, tmp_path):
    driver.write("first", 1000)
    driver.back_up_everywhere()
    driver.write("second", 1000)
    name, expected = driver.back_up_everywhere().backup_name, snapshot(driver.source)
    damage.delete_the_last_commit(driver.repository, None)
    before = sorted(driver.repository.glob("index.*")), driver.segments()

    newest = service.browse.view(driver.plan, driver.id).backups()[-1]
    request = RestoreRequest((Pick(newest, bytes(driver.source)),), bytes(tmp_path / "back"))
    service.restores.start(driver.plan, driver.id, request).wait()
    assert snapshot(tmp_path / "back" / driver.source.name) == expected
    assert driver.back_up_everywhere().problem.reason is Reason.REPOSITORY_DAMAGED
    assert (sorted(driver.repository.glob("index.*")), driver.segments()) == before

    assert driver.check().commit
    assert driver.repair(driver.repair().at_stake).is_sound
    assert driver.extracted(name) == expected
    driver.assert_repaired()

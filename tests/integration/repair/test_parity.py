import os
import shutil

import pytest

from app.domain.errors import Reason
from app.domain.events import JobChanged, JobKind, Phase
from app.domain.parity import ParityState
from app.domain.run import Outcome
from app.locations.parity_folder import ParityFolder
from tests.support import damage, stock
from tests.support.plans import delete_backups
from tests.support.repairs import overwrite
from tests.support.trees import snapshot


def test_parity_follows_backups_and_pruning_and_spares_what_it_has(driver, service):
    driver.set_parity(5)
    driver.write("old", 3_000_000)
    first = driver.back_up_everywhere()
    assert driver.covered() == list(driver.segments())
    assert 150_000 < service.parity.state(driver.id).size < 230_000
    made = {path: path.stat().st_ino for path in driver.parity.path.glob("*.par2")}

    (driver.source / "old").unlink()
    driver.write("new", 200_000)
    driver.back_up_everywhere()
    assert driver.covered() == list(driver.segments())
    assert made
    assert made == {path: path.stat().st_ino for path in made}

    rotten = max(driver.parity.sets(), key=lambda each: each.size < 10**6 and each.size)
    whole = driver.parity.file(rotten).read_bytes()
    overwrite(driver.parity.file(rotten), 100, 10)
    delete_backups(service, driver.plan, driver.id, [first.backup_name]).wait()
    driver.wait_for_parity()
    assert driver.covered() == list(driver.segments())
    assert not any(path.exists() for path in made)
    assert driver.parity.file(rotten).read_bytes() == whole

    driver.set_parity(0)
    (job,) = service.parity.run_due()
    assert job.wait().problem is None
    assert not (driver.repository / "parity").exists()
    assert service.parity.run_due() == []


def test_damaged_data_gets_no_parity_and_a_lost_segment_keeps_its_own(driver, service):
    driver.set_parity(5)
    driver.write("one", 100_000)
    driver.back_up_everywhere()
    lost = driver.largest()
    driver.set_parity(0)
    service._context.store.state.parity(driver.id).set(ParityState())
    driver.write("two", 300_000)
    driver.back_up_everywhere()
    spoilt = driver.largest()
    overwrite(spoilt, 5000, 1)
    lost.unlink()

    driver.set_parity(5)
    service.parity.start(driver.plan.id, driver.id).wait()
    assert set(driver.covered()) == {*driver.segments(), int(lost.name)} - {int(spoilt.name)}
    assert service.checks.damage(driver.id).segments == (int(lost.name), int(spoilt.name))
    assert service.checks.state(driver.id).alarm


def test_without_par2_backups_go_on_and_parity_resumes_later(
    driver, service, monkeypatch, tmp_path
):
    driver.set_parity(5)
    driver.write("file", 300_000)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        assert driver.back_up_everywhere().outcome is Outcome.SUCCEEDED
    assert service.parity.state(driver.id).failure.reason is Reason.PAR2_MISSING
    assert service.parity.run_due() == []

    def quit_in_the_middle(event):
        is_parity = isinstance(event, JobChanged) and event.activity.kind is JobKind.PARITY
        if is_parity and event.activity.progress.phase is Phase.ADDING_PARITY:
            leave()
            (job,) = service.parity.under_way()
            job.interrupted = True
            job.stop()
            job.stop()

    leave = service.subscribe(quit_in_the_middle)
    assert service.parity.start(driver.plan.id, driver.id).wait().is_behind
    (job,) = service.parity.run_due()
    assert not job.wait().is_behind
    assert driver.covered() == list(driver.segments())


def test_every_file_of_a_repository_comes_back_and_its_counter_only_advances(driver, service):
    driver.set_parity(5)
    driver.write("large", 2_000_000)
    driver.back_up_everywhere()
    (driver.source / "small").write_text("small")
    name = driver.back_up_everywhere().backup_name
    before, config = driver.segments(), (driver.repository / "config").read_bytes()
    counter = int((driver.repository / "nonce").read_text(), 16)

    overwrite(driver.largest(), 0, 20_000)
    os.truncate(driver.largest(), driver.largest().stat().st_size - 9000)
    for path in damage.segment_files(driver.repository)[-2:]:  # The manifest and the commit.
        path.unlink()
    overwrite(driver.repository / "config", len(config) - 200, 8)
    (driver.repository / "nonce").write_bytes(b"\xff" * 16)
    assert driver.check().config

    result = driver.repair()
    assert (result.is_sound, result.rebuilt, result.from_source) == (True, False, 0)
    assert driver.segments() == before
    assert (driver.repository / "config").read_bytes() == config
    assert int((driver.repository / "nonce").read_text(), 16) > counter
    assert driver.extracted(name) == snapshot(driver.source)
    assert driver.back_up_everywhere().outcome is Outcome.SUCCEEDED
    driver.assert_repaired()


def test_old_parity_never_brings_back_an_earlier_state(driver, service, tmp_path):
    driver.set_parity(100)
    driver.write("removed", 100_000)
    first = driver.back_up_everywhere()
    (driver.source / "removed").unlink()
    driver.back_up_everywhere()
    shutil.copytree(driver.parity.path, tmp_path / "old")
    delete_backups(service, driver.plan, driver.id, [first.backup_name]).wait()
    driver.wait_for_parity()
    stock.borg(driver.repository, "config", str(driver.repository), "max_segment_size", "1000000")
    before, config = driver.segments(), (driver.repository / "config").read_bytes()

    shutil.rmtree(driver.parity.path)
    shutil.copytree(tmp_path / "old", driver.parity.path)
    assert set(driver.covered()) - set(before)
    assert driver.repair().from_parity == 0
    assert (driver.segments(), (driver.repository / "config").read_bytes()) == (before, config)


def test_parity_makes_no_folder_where_an_unplugged_drive_was(tmp_path):
    with pytest.raises(FileNotFoundError), ParityFolder(bytes(tmp_path / "backups")).work_folder():
        pass
    assert not (tmp_path / "backups").exists()

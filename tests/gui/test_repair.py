import pytest

from tests.support.repairs import RepairDriver, overwrite
from tests.support.trees import snapshot


@pytest.fixture
def driver(service, plan, source):
    return RepairDriver.of(service, plan, source)


def test_one_click_repairs_one_percent_from_parity(user, driver, tmp_path):
    for number in range(4):
        driver.write(f"photo {number}", 1_000_000)
    expected = snapshot(driver.source)
    user.launch()
    user.open_page("Files to back up")
    user.click("Advanced")
    user.read("Takes 5% more space on folders and drives: about 200")
    user.click("Store extra data to repair disk damage (parity)")
    user.open_page("Overview")
    user.click("Back up now")
    user.read("Your files are backed up")
    user.wait(
        lambda: driver.covered() == list(driver.segments()) and not driver.service.jobs.active()
    )

    before = driver.segments()
    for offset in (0, 1_234_567, 2_500_000, 3_900_000):
        overwrite(driver.largest(), offset, sum(map(len, before.values())) // 400)
    driver.source.rename(tmp_path / "away")
    user.check_destination()
    user.click("Repair")
    user.read("The backups are repaired. Nothing was lost.")
    assert not user.nameless_controls()
    user.click("Close")
    user.read("Your files are backed up")

    driver.wait_for_parity()
    assert driver.segments() == before
    driver.assert_repaired()
    (backup,) = driver.service.browse.view(driver.plan, driver.id).backups()
    assert driver.extracted(backup.name) == expected


def test_a_loss_is_shown_before_it_is_accepted(user, driver):
    driver.write("thesis.odt", 100_000)
    driver.back_up_everywhere()
    (driver.source / "thesis.odt").unlink()
    overwrite(driver.largest(), 1000, 10)
    before = driver.segments()
    driver.check()
    user.launch()
    user.click("Repair")
    user.read("1 file gets zeros where its data is lost.")
    assert user.front.lost.values == [(str(driver.source / "thesis.odt"), "In 1 backup")]
    assert driver.segments() == before
    user.click("Give up this data")
    user.read("The backups are usable again, but some data was lost.")
    driver.assert_repaired()

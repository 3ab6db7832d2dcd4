import pytest

from tests.support.repairs import Ward, overwrite
from tests.support.trees import snapshot


@pytest.fixture
def ward(service, plan, source):
    return Ward(service, plan, source)


def test_one_click_repairs_one_percent_from_parity(user, ward, tmp_path):
    for number in range(4):
        ward.write(f"photo {number}", 1_000_000)
    expected = snapshot(ward.source)
    user.launch()
    user.open_tab("Files to back up")
    user.click("Advanced")
    user.read("Takes 5% more space on folders and drives: about 200")
    user.click("Add parity, to repair damage on the disk")
    user.open_tab("Overview")
    user.click("Back up now")
    user.read("Your files are backed up")
    user.wait(lambda: ward.covered() == list(ward.segments()) and not ward.service.jobs.active())

    before = ward.segments()
    for offset in (0, 1_234_567, 2_500_000, 3_900_000):
        overwrite(ward.largest(), offset, sum(map(len, before.values())) // 400)
    ward.source.rename(tmp_path / "away")
    user.click("Check now")
    user.click("Repair")
    user.read("The backups are repaired. Nothing was lost.")
    assert not user.nameless_controls()
    user.click("Close")
    user.read("Your files are backed up")

    ward.settle()
    assert ward.segments() == before
    ward.assert_sound()
    (backup,) = ward.service.browse.view(ward.plan, ward.id).backups()
    assert ward.extracted(backup.name) == expected


def test_a_loss_is_shown_before_it_is_accepted(user, ward):
    ward.write("thesis.odt", 100_000)
    ward.back_up()
    (ward.source / "thesis.odt").unlink()
    overwrite(ward.largest(), 1000, 10)
    before = ward.segments()
    ward.check()
    user.launch()
    user.click("Repair")
    user.read("1 file gets zeros where its data is lost.")
    assert user.front.lost.values == [(str(ward.source / "thesis.odt"), "In 1 backup")]
    assert ward.segments() == before
    user.click("Give up this data")
    user.read("The backups are usable again, but some data was lost.")
    ward.assert_sound()

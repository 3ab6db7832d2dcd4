"""A destination has gone back to an earlier state."""

import shutil

import pytest

from app.domain.errors import Reason
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN
from tests.support import stock
from tests.support.files import contents
from tests.support.segments import assert_no_counter_is_reused, counter_ranges
from tests.support.traces import holding
from tests.support.trees import snapshot


@pytest.fixture(params=["folder", "server"])
def folder(request, scenario):
    """The plan's repository, with one backup."""
    if request.param == "server":
        sshd = request.getfixturevalue("sshd")
        scenario.add(place=sshd.address())
        scenario.drive = sshd.home / "repository"
    else:
        scenario.add()
    scenario.run("backup", PLAN)
    return scenario.drive


def swap(one, other):
    aside = one.rename(one.with_name("aside"))
    other.rename(one)
    aside.rename(other)


@follows(Reason.DESTINATION_ROLLED_BACK)
def test_it_restores_says_what_it_lacks_and_is_accepted(scenario, folder, tmp_path):
    then, spare = snapshot(scenario.source), shutil.copytree(folder, tmp_path / "spare")
    scenario.back_up_and_compare()
    scenario.back_up_and_compare()
    first, *later = sorted(scenario.names())
    swap(folder, spare)

    for target in (tmp_path / "once", tmp_path / "twice"):
        said = scenario.meet(
            Reason.DESTINATION_ROLLED_BACK, "restore", PLAN, "--to", target, code=1
        )
        assert [name for name in (first, *later) if name in said.err] == later
        assert snapshot(target / "source") == then
    assert scenario.names(code=1) == [first]
    before = contents(folder / "data")
    for command in ("backup", "prune"):
        scenario.meet(Reason.DESTINATION_ROLLED_BACK, command, PLAN)
    assert "lacks 2 later backups" in scenario.run("accept-older-copy", PLAN, code=1).out
    assert contents(folder / "data") == before

    scenario.run("accept-older-copy", PLAN, "--yes")
    scenario.back_up_and_compare()
    stock.borg(folder, "check", "--verify-data")
    assert_no_counter_is_reused(folder, spare)
    assert counter_ranges(folder)[-1].start > counter_ranges(spare)[-1].stop + (1 << 40)
    swap(folder, spare)  # The other one turns up again, and is now the older.
    scenario.meet(Reason.DESTINATION_ROLLED_BACK, "backup", PLAN)


@pytest.mark.parametrize("again", [True, False])
@pytest.mark.usefixtures("docs")
def test_only_later_erasures_are_offered_again(scenario, tmp_path, home, again):
    photo, letters = scenario.source / "photo.jpg", scenario.source / "letters"
    scenario.run("erase", PLAN, photo, "--yes")
    scenario.run("backup", PLAN)  # This photo is meant to stay.
    spare = shutil.copytree(scenario.drive, tmp_path / "spare")
    scenario.run("erase", PLAN, letters, "--yes")
    assert not holding([b"letters"], home)
    swap(scenario.drive, spare)
    options = ["--erase-again"] * again
    said = scenario.run("accept-older-copy", PLAN, "--yes", *options, code=int(not again))
    assert "letters" in said.out
    assert "photo" not in said.out
    listing = stock.borg(scenario.drive, "list", f"::{max(scenario.names())}")
    assert (b"photo.jpg" in listing, b"dear.txt" in listing) == (True, not again)


@pytest.mark.usefixtures("docs")
def test_accepting_changes_nothing_where_nothing_is_older(scenario):
    before = contents(scenario.drive)
    scenario.run("accept-older-copy", PLAN, "--yes")
    assert contents(scenario.drive) == before

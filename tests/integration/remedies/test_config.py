"""The repository's `config` is damaged or missing, and there is no copy of it in any parity."""

import pytest

from app.domain.errors import Reason
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN
from tests.support import stock
from tests.support.files import noise
from tests.support.told import is_told


@follows(Reason.CONFIG_DAMAGED)
@pytest.mark.parametrize("computer", ["the same", "a new one"])
@pytest.mark.usefixtures("docs")
def test_the_exported_key_brings_it_back(scenario, new_computer, tmp_path, computer):
    scenario.run("key", "export", PLAN, key := tmp_path / "key")
    scenario.add(place=tmp_path / "other", plan="other")
    scenario.run("key", "export", "other", other := tmp_path / "other-key")
    (scenario.drive / "config").write_bytes(damaged := noise(700))
    if computer == "a new one":
        new_computer()
        scenario.meet(Reason.CONFIG_DAMAGED, "connect", scenario.drive)
        importing = ("connect", scenario.drive, "--key")
    else:
        scenario.meet(Reason.CONFIG_DAMAGED, "backup", PLAN)
        importing = ("key", "import", PLAN)
    assert is_told(Reason.KEY_FOREIGN, scenario.run(*importing, other, code=2).err)
    assert (scenario.drive / "config").read_bytes() == damaged
    scenario.run(*importing, key)
    assert (scenario.drive / "config.damaged").read_bytes() == damaged
    scenario.restore_and_compare()
    stock.borg(scenario.drive, "check", "--verify-data")


@follows(Reason.CONFIG_DAMAGED)
def test_without_a_password_a_repair_brings_it_back(scenario):
    scenario.add("--no-encryption")
    scenario.run("backup", PLAN)
    (scenario.drive / "config").unlink()
    scenario.meet(Reason.CONFIG_DAMAGED, "backup", PLAN)
    scenario.run("verify", PLAN, "--repair")
    scenario.back_up_and_compare()


def test_a_new_computer_finds_the_copy_in_the_parity(scenario, new_computer):
    scenario.add("--parity=5")
    scenario.run("backup", PLAN)
    (scenario.drive / "config").unlink()
    new_computer()
    scenario.run("connect", scenario.drive)
    scenario.restore_and_compare()

"""Parity that cannot be made, and repairs that are needed or refused."""

import os
import shutil

import pytest

from app.domain.errors import Reason
from app.domain.parity import SMALLEST_BYTES
from tests.integration.remedies import old_borg
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN
from tests.support import damage, stock
from tests.support.files import noise, write
from tests.support.repairs import overwrite
from tests.support.trees import snapshot

REPAIR = ("verify", PLAN, "--full", "--repair")


def damage_the_photo(repository):
    largest = max(damage.segment_files(repository), key=lambda path: path.stat().st_size)
    overwrite(largest, largest.stat().st_size // 2, 10)


@pytest.fixture
def plan_with_parity(scenario):
    """A smaller segment would be copied, without par2."""
    write(scenario.source, {"photo.jpg": noise(2 * SMALLEST_BYTES)})
    scenario.add("--parity=5")


def assert_parity_repairs(scenario):
    """The source is hidden, or the repair would take the lost data from there."""
    expected = snapshot(scenario.source)
    scenario.source.rename(scenario.scratch / "hidden")
    damage_the_photo(scenario.drive)
    scenario.run(*REPAIR)
    scenario.restore_and_compare(expected=expected)


@follows(Reason.PAR2_MISSING)
@pytest.mark.usefixtures("plan_with_parity")
def test_parity_is_made_once_par2_is_installed(scenario, uninstalled):
    with uninstalled("par2"):
        scenario.meet(Reason.PAR2_MISSING, "backup", PLAN, code=1)
    scenario.run("backup", PLAN)
    assert_parity_repairs(scenario)


@follows(Reason.PAR2_FAILED)
@pytest.mark.usefixtures("plan_with_parity")
def test_the_next_backup_makes_the_parity_that_par2_failed_at(scenario, tmp_path):
    starved = tmp_path / "par2"
    starved.write_text(f'#!/bin/sh\nulimit -v 1000\nexec {shutil.which("par2")} "$@"\n')
    starved.chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
        scenario.meet(Reason.PAR2_FAILED, "backup", PLAN, code=1)
    scenario.run("backup", PLAN)
    assert_parity_repairs(scenario)


@follows(Reason.DAMAGE_UNREPAIRED)
@pytest.mark.usefixtures("docs")
def test_pruning_goes_on_after_the_repair(scenario):
    scenario.run("backup", PLAN)
    scenario.run("set", PLAN, "--keep-last=1")
    damage_the_photo(scenario.drive)
    scenario.run("verify", PLAN, "--full", code=1)
    scenario.meet(Reason.DAMAGE_UNREPAIRED, "prune", PLAN)
    scenario.run(*REPAIR)
    (pruned,) = scenario.run("prune", PLAN, "--json").json
    assert pruned["backups_removed"] == 1
    scenario.restore_and_compare()


@follows(Reason.REPAIR_APPEND_ONLY)
@pytest.mark.usefixtures("docs")
def test_append_only_is_switched_off_for_a_repair(scenario):
    append_only = ("borg", PLAN, "config", "::", "append_only")
    scenario.run(*append_only, "1")
    damage_the_photo(scenario.drive)
    scenario.meet(Reason.REPAIR_APPEND_ONLY, *REPAIR)
    scenario.run(*append_only, "0")
    scenario.run(*REPAIR)
    scenario.restore_and_compare()


@follows(Reason.REPAIR_UNSIGNED)
@pytest.mark.usefixtures("docs")
def test_an_old_archive_is_signed_for_a_repair(scenario):
    stock.borg(scenario.drive, "create", "::old", str(scenario.source / "letters"))
    old_borg.remove_signature(scenario.drive, "old")
    damage_the_photo(scenario.drive)
    scenario.meet(Reason.REPAIR_UNSIGNED, *REPAIR)
    scenario.run("borg", PLAN, "upgrade", "--archives-tam", "::")
    scenario.run(*REPAIR)
    scenario.restore_and_compare()

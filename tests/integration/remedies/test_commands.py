"""The user's own commands, when they fail or were not typed here."""

import pytest

from app.domain.errors import Reason
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN


@follows(Reason.COMMAND_FAILED)
def test_the_log_says_what_a_failed_command_lacked(scenario, service, tmp_path):
    needed = tmp_path / "needed"
    scenario.add("--before", f"cat {needed}")
    scenario.meet(Reason.COMMAND_FAILED, "backup", PLAN)

    (run,) = service.history.runs(service.plans.named(PLAN).id)
    assert f"cat: {needed}" in service.history.details(run.id).log
    needed.touch()
    scenario.back_up_and_compare()


@follows(Reason.COMMAND_TIMED_OUT)
def test_a_slow_command_is_given_more_time(scenario):
    scenario.add("--before", "sleep 3", "--command-timeout", "1s")
    scenario.meet(Reason.COMMAND_TIMED_OUT, "backup", PLAN)
    scenario.run("set", PLAN, "--command-timeout", "10m")
    scenario.back_up_and_compare()


@follows(Reason.OUTPUT_FAILED)
def test_an_output_is_backed_up_once_its_command_works(scenario, tmp_path):
    database, target = tmp_path / "database", tmp_path / "everything"
    scenario.add("--source-command", f"shop.sql=cat {database}")
    scenario.meet(Reason.OUTPUT_FAILED, "backup", PLAN, code=1)

    database.write_text("rows")
    scenario.back_up_and_compare()
    scenario.run("restore", PLAN, "--to", target)
    assert [each.read_text() for each in target.rglob("shop.sql")] == [database.read_text()]


@follows(Reason.COMMANDS_UNAPPROVED)
@pytest.mark.parametrize(
    "remedy", [("approve", PLAN, "--yes"), ("set", PLAN, "--before", "")], ids=["approve", "remove"]
)
def test_imported_commands_are_approved_or_removed(scenario, new_computer, tmp_path, remedy):
    scenario.add("--before", "true")
    (tmp_path / "export").write_text(scenario.run("export").out)
    new_computer()
    scenario.run("import", tmp_path / "export", code=1)

    scenario.meet(Reason.COMMANDS_UNAPPROVED, "backup", PLAN)
    scenario.run(*remedy)
    scenario.back_up_and_compare()

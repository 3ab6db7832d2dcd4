"""Settings that are refused, and plans that this computer cannot run as they are."""

import pytest

from app.domain.commands import MAX_OUTPUTS
from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.exclusions import MAX_EXCLUDE_FILE_BYTES
from app.domain.plan import MAX_EXCLUSIONS, MAX_THREADS, Selection, Settings
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN
from tests.support.files import write


def outputs(*names):
    return [f"--source-command={name}=echo rows" for name in names]


# Paths are relative to the test's folder.
SETTINGS = {
    Reason.NAME_INVALID: (["--rename", "two\nlines"], ["--rename", PLAN]),
    Reason.NO_SOURCES: (
        ["--remove-source", "source"],
        ["--remove-source", "source", "--source", "music"],
    ),
    Reason.SOURCE_MISSING: (["--source", "suorce"], ["--source", "source"]),
    Reason.SOURCE_IN_DESTINATION: (["--source", "drive/data"], ["--source", "music"]),
    Reason.PATTERN_EMPTY: (["--exclude", " "], ["--exclude", "*.iso"]),
    Reason.PATTERN_PASTED: (["--exclude", "- '*.tmp'"], ["--exclude", "*.tmp"]),
    Reason.PATTERN_INCLUDES: (["--exclude", "+ music"], ["--source", "music"]),
    Reason.PATTERN_MALFORMED: (["--exclude", "Videos/[raw"], ["--exclude", "Videos/**/raw"]),
    Reason.TOO_MANY_EXCLUSIONS: (["--exclude-from", "each-log.txt"], ["--exclude", "*.log"]),
    Reason.FILE_UNREADABLE: (["--exclude-from", "utf8.txt"], ["--exclude-from", "utf-8.txt"]),
    Reason.FILE_ENCODING: (["--exclude-from", "utf-16.txt"], ["--exclude-from", "utf-8.txt"]),
    Reason.FILE_TOO_LARGE: (["--exclude-from", "music/song"], ["--exclude-from", "utf-8.txt"]),
    Reason.COMPRESSION_INVALID: (["--compression", "gzip"], ["--compression", "zstd,1"]),
    Reason.THREADS_INVALID: ([f"--threads={MAX_THREADS + 1}"], ["--threads=1"]),
    Reason.PARITY_INVALID: (["--parity", "101"], ["--parity", "0"]),
    Reason.SCHEDULE_INVALID: (["--every", "fortnight"], ["--every", "3h"]),
    Reason.RETENTION_INVALID: (
        [f"--keep-{part}=0" for part in ("hours", "daily", "weekly", "monthly", "yearly")],
        ["--keep-last=1"],
    ),
    Reason.COMMAND_INVALID: (["--before", "true\u200b"], ["--before", "true"]),
    Reason.COMMAND_LIMIT_INVALID: (["--command-timeout", "8d"], ["--command-timeout", "7d"]),
    Reason.OUTPUT_NAME_INVALID: (outputs("dumps/shop.sql"), outputs("shop.sql")),
    Reason.OUTPUT_NAME_TAKEN: (
        [*outputs("a.sql"), "--source-command=a.sql=date"],
        [*outputs("a.sql"), "--source-command=b.sql=date"],
    ),
    Reason.OUTPUT_WITHOUT_COMMAND: (["--source-command=c.sql="], outputs("c.sql")),
    Reason.TOO_MANY_OUTPUTS: (outputs(*range(MAX_OUTPUTS + 1)), outputs("all.sql")),
}


@follows(*SETTINGS)
def test_refused_settings_are_corrected(scenario, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "music/song": bytes(MAX_EXCLUDE_FILE_BYTES + 1),
        "each-log.txt": b"".join(b"%d.log\n" % number for number in range(MAX_EXCLUSIONS + 1)),
        "utf-8.txt": "Vidéos".encode(),
        "utf-16.txt": "Vidéos".encode("utf-16"),
    }
    write(tmp_path, files)
    scenario.add()
    scenario.correct(["set", PLAN], SETTINGS)
    scenario.back_up_and_compare()


@follows(Reason.NAME_TAKEN, Reason.PLAN_UNKNOWN)
@pytest.mark.usefixtures("docs")
def test_a_second_plan_gets_another_name_which_status_lists(scenario):
    scenario.meet(Reason.NAME_TAKEN, *scenario.adding())
    scenario.add(plan="papers")

    scenario.meet(Reason.PLAN_UNKNOWN, "backup", "paper")
    (name,) = {each["name"] for each in scenario.run("status", "--json").json} - {PLAN}
    scenario.back_up_and_compare(plan=name)


@follows(Reason.NO_DESTINATIONS)
def test_a_plan_without_a_destination_is_given_one(scenario, service, source):
    settings = Settings(PLAN, Selection((bytes(source),)))
    with scenario.meeting(Reason.NO_DESTINATIONS):
        service.plans.create(settings, [], None, PasswordStorage.NOWHERE)
    service.plans.create(settings, [bytes(scenario.drive)], None, PasswordStorage.NOWHERE)
    scenario.back_up_and_compare()


@follows(Reason.PLAN_ONLY_RESTORES)
@pytest.mark.usefixtures("docs")
def test_a_recovered_plan_is_taken_over(scenario, new_computer):
    new_computer()
    scenario.run("connect", scenario.drive)
    scenario.meet(Reason.PLAN_ONLY_RESTORES, "backup", PLAN)
    scenario.run("set", PLAN, "--activate")
    scenario.back_up_and_compare()


@follows(Reason.PLAN_RUNS_HERE)
@pytest.mark.usefixtures("docs")
def test_a_former_destination_is_added_to_its_plan_again(scenario, tmp_path):
    scenario.run("set", PLAN, "--to", tmp_path / "new", "--remove-to", scenario.drive)
    scenario.meet(Reason.PLAN_RUNS_HERE, "connect", scenario.drive)
    scenario.run("set", PLAN, "--to", scenario.drive)
    scenario.restore_and_compare("--from", scenario.drive)


@follows(Reason.SETTINGS_RECOVERED)
@pytest.mark.usefixtures("docs")
def test_backups_go_on_with_the_spare_settings(scenario, service, settings_folder):
    service.close()
    (settings_folder / "settings.db").write_bytes(b"garbage" * 1000)
    scenario.meet(Reason.SETTINGS_RECOVERED, "list", PLAN, code=0)
    scenario.back_up_and_compare()

"""Settings files that are refused, and plans that have just been imported."""

import pytest

from app.domain.errors import Reason
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN
from tests.support import PASSWORD, stock
from tests.support.settings_files import borgmatic_config, save

IMPORTED = "borgmatic"


@pytest.fixture
def config(scenario, tmp_path):
    """Call it to write borgmatic's settings for a repository that exists."""
    stock.borg(scenario.drive, "init", "--encryption=repokey")

    def write(more="", source=scenario.source):
        return save(tmp_path / f"{IMPORTED}.yaml", borgmatic_config(source, scenario.drive, more))

    return write


@follows(Reason.IMPORT_FOREIGN, Reason.IMPORT_EMPTY, Reason.IMPORT_DAMAGED)
@pytest.mark.usefixtures("docs")
def test_the_whole_and_right_file_is_imported(scenario, new_computer, tmp_path):
    whole = scenario.run("export").out
    new_computer()
    for reason, content in (
        (Reason.IMPORT_FOREIGN, {"name": "left-pad"}),
        (Reason.IMPORT_EMPTY, []),
        (Reason.IMPORT_DAMAGED, whole[: len(whole) // 2]),
    ):
        scenario.meet(reason, "import", save(tmp_path / "wrong", content))
    scenario.run("import", save(tmp_path / "right", whole))
    scenario.back_up_and_compare()


@follows(Reason.IMPORT_TOO_COMPLEX)
def test_a_file_stops_including_itself(scenario, config):
    scenario.meet(Reason.IMPORT_TOO_COMPLEX, "import", config(f"<<: !include {IMPORTED}.yaml"))
    scenario.run("import", config(), code=1)
    scenario.back_up_and_compare(plan=IMPORTED)


@follows(Reason.IMPORT_VARIABLE)
def test_a_variable_is_set_for_the_import(scenario, config, monkeypatch):
    file = config(source="${MY_FILES}")
    scenario.meet(Reason.IMPORT_VARIABLE, "import", file)
    monkeypatch.setenv("MY_FILES", str(scenario.source))
    scenario.run("import", file, code=1)
    monkeypatch.delenv("MY_FILES")
    scenario.back_up_and_compare(plan=IMPORTED)


@follows(Reason.IMPORT_PASSWORD_COMMAND)
def test_the_password_command_is_made_to_work(scenario, config, monkeypatch, tmp_path):
    monkeypatch.delenv("BORG_PASSPHRASE")
    command = f"cat {tmp_path / 'secret'}"
    file = config(f"encryption_passcommand: {command}")
    importing = ("import", file, "--approve", command, "--password-in", "file")
    scenario.meet(Reason.IMPORT_PASSWORD_COMMAND, *importing)
    (tmp_path / "secret").write_text(PASSWORD)
    scenario.run(*importing, code=1)
    scenario.back_up_and_compare(plan=IMPORTED)


@follows(Reason.DESTINATION_UNOPENED)
def test_a_drive_that_was_absent_at_the_import_gets_a_backup_first(scenario, config, tmp_path):
    unplugged = scenario.drive.rename(tmp_path / "unplugged")
    scenario.run("import", config(), code=1)
    unplugged.rename(scenario.drive)
    scenario.meet(Reason.DESTINATION_UNOPENED, "restore", IMPORTED, "--to", tmp_path / "back")
    scenario.back_up_and_compare(plan=IMPORTED)


@follows(Reason.EXPORT_NOT_SAVED)
def test_an_export_is_saved_in_another_folder(scenario, service, docs, new_computer, tmp_path):
    with scenario.meeting(Reason.EXPORT_NOT_SAVED):
        service.imports.export_to(bytes(tmp_path / "unplugged/export"), [docs])
    service.imports.export_to(bytes(tmp_path / "export"), [docs])
    new_computer()
    scenario.run("import", tmp_path / "export")
    scenario.restore_and_compare()


@follows(Reason.IMPORT_SYNTAX, Reason.IMPORT_UNANSWERED)
def test_a_tab_is_removed_and_what_is_not_covered_is_confirmed(scenario, config):
    scenario.meet(Reason.IMPORT_SYNTAX, "import", config("zfs:\n\tzfs_command: zfs"))
    scenario.run("import", config("zfs:\n  zfs_command: zfs"), code=1)
    scenario.meet(Reason.IMPORT_UNANSWERED, "backup", IMPORTED, code=1)
    scenario.run("set", IMPORTED, "--accept-uncovered")
    scenario.back_up_and_compare(plan=IMPORTED)


@follows(Reason.COMMAND_SKIPPED)
def test_a_skipped_backup_is_made_once_the_command_lets_it(scenario, tmp_path):
    scenario.add("--before", f"test -e {tmp_path}/ready || exit 75")
    scenario.meet(Reason.COMMAND_SKIPPED, "backup", PLAN, code=1)
    (tmp_path / "ready").touch()
    scenario.back_up_and_compare()


@follows(Reason.PATTERN_FOR_BORG)
def test_a_line_for_borg_is_written_as_a_pattern(scenario, tmp_path):
    adding = (*scenario.adding(), "--exclude-from")
    scenario.meet(Reason.PATTERN_FOR_BORG, *adding, save(tmp_path / "list", "! *.iso"))
    scenario.run(*adding, save(tmp_path / "list", "*.iso"))
    scenario.back_up_and_compare()

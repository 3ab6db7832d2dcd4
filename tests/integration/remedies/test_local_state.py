"""What Haypile and Borg keep on this computer is lost, damaged or cannot be written."""

import os
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from app.desktop.folders import Folders
from app.domain.errors import Reason
from tests.faults.disks import BALLAST, fill
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN, WITHOUT_PRIVILEGES
from tests.support import PASSWORD, stock
from tests.support.file_systems import run, small_disk
from tests.support.files import contents, noise, write
from tests.support.privileges import needs_root
from tests.support.segments import assert_no_counter_is_reused, counter_ranges
from tests.support.told import is_told
from tests.support.traces import holding

HARMS = {
    "emptied": lambda path: os.truncate(path, 0),
    "cut short": lambda path: os.truncate(path, path.stat().st_size * 2 // 3),
    "removed": Path.unlink,
}


def files_in(home):
    """An open database's side files belong to it. The next test has the settings themselves."""
    found = (path for path in sorted(home.rglob("*")) if path.is_file())
    return [path for path in found if not path.name.startswith("settings.db")]


@pytest.mark.slow
@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.usefixtures("docs")
def test_no_file_on_this_computer_is_needed(scenario, home, harm):
    shutil.rmtree(home / ".cache/borg")  # Rebuilding it adds an index for each archive.
    scenario.back_up_and_compare()
    files = files_in(home)
    assert {"config", "chunks", "nonce", "key-type", "settings.spare"} <= {f.name for f in files}
    for path in files:
        if path.exists():
            HARMS[harm](path)
            scenario.restore_and_compare()
            scenario.work()
            scenario.run("backup", PLAN)
    scenario.restore_and_compare()
    stock.borg(scenario.drive, "check", "--verify-data")
    assert_no_counter_is_reused(scenario.drive)


@follows(Reason.SETTINGS_DAMAGED)
def test_settings_without_a_spare_are_moved_aside_and_the_plan_comes_back(scenario, new_computer):
    new_computer()
    scenario.add()
    scenario.run("backup", PLAN)
    data = Folders.from_environment().data
    (data / "settings.spare").unlink()
    (data / "settings.db").write_bytes(damaged := noise(20_000))
    for _ in range(2):
        scenario.meet(Reason.SETTINGS_DAMAGED, "run-due")
    scenario.run("connect", scenario.drive)
    assert (data / "settings.damaged").read_bytes() == damaged
    scenario.run("set", PLAN, "--activate")
    scenario.back_up_and_compare()


@pytest.mark.usefixtures("docs")
def test_two_copies_that_lose_the_counter_leap_apart(scenario, home, tmp_path):
    """Both go on from the same state, with nothing to tell either of the other."""
    shutil.copytree(scenario.drive, start := tmp_path / "start")
    ended = []
    for number in range(2):
        for folder in (scenario.drive, home / ".config/borg", home / ".cache/borg"):
            shutil.rmtree(folder)
        shutil.copytree(start, scenario.drive)
        scenario.back_up_and_compare()
        ended.append(shutil.copytree(scenario.drive, tmp_path / f"copy-{number}"))
    assert_no_counter_is_reused(*ended)
    assert counter_ranges(ended[0])[-1].start > counter_ranges(start)[-1].stop + (1 << 40)


@pytest.mark.usefixtures("docs")
def test_a_garbled_counter_in_the_repository_is_mended_unasked(scenario):
    (scenario.drive / "nonce").write_text("00ff")
    scenario.back_up_and_compare()
    assert_no_counter_is_reused(scenario.drive)


@pytest.mark.parametrize("mode", ["none", "authenticated", "repokey"])
def test_with_borgs_records_lost_another_repository_of_that_id_is_refused(
    scenario, docs, home, mode
):
    shutil.rmtree(scenario.drive)
    stock.borg(scenario.drive, "init", f"--encryption={mode}")
    config = scenario.drive / "config"
    config.write_text(
        re.sub("id = .*", f"id = {docs.destinations[0].repository_id}", config.read_text())
    )
    for folder in (".config/borg", ".cache/borg"):
        shutil.rmtree(home / folder)
    before = contents(scenario.drive / "data")
    assert is_told(Reason.DESTINATION_REPLACED, scenario.run("backup", PLAN, code=2).err)
    assert contents(scenario.drive / "data") == before


@needs_root
@pytest.mark.usefixtures("docs")
def test_what_sudo_borg_left_behind_is_replaced(scenario, home, as_process):
    for folder in (*home.glob(".cache/borg/*/"), *home.glob(".config/borg/security/*/")):
        run("chown", "-R", "12345", folder)
    plain = as_process(*WITHOUT_PRIVILEGES)
    scenario.restore_and_compare(run=plain)
    scenario.back_up_and_compare(run=plain)
    assert_no_counter_is_reused(scenario.drive)


@follows(Reason.LOCAL_STATE_CHANGED)
@pytest.mark.usefixtures("docs")
def test_a_cleaner_empties_the_cache_during_a_backup(scenario):
    scenario.run("set", PLAN, "--source-command", "cleaned=rm -r ~/.cache/borg; echo done")
    scenario.back_up_and_compare()  # Where pruning follows, the backup is final by then.
    scenario.run("set", PLAN, "--keep-all")
    scenario.meet(Reason.LOCAL_STATE_CHANGED, "backup", PLAN)
    scenario.run("set", PLAN, "--remove-source-command", "cleaned")
    scenario.back_up_and_compare()


def test_an_archive_that_borg_1_2_renamed_holds_nothing_up(scenario, home):
    for arguments in (
        ("init", "--encryption=repokey"),
        ("create", "::one", scenario.source),
        ("rename", "::one", "renamed"),
    ):
        stock.borg(scenario.drive, *arguments, program=stock.BORG_1_2)
    scenario.add("--keep-last=1")
    for options in ((), ("--stock-borg",), ()):
        shutil.rmtree(home / ".cache/borg", ignore_errors=True)
        scenario.work()
        scenario.run("backup", PLAN, *options)
    assert len(scenario.names()) == 1
    scenario.restore_and_compare()
    assert b"renamed" in stock.borg(scenario.drive, "list", "--short")


def test_a_password_from_the_environment_is_stored_for_connected_backups(scenario, monkeypatch):
    stock.borg(scenario.drive, "init", "--encryption=repokey")
    stock.borg(scenario.drive, "create", "::old", scenario.source)
    scenario.run("connect", scenario.drive)
    scenario.add("--password-in=file")
    monkeypatch.delenv("BORG_PASSPHRASE")
    scenario.back_up_and_compare()


def test_hard_links_from_a_tar_file_come_back_as_stock_borg_extracts_them(scenario, tmp_path):
    with tarfile.open(tmp_path / "links.tar", "w") as tar:
        tar.add(scenario.source / "photo.jpg", "./first")
        for name, target in (("./second", "./first"), ("third", "second"), ("fourth", ".//first")):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.LNKTYPE, target
            tar.addfile(link)
    stock.borg(scenario.drive, "init", "--encryption=repokey")
    stock.borg(scenario.drive, "import-tar", "::tar", tmp_path / "links.tar")
    theirs = stock.extract(scenario.drive, "tar", tmp_path / "theirs", "/")
    scenario.run("connect", scenario.drive)
    scenario.run("restore", "drive", "--to", ours := tmp_path / "ours")
    assert contents(ours) == contents(theirs)
    assert len({path.stat().st_ino for path in ours.iterdir()}) == 1 < len(contents(ours))


@pytest.fixture
def small_home(mounts, new_computer):
    return mounts(small_disk(new_computer(), "40m"))


@needs_root
@follows(Reason.LOCAL_STATE_UNWRITABLE)
@pytest.mark.parametrize("trouble", ["full", "read-only"])
def test_with_the_home_folder_unwritable_files_still_come_back(scenario, small_home, trouble):
    scenario.add("--password-in=file")
    scenario.run("backup", PLAN)
    if trouble == "full":
        fill(small_home, leaving=0)
    else:
        run("mount", "-oremount,ro", small_home)
    scenario.restore_and_compare()
    assert scenario.run("find", PLAN, "dear", "--json").json
    scenario.meet(Reason.LOCAL_STATE_UNWRITABLE, "backup", PLAN)
    run("mount", "-oremount,rw", small_home)
    (small_home / BALLAST).unlink(missing_ok=True)
    scenario.back_up_and_compare()
    assert not holding([PASSWORD.encode()], Folders.from_environment().memory)


@needs_root
@pytest.mark.usefixtures("docs")
def test_a_new_computer_with_a_read_only_home_connects_and_restores(scenario, mounts, new_computer):
    run("mount", "-oremount,ro", mounts(small_disk(new_computer())))
    scenario.run("connect", scenario.drive)
    scenario.restore_and_compare()


@needs_root
def test_a_home_with_too_little_room_for_the_list_of_files_still_restores(scenario, small_home):
    write(scenario.source, {f"{n // 100}/{os.urandom(100).hex()}": b"" for n in range(4000)})
    scenario.add()
    scenario.run("backup", PLAN)
    shutil.rmtree(small_home / ".cache")
    fill(small_home, leaving=1_200_000)
    scenario.restore_and_compare()


@needs_root
def test_backups_that_fill_the_home_folders_own_disk_can_be_deleted(scenario, small_home):
    write(scenario.source, {"film": noise(8_000_000)})
    scenario.add("--keep-all", place=small_home / "backups")
    scenario.run("backup", PLAN)
    (scenario.source / "film").unlink()
    scenario.run("backup", PLAN)
    fill(small_home, leaving=0)
    scenario.run("set", PLAN, "--keep-last=1")
    scenario.run("prune", PLAN)
    assert shutil.disk_usage(small_home).free > 7_000_000
    scenario.back_up_and_compare()

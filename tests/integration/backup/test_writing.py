"""What goes into the repository, and what happens when it cannot."""

import json
import os
import shutil
import subprocess

from app.domain.archive import Comment
from app.domain.errors import Reason
from app.domain.run import NoteKind, Outcome
from tests.support.endless import Endless
from tests.support.file_systems import small_disk
from tests.support.files import MIB, fill, noise
from tests.support.mirror import mirrored
from tests.support.plans import let_settle, notes_of
from tests.support.privileges import needs_root, obey_permissions


def test_an_archive_is_finished_as_borg_finishes_it(driver):
    fill(driver.source, "one", "folder/three")
    driver.create()

    totals = driver.back_up().run.totals

    assert driver.borg("list", "--format={tam}") == b"verified"
    (info,) = json.loads(driver.borg("info", "--json", f"::{driver.newest}"))["archives"]
    assert (info["stats"]["nfiles"], info["stats"]["original_size"]) == (2, 15)
    assert (totals.files, totals.size, totals.files_read) == (2, 15, 2)
    comment = Comment.from_text(info["comment"])
    assert (comment.settings, comment.complete) == (driver.plan.settings, True)
    assert (driver.folders.borg_cache / driver.id / "files").stat().st_size == 0
    assert (driver.folders.borg_security / driver.id / "nonce").exists()


def test_chunks_that_another_borg_deleted_are_stored_again(driver):
    fill(driver.source, "kept")
    driver.create()
    let_settle()
    driver.back_up()
    driver.borg("delete", f"::{driver.newest}")

    assert driver.back_up().run.totals.files_read == 1

    driver.assert_sound()
    assert [backup.name for backup in driver.view().backups()] == [driver.newest]


def test_an_older_copy_of_the_repository_is_refused(driver):
    driver.create()
    shutil.copytree(driver.repository, driver.scratch / "older")
    driver.back_up()
    shutil.rmtree(driver.repository)
    (driver.scratch / "older").rename(driver.repository)

    assert driver.back_up(Outcome.FAILED).run.problem.reason is Reason.DESTINATION_ROLLED_BACK
    assert driver.archives() == []


def test_a_file_that_fails_halfway_or_keeps_changing_leaves_no_reference_behind(driver):
    disk = driver.scratch / "disk"
    fill(disk, "fine")
    (disk / "failing").write_bytes(noise(36 * MIB))
    (disk / "restless").write_bytes(noise(3 * MIB, seed=1))
    with mirrored(disk, driver.source):
        driver.create()
        details = driver.back_up(Outcome.INCOMPLETE)

    assert notes_of(details) == [
        (NoteKind.SKIPPED, driver.source / "failing"),
        (NoteKind.CHANGED_WHILE_READ, driver.source / "restless"),
    ]
    assert details.notes[0].detail == "Input/output error"
    assert driver.stored() == ["fine", "restless"]
    driver.assert_sound()
    assert (driver.extract() / "restless").read_bytes() == (disk / "restless").read_bytes()


def test_a_hard_links_master_is_chosen_anew_in_every_run(driver):
    fill(driver.source, "b")
    for name in "cd":
        os.link(driver.source / "b", driver.source / name)
    driver.create()
    let_settle()
    driver.back_up()
    driver.select(excluded_paths=(os.fsencode(driver.source / "b"),))

    driver.back_up()

    restored = driver.extract()
    assert sorted(os.listdir(restored)) == ["c", "d"]
    assert (restored / "d").read_text() == "b"
    assert (restored / "c").samefile(restored / "d")


def test_a_hard_link_whose_first_name_vanished_before_it_was_read_keeps_its_data(driver):
    endless = Endless(driver.source / "a endless")
    fill(driver.source, "b")
    os.link(driver.source / "b", driver.source / "c")
    driver.create(threads=1)
    job = driver.start_backup()
    endless.wait_for(job)

    (driver.source / "b").unlink()
    endless.cut()

    assert notes_of(driver.finish(job)) == [(NoteKind.CHANGED_WHILE_READ, endless.path)]
    restored = driver.extract("--exclude=*endless")
    assert {path.name: path.read_text() for path in restored.iterdir()} == {"c": "b"}


@needs_root
def test_a_full_destination_ends_the_run_and_stays_usable(driver, stock_borg):
    driver.repository = driver.scratch / "drive/repository"
    fill(driver.source, "small")
    with small_disk(driver.repository.parent, "16m"):
        driver.create()
        (driver.source / "large").write_bytes(noise(20 * MIB))

        details = driver.back_up(Outcome.FAILED, stock_borg=stock_borg)

        assert details.run.problem.reason is Reason.DESTINATION_FULL
        assert driver.archives() == []
        (driver.source / "large").unlink()
        driver.back_up()
        driver.assert_sound()


def test_an_unwritable_destination_is_named(driver, monkeypatch):
    driver.create()
    obey_permissions(monkeypatch, driver.scratch)
    for folder in (driver.repository, driver.repository / "data/0"):
        folder.chmod(0o500)
        problem = driver.back_up(Outcome.FAILED).run.problem
        folder.chmod(0o700)

        assert problem.reason is Reason.DESTINATION_UNWRITABLE
        assert problem.path == os.fsencode(driver.repository)
    assert driver.archives() == []


@needs_root
def test_a_destination_pulled_in_mid_backup_is_no_success_and_its_folder_stays_empty(driver):
    drive = driver.scratch / "drive"
    driver.repository = drive / "repository"
    endless = Endless(driver.source / "endless")
    with small_disk(drive, "64m"):
        driver.create()
        job = driver.start_backup()
        endless.wait_for(job)
        subprocess.run(["umount", "--lazy", drive], check=True)
        endless.cut()

        details = driver.finish(job, Outcome.INTERRUPTED)

    assert details.run.problem.reason is Reason.DESTINATION_ABSENT
    assert os.listdir(drive) == []
    assert driver.view().backups() == []

"""What goes into the repository, and what happens when it cannot."""

import json
import os
import shutil
import subprocess

from app.domain.archive import Comment
from app.domain.errors import Reason
from app.domain.run import NoteKind, Outcome
from tests.integration.backup.rig import (
    MIB,
    Endless,
    fill,
    let_settle,
    noise,
    notes_of,
    small_disk,
)
from tests.support.mirror import mirrored
from tests.support.privileges import needs_root, obey_permissions


def test_an_archive_is_finished_as_borg_finishes_it(rig):
    fill(rig.source, "one", "folder/three")
    rig.create()

    totals = rig.back_up().run.totals

    assert rig.borg("list", "--format={tam}") == b"verified"
    (info,) = json.loads(rig.borg("info", "--json", f"::{rig.newest}"))["archives"]
    assert (info["stats"]["nfiles"], info["stats"]["original_size"]) == (2, 15)
    assert (totals.files, totals.size, totals.files_read) == (2, 15, 2)
    comment = Comment.from_text(info["comment"])
    assert (comment.settings, comment.complete) == (rig.plan.settings, True)
    assert (rig.folders.borg_cache / rig.id / "files").stat().st_size == 0
    assert (rig.folders.borg_security / rig.id / "nonce").exists()


def test_chunks_that_another_borg_deleted_are_stored_again(rig):
    fill(rig.source, "kept")
    rig.create()
    let_settle()
    rig.back_up()
    rig.borg("delete", f"::{rig.newest}")

    assert rig.back_up().run.totals.files_read == 1

    rig.assert_sound()
    assert [backup.name for backup in rig.view().backups()] == [rig.newest]


def test_an_older_copy_of_the_repository_is_refused(rig):
    rig.create()
    shutil.copytree(rig.repository, rig.scratch / "older")
    rig.back_up()
    shutil.rmtree(rig.repository)
    (rig.scratch / "older").rename(rig.repository)

    assert rig.back_up(Outcome.FAILED).run.problem.reason is Reason.DESTINATION_ROLLED_BACK
    assert rig.archives() == []


def test_a_file_that_fails_halfway_or_keeps_changing_leaves_no_reference_behind(rig):
    disk = rig.scratch / "disk"
    fill(disk, "fine")
    (disk / "failing").write_bytes(noise(36 * MIB))
    (disk / "restless").write_bytes(noise(3 * MIB, seed=1))
    with mirrored(disk, rig.source):
        rig.create()
        details = rig.back_up(Outcome.INCOMPLETE)

    assert notes_of(details) == [
        (NoteKind.SKIPPED, rig.source / "failing"),
        (NoteKind.CHANGED_WHILE_READ, rig.source / "restless"),
    ]
    assert details.notes[0].detail == "Input/output error"
    assert rig.stored() == ["fine", "restless"]
    rig.assert_sound()
    assert (rig.extract() / "restless").read_bytes() == (disk / "restless").read_bytes()


def test_a_hard_links_master_is_chosen_anew_in_every_run(rig):
    fill(rig.source, "b")
    for name in "cd":
        os.link(rig.source / "b", rig.source / name)
    rig.create()
    let_settle()
    rig.back_up()
    rig.select(excluded_paths=(os.fsencode(rig.source / "b"),))

    rig.back_up()

    restored = rig.extract()
    assert sorted(os.listdir(restored)) == ["c", "d"]
    assert (restored / "d").read_text() == "b"
    assert (restored / "c").samefile(restored / "d")


def test_a_hard_link_whose_first_name_vanished_before_it_was_read_keeps_its_data(rig):
    endless = Endless(rig.source / "a endless")
    fill(rig.source, "b")
    os.link(rig.source / "b", rig.source / "c")
    rig.create(threads=1)
    job = rig.start()
    endless.wait_for(job)

    (rig.source / "b").unlink()
    endless.cut()

    assert notes_of(rig.finish(job)) == [(NoteKind.CHANGED_WHILE_READ, endless.path)]
    restored = rig.extract("--exclude=*endless")
    assert {path.name: path.read_text() for path in restored.iterdir()} == {"c": "b"}


@needs_root
def test_a_full_destination_ends_the_run_and_stays_usable(rig, stock_borg):
    rig.repository = rig.scratch / "drive/repository"
    fill(rig.source, "small")
    with small_disk(rig.repository.parent, 16):
        rig.create()
        (rig.source / "large").write_bytes(noise(20 * MIB))

        details = rig.back_up(Outcome.FAILED, stock_borg=stock_borg)

        assert details.run.problem.reason is Reason.DESTINATION_FULL
        assert rig.archives() == []
        (rig.source / "large").unlink()
        rig.back_up()
        rig.assert_sound()


def test_an_unwritable_destination_is_named(rig, monkeypatch):
    rig.create()
    obey_permissions(monkeypatch, rig.scratch)
    for folder in (rig.repository, rig.repository / "data/0"):
        folder.chmod(0o500)
        problem = rig.back_up(Outcome.FAILED).run.problem
        folder.chmod(0o700)

        assert problem.reason is Reason.DESTINATION_UNWRITABLE
        assert problem.path == os.fsencode(rig.repository)
    assert rig.archives() == []


@needs_root
def test_a_destination_pulled_in_mid_backup_is_no_success_and_its_folder_stays_empty(rig):
    drive = rig.scratch / "drive"
    rig.repository = drive / "repository"
    endless = Endless(rig.source / "endless")
    with small_disk(drive, 64):
        rig.create()
        job = rig.start()
        endless.wait_for(job)
        subprocess.run(["umount", "--lazy", drive], check=True)
        endless.cut()

        details = rig.finish(job, Outcome.INTERRUPTED)

    assert details.run.problem.reason is Reason.DESTINATION_ABSENT
    assert os.listdir(drive) == []
    assert rig.view().backups() == []

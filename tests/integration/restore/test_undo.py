"""Undoing a restore loses nothing, whatever happened in between."""

import contextlib
import os
import shutil
import sqlite3
from dataclasses import replace

import pytest

from app.catalog import undo_record
from app.domain.errors import Problem, Reason
from app.domain.events import Phase
from app.domain.restore import Existing, Pick, RestoreRequest
from app.domain.run import NoteKind, Outcome, RunKind
from tests.support.file_systems import run, small_disk
from tests.support.files import contents, edit_unnoticeably, write
from tests.support.plans import noted
from tests.support.privileges import needs_root, obey_permissions
from tests.support.trees import snapshot
from tests.support.waiting import TIMEOUT, wait_for
from ui.text import restoring
from ui.text.places import quoted_names_of

EXACTLY = {"to": None, "existing": Existing.REPLACE, "exactly": True}
STORED = {"replaced": b"old", "gone/a": b"aaa", "gone/b": b"bbb"}


@pytest.fixture
def restored(driver, source):
    """A file was replaced, a folder came back, and an added file went to the trash."""
    driver.create(write(source, STORED)).add_backup()
    shutil.rmtree(source / "gone")
    write(source, {"replaced": b"current", "added": b"new"})
    return driver.restore(**EXACTLY)


@pytest.fixture
def trash(home):
    return home / ".local/share/Trash"


def test_it_needs_no_destination_keeps_what_it_takes_away_and_works_once(
    driver, source, restored, trash
):
    shutil.rmtree(driver.repository)
    undoing = driver.service.undoing
    assert undoing.described(undoing.last()).targets == (bytes(source),)

    run = driver.undo().details.run

    assert contents(source) == {"replaced": b"current", "added": b"new"}
    assert sorted(contents(trash / "files").values()) == sorted(STORED.values())
    assert len(os.listdir(trash / "info")) == len(os.listdir(trash / "files")) == 2
    assert (run.kind, run.totals.files_read, run.totals.removed) == (RunKind.UNDO, 2, 3)
    assert undoing.last() is None
    assert undoing.start(restored.undoable).wait(TIMEOUT) is None


def test_what_was_edited_or_added_afterwards_stays_and_is_named(driver, source, restored, trash):
    edit_unnoticeably(source / "replaced", b"OLD")
    edit_unnoticeably(source / "gone/a", b"AAA")
    write(source, {"added": b"another", "gone/c": b"c"})
    source.chmod(0o711)

    result = driver.undo(Outcome.INCOMPLETE)

    assert contents(source) == {
        "replaced": b"OLD",
        "gone/a": b"AAA",
        "gone/c": b"c",
        "added": b"another",
    }
    assert sorted(contents(trash / "files").values()) == [b"bbb", b"current", b"new"]
    assert source.stat().st_mode & 0o777 == 0o711
    assert noted(result, NoteKind.CHANGED_SINCE) == [bytes(source / "gone" / n) for n in "ac"]
    assert noted(result, NoteKind.NOT_PUT_BACK) == [
        bytes(source / n) for n in ("added", "replaced")
    ]


def test_after_the_trash_was_emptied_the_restored_file_stays(driver, source, restored, trash):
    shutil.rmtree(trash)
    write(trash / "files", {"replaced": b"a stranger of that name"})
    result = driver.undo(Outcome.INCOMPLETE)
    assert contents(source) == {"replaced": b"old"}
    assert noted(result, NoteKind.GONE_FROM_TRASH) == [
        bytes(source / n) for n in ("added", "replaced")
    ]


def test_no_symbolic_link_is_followed(driver, source, restored, tmp_path):
    moved = source.rename(tmp_path / "moved")
    source.symlink_to(moved)
    before = snapshot(moved)
    driver.undo(Outcome.INCOMPLETE)
    assert snapshot(moved) == before


def test_a_restore_that_changes_nothing_leaves_the_one_before_to_be_undone(
    driver, restored, target
):
    assert driver.restore(to=None).undoable is None
    assert driver.service.undoing.last() == restored.undoable
    driver.restore(to=target / "deep")
    assert len(undo_record.records(driver.folders)) == 1
    assert driver.service.undoing.start(restored.undoable).wait(TIMEOUT) is None
    driver.undo()
    assert not target.exists()


def test_the_record_names_no_file_and_goes_with_an_erasure_or_with_time(
    clock, driver, source, restored, target
):
    (record,) = undo_record.records(driver.folders)
    assert not any(name in record.path.read_bytes() for name in (b"replaced", b"gone", b"source"))
    for job in driver.service.erasing.start(driver.plan, [bytes(source / "gone")], False):
        job.wait(TIMEOUT)
    assert not record.path.exists()

    driver.refresh()
    assert driver.restore(to=target).undoable
    clock.advance(days=31)
    assert driver.service.undoing.last() is None
    assert undo_record.records(driver.folders) == []


@pytest.mark.usefixtures("real_start")
def test_a_stopped_undo_can_be_run_again(driver, source, restored):
    job = driver.service.undoing.start(restored.undoable)
    job.pause()
    wait_for(lambda: job.activity.progress.phase is Phase.UNDOING)
    job.stop()
    stopped = job.wait(TIMEOUT)
    assert (stopped.details.run.outcome, stopped.undoable) == (Outcome.CANCELLED, restored.undoable)
    driver.undo()
    assert contents(source) == {"replaced": b"current", "added": b"new"}


def test_a_torn_entry_costs_only_itself(driver, source, restored):
    (record,) = undo_record.records(driver.folders)
    data = record.path.read_bytes()
    second = data.index(data[:7], 1)
    record.path.write_bytes(data[:second] + data[: second // 2] + data[second:])
    driver.undo()
    assert contents(source) == {"replaced": b"current", "added": b"new"}


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_unit_that_was_used_afterwards_stays_whole(driver, source, is_replaced):
    store = {".git/HEAD": b"1", ".git/objects/1": b"1", ".git/refs/main": b"1"}
    with contextlib.closing(sqlite3.connect(source / "data.db")) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n)")
    driver.create(write(source, store)).add_backup()
    if is_replaced:
        write(source, {".git/refs/main": b"22", "data.db": b"broken"})
    else:
        shutil.rmtree(source / ".git")
        (source / "data.db").unlink()
    driver.restore(**EXACTLY)
    write(source, {".git/objects/2": b"2"})
    with contextlib.closing(sqlite3.connect(source / "data.db")) as database:
        database.executescript("INSERT INTO t VALUES (1)")
        logged = {name: (source / name).read_bytes() for name in ("data.db", "data.db-wal")}
    before = contents(write(source, logged))

    result = driver.undo(Outcome.INCOMPLETE)

    assert contents(source) == before
    assert {bytes(source / ".git"), bytes(source / "data.db")} <= {
        n.path for n in result.details.notes
    }


def test_read_only_folders_are_no_obstacle(driver, source, tmp_path, monkeypatch):
    write(source, {"closed/inner/a": b"1", "closed/b": b"1"})
    (source / "closed/inner").chmod(0o555)
    driver.create().add_backup()
    (source / "closed/inner").chmod(0o755)
    shutil.rmtree(source / "closed/inner")
    write(source, {"closed/b": b"22", "closed/new/c": b""})
    for name in ("closed/new", "closed"):
        (source / name).chmod(0o555)
    before = snapshot(source)
    obey_permissions(monkeypatch, tmp_path)
    driver.restore(**EXACTLY)
    assert contents(source) == {"closed/inner/a": b"1", "closed/b": b"1"}
    driver.undo()
    assert snapshot(source) == before


@needs_root
def test_it_waits_for_a_disk_that_is_away(driver, source, target, disk, tmp_path):
    driver.create(write(source, STORED)).add_backup()
    disk(target, "exfat")
    write(target, {"source/replaced": b"current"})
    driver.restore(to=target, existing=Existing.REPLACE)
    away = tmp_path / "away"
    away.mkdir()
    run("mount", "--move", target, away)
    assert noted(driver.undo(Outcome.INCOMPLETE), NoteKind.DISK_ABSENT) == [bytes(target)]
    run("mount", "--move", away, target)
    driver.undo()
    assert contents(target / "source") == {"replaced": b"current"}


def test_another_attempt_keeps_the_permissions_and_times_that_were_set_in_between(driver, source):
    with contextlib.closing(sqlite3.connect(source / "data.db")) as database:
        database.executescript("CREATE TABLE t (n)")
    driver.create(write(source, {"a": b"1"})).add_backup()
    (source / "data.db").unlink()
    os.utime(source / "a", (1e9, 1e9))
    driver.restore(**EXACTLY)
    with (source / "data.db").open():
        assert noted(driver.undo(Outcome.INCOMPLETE), NoteKind.LEFT_OPEN)
    write(source, {"a": b"edited"}).chmod(0o700)
    edited = (source / "a").stat().st_mtime_ns

    driver.undo()

    assert contents(source) == {"a": b"edited"}
    assert ((source / "a").stat().st_mtime_ns, source.stat().st_mode & 0o777) == (edited, 0o700)


def test_picks_from_two_backups_may_overlap(driver, source):
    first = driver.create(write(source, {"d/a": b"1"})).add_backup()
    write(source, {"d/a": b"22"})
    picks = Pick(first, bytes(source)), Pick(driver.add_backup(), bytes(source / "d"))
    (source / "d/a").rename(source / "d/new")
    request = RestoreRequest(picks, None, Existing.REPLACE, exactly=True)
    result = driver.service.restores.start(driver.plan, driver.id, request).wait(TIMEOUT)
    assert result.details.notes == ()
    driver.undo()
    assert contents(source) == {"d/new": b"22"}


def test_a_problem_calls_the_destination_by_its_name(driver, restored):
    result, destination = driver.undo(), driver.plan.at(driver.id)
    problem = Problem(Reason.DESTINATION_ABSENT, destination.address)
    run = replace(result.details.run, problem=problem)
    said = restoring.result(replace(result, details=replace(result.details, run=run)), destination)
    assert quoted_names_of([destination]) in said


@needs_root
@pytest.mark.usefixtures("mounts")
def test_a_restore_that_fills_the_disk_of_its_record_can_be_undone(driver, tmp_path):
    with small_disk(tmp_path / "disk", "1m") as disk:
        empty = {f"z/{n:0200}": b"" for n in range(200)}  # They take room only in the record.
        top = write(disk / "top", {"a": b"old"} | empty)
        driver.create(top).add_backup()
        names = driver.folders.names
        names.mkdir(exist_ok=True)
        names.symlink_to(shutil.move(names, disk))
        shutil.rmtree(top / "z")
        before = contents(write(top, {"a": b"edited", "new": b"new"}))
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - 5 * 4096))

        result = driver.start_restore(**EXACTLY).wait(TIMEOUT)

        assert result.details.run.problem.reason is Reason.TARGET_FULL
        assert noted(driver.undo(Outcome.INCOMPLETE), NoteKind.NOT_TRASHED)
        assert before.items() <= contents(top).items()
        (disk / "filler").unlink()
        driver.undo()
        assert contents(top).keys() - {"a (restored)"} == before.keys()
        trash = disk / ".Trash-0"
        assert len(os.listdir(trash / "info")) == len(os.listdir(trash / "files"))


def test_many_replaced_files_each_get_their_own_contents_and_come_back(driver, source):
    names = [f"{number % 3}/{number}" for number in range(150)]
    stored, current = ({name: tag + name.encode() for name in names} for tag in (b"old", b"newer"))
    driver.create(write(source, stored)).add_backup()
    write(source, current)

    run = driver.restore(to=None, existing=Existing.REPLACE).details.run

    assert contents(source) == stored
    assert run.totals.trashed == len(names)
    driver.undo()
    assert contents(source) == current

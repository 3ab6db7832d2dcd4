"""Databases and version-control stores: backed up as of one moment, and never mixed."""

import os
import subprocess
import sys
import threading

import pytest

from app.domain import units
from app.domain.restore import Existing
from app.domain.retention import Keep
from app.domain.run import BackupOptions, NoteKind, Outcome
from app.engine.backup import databases
from tests.support import stock
from tests.support.damage import spoil_chunk
from tests.support.files import noise
from tests.support.plans import KEEP_ONE, PlanDriver, first_chunk, let_settle, noted
from tests.support.privileges import needs_root
from tests.support.programs import Browser, commit, commits, git, visits
from tests.support.trees import snapshot
from tests.support.waiting import wait_for

pytestmark = pytest.mark.usefixtures("clock")

REWRITE = """
import os, sys
file, size = os.open(sys.argv[1], os.O_RDWR), os.path.getsize(sys.argv[1])
for turn in range(10**12):
    for place in (100, size - 8) if sys.argv[2] == "rewrites" else ():
        os.pwrite(file, turn.to_bytes(8), place)
    if sys.argv[2] == "grows" and not turn % 5000:
        os.pwrite(file, b"a line", os.fstat(file).st_size)
    if not turn:
        print(flush=True)
"""


def while_changing(path, how, work):
    command = [sys.executable, "-c", REWRITE, path, how]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as program:
        try:
            program.stdout.readline()
            return work()
        finally:
            program.kill()


def trash(home):
    return home / ".local/share/Trash/files"


def test_busy_databases_are_stored_sound_and_their_programs_never_wait(driver, source):
    driver.create()
    with (
        Browser(source / "places.sqlite", "wal", "exclusive", 5000) as exclusive,
        Browser(source / "History", "delete", rows=5000, pause=0.02) as rollback,
        Browser(source / "Cookies", "truncate", "exclusive", pause=0.02) as small,
        Browser(source / "notes", "wal") as shared,
    ):
        browsers = {
            "places.sqlite": exclusive,
            "History": rollback,
            "Cookies": small,
            "notes": shared,
        }
        for _ in range(2):
            before = {name: each.keep_busy() for name, each in browsers.items()}
            assert not driver.back_up().notes
            after = {name: each.rest() for name, each in browsers.items()}
            restored = driver.extract()
            for name in browsers:
                assert before[name] <= visits(restored / name) <= after[name]
    assert len(driver.stored()) == len(set(driver.stored()))
    driver.assert_sound()


def test_a_log_that_alone_has_changed_or_is_excluded_comes_with_its_database(driver, source):
    driver.create(patterns=("b-wal",))
    (source / "travel").write_text("no database")
    (source / "travel-journal").write_text("nor its log")
    with Browser(source / "a") as one, Browser(source / "b") as other:
        let_settle()
        driver.back_up()
        last = one.commit(), other.commit()
        driver.back_up()
        restored = driver.extract()
    assert (visits(restored / "a"), visits(restored / "b")) == last
    assert (restored / "travel-journal").read_text() == "nor its log"
    driver.assert_sound()


def test_a_database_too_large_for_memory_is_read_while_checkpoints_wait(source, monkeypatch):
    monkeypatch.setattr(databases, "LARGEST_IN_MEMORY", 1000)
    folder = os.open(source, os.O_PATH)
    with Browser(source / "db", rows=2000, pause=0.001) as browser:
        browser.keep_busy()
        ways = databases.read_attempts(
            lambda name: os.open(name, 0, dir_fd=folder), folder, b"db", False
        )
        for reading in ways:
            for member in reading.members:
                data = os.pread(member.contents, os.fstat(member.contents).st_size, 0)
                (source / f"copy{member.name[2:].decode()}").write_bytes(data)
                start = browser.keep_busy()
                wait_for(lambda start=start: browser.keep_busy() > start + 500)
            if is_sound := reading.is_sound():
                break
        ways.close()
    os.close(folder)
    assert is_sound
    assert visits(source / "copy") >= 2000


def test_a_database_that_never_holds_still_leaves_the_run_incomplete_and_its_last_copy(
    service, source, tmp_path
):
    driver = PlanDriver(service, tmp_path / "repository").create(source, retention=KEEP_ONE)
    with Browser(source / "db", "delete") as browser:
        sound = browser.rest()
    good = driver.add_backup()
    os.truncate(source / "db", databases.LARGEST_IN_MEMORY * 400)
    latest = while_changing(
        source / "db", "rewrites", lambda: driver.add_backup(Outcome.INCOMPLETE)
    )
    assert latest.inconsistent == (bytes(source / "db"),)
    assert service.pruning.preview(driver.plan, driver.id)[0].reasons == (Keep.LAST_GOOD_COPY,)
    (note,) = driver.restore(to=tmp_path / "out").details.notes
    assert (note.kind, note.detail) == (NoteKind.FROM_OLDER_BACKUP, good.name)
    assert visits(tmp_path / "out/source/db") == sound


def test_an_old_log_never_meets_the_current_database(driver, source, home, tmp_path):
    driver.create()
    path, beside = source / "data.db", source / "data (restored).db"
    (source / "notes").write_text("note")
    with Browser(path) as browser:
        old = browser.commit()
        driver.add_backup()
        new = browser.commit()
        in_use = driver.restore(to=None, existing=Existing.REPLACE, outcome=Outcome.INCOMPLETE)
        assert noted(in_use, NoteKind.IN_USE) == [bytes(path)]
        assert (visits(path), visits(beside)) == (new, old)
    (source / "notes").unlink()

    driver.restore(to=None)
    assert (visits(path), visits(beside), (source / "notes").read_text()) == (new, old, "note")
    assert not list(source.glob("*restored 2*"))

    driver.restore(source / "data.db-wal", to=tmp_path / "out")
    assert visits(tmp_path / "out/data.db") == old

    with Browser(path) as browser:
        new = browser.commit()
        browser.crash()
    driver.restore(path, to=None, existing=Existing.REPLACE)
    assert (visits(path), visits(trash(home) / "data.db")) == (old, new)


def test_a_current_log_never_meets_an_old_database_and_a_damaged_one_replaces_nothing(
    driver, source, tmp_path
):
    driver.create()
    path = source / "History"
    with Browser(path) as browser:
        old = browser.commit()
    driver.add_backup()
    with Browser(path) as browser:
        new = browser.commit()
        browser.crash()
    path.rename(source / "kept")
    driver.restore(to=None)
    assert not path.exists()
    assert visits(source / "History (restored)") == old

    (source / "History (restored)").unlink()
    (source / "kept").rename(path)
    spoil_chunk(tmp_path / "repository", first_chunk(driver.view(), path))
    driver.restore(to=None, existing=Existing.REPLACE, outcome=Outcome.INCOMPLETE)
    assert visits(path) == new


def test_an_old_git_store_arrives_beside_or_instead_but_never_inside(driver, source, home):
    driver.create()
    git(source, "init")
    commit(source, "a", "1")
    (source / "untracked").write_text("x")
    driver.add_backup()
    assert not driver.restore(to=None).details.notes
    commit(source, "a", "2")
    git(source, "gc")
    (source / "untracked").unlink()
    current = snapshot(source / ".git")

    driver.restore(to=None)
    driver.restore(source / ".git/refs/heads", to=None)
    driver.restore(to=None, existing=Existing.SKIP)
    with open(source / ".git/HEAD"):
        driver.restore(to=None, existing=Existing.REPLACE, outcome=Outcome.INCOMPLETE)
    assert snapshot(source / ".git") == current
    assert [commits(each) for each in sorted(source.glob(".git*"))] == [2, 1]
    assert (source / "untracked").read_text() == "x"

    result = driver.restore(source / ".git/HEAD", to=None, existing=Existing.REPLACE)
    assert result.paths == (bytes(source / ".git"),)
    assert [commits(each) for each in source.glob(".git*")] == [1]
    assert snapshot(trash(home) / ".git") == current


def test_a_git_store_is_sound_though_it_is_committed_to_and_repacked_meanwhile(driver, source):
    project, done = source / "project", threading.Event()
    driver.create()
    git(source, "init", "project")
    commit(project, "a", "0")
    git(source, "clone", "project", "linked")
    (source / "large").write_bytes(noise(30 << 20))  # Puts time between listing and reading.

    def work():
        while not done.is_set():
            for _ in range(3):
                commit(project, "a", os.urandom(8).hex())
            git(project, "gc", "--prune=now")

    worker = threading.Thread(target=work)
    worker.start()
    try:
        # With the tests' short settling time, a lock that Git holds for 30 ms would seem stale.
        options = {"reread": True, "settling_seconds": 60}
        names = [driver.back_up(**options).run.backup_name for _ in range(3)]
    finally:
        done.set()
        worker.join()
    for name in names:
        restored = driver.extract(archive=name)
        assert commits(restored / "project/.git") >= commits(restored / "linked/.git") == 1
        assert not list(restored.glob("project/.git/**/*.lock"))
    git(source, "clone", "project", "linked too")
    let_settle()
    driver.back_up()
    assert driver.back_up().run.totals.files_read == 0
    driver.assert_restores()
    driver.assert_sound()


def test_plain_borg_create_says_which_database_did_not_hold_still(driver, source):
    driver.create()
    with Browser(source / "busy") as busy, Browser(source / "idle"):
        busy.keep_busy()
        (job,) = driver.service.backups.start(driver.plan, BackupOptions(stock_borg=True))
        details = job.wait()
    assert details.run.outcome is Outcome.INCOMPLETE
    assert driver.view().at(None).inconsistent == (bytes(source / "busy"),)


def test_plain_borg_create_names_a_database_once_when_its_log_changes_under_it(driver, source):
    driver.create()
    (source / "db").write_bytes(units.DATABASE_START + noise(4096))
    (source / "db-wal").write_bytes(units.WAL_STARTS[0] + noise(20 << 20))

    def back_up():
        return driver.service.backups.start(driver.plan, BackupOptions(stock_borg=True))[0].wait()

    while_changing(source / "db-wal", "rewrites", back_up)
    backup = driver.view().at(None)
    assert backup.unsettled == (bytes(source / "db-wal"),)
    assert backup.inconsistent == (bytes(source / "db"),)


def test_a_file_that_keeps_changing_keeps_its_last_quiet_copy_and_one_that_grows_is_fine(
    service, source, tmp_path
):
    driver = PlanDriver(service, tmp_path / "repository").create(source, retention=KEEP_ONE)
    (path := source / "disk.img").write_bytes(noise(20 << 20))
    quiet = while_changing(path, "grows", driver.add_backup)
    assert not quiet.unsettled
    assert while_changing(path, "rewrites", driver.add_backup).unsettled == (bytes(path),)
    assert quiet.name in driver.names()
    (note,) = driver.restore(to=tmp_path / "out").details.notes
    assert (note.kind, note.detail) == (NoteKind.CHANGED_WHILE_READ, quiet.name)


@needs_root
def test_on_btrfs_a_file_that_keeps_changing_is_stored_as_of_one_moment(
    service, source, tmp_path, disk
):
    disk(source, "btrfs")
    driver = PlanDriver(service, tmp_path / "repository").create(source)
    (path := source / "disk.img").write_bytes(noise(10 << 20))
    with Browser(source / "db") as browser:
        browser.keep_busy()
        backup = while_changing(path, "rewrites", driver.add_backup)
    assert not backup.unsettled
    restored = stock.extract(driver.repository, backup.name, tmp_path / "out", source)
    data = (restored / "disk.img").read_bytes()
    assert int.from_bytes(data[100:108]) - int.from_bytes(data[-8:]) in (0, 1)
    assert visits(restored / "db") >= 100
    assert sorted(os.listdir(source)) == ["db", "disk.img"]

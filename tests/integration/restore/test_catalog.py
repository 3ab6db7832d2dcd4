"""Reading, opening and comparing, and a catalog that is rebuilt unasked."""

import contextlib
import os
import stat

import pytest

from app.catalog import database
from app.domain.backup import ChangeKind
from app.domain.errors import Reason
from app.domain.run import Outcome, RunKind
from tests.support.files import contents, write
from tests.support.plans import PlanDriver, refused
from tests.support.trees import snapshot
from tests.support.waiting import wait_for

FILES = {"note.txt": b"first line\nsecond line\n", "sub/kept": b"kept", "sub/gone": b"gone"}


@pytest.fixture(scope="module")
def tree(scratch):
    return write(scratch / "tree", FILES)


@pytest.fixture(scope="module")
def driver(module_service, scratch, tree):
    driver = PlanDriver(module_service, scratch / "repository").create(tree)
    driver.add_backup()
    return driver


@pytest.fixture
def note(driver, tree):
    driver.refresh()
    return driver.view().entry(driver.view().at(None), bytes(tree / "note.txt"))


@pytest.fixture
def catalog(driver):
    return driver.local.catalog


def change(catalog, statement):
    with contextlib.closing(database.connect(catalog)) as connection:
        connection.execute(statement)


HARMS = {
    "lost": lambda catalog: catalog.path.unlink(),
    "garbage": lambda catalog: catalog.path.write_bytes(b"garbage" * 1000),
    "another version": lambda catalog: change(catalog, "PRAGMA user_version = 99"),
    "wrong items": lambda catalog: change(catalog, "UPDATE version SET item = item + 1"),
    "garbled items": lambda catalog: change(
        catalog, "UPDATE block SET items = substr(items, 1, 99)"
    ),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_restore_rebuilds_the_catalog(driver, tree, note, catalog, target, harm):
    HARMS[harm](catalog)
    driver.restore(to=target, backup=note.backup)
    assert snapshot(target / "tree") == snapshot(tree)
    assert driver.view().entry(note.backup, note.path) == note


def test_a_lost_catalog_leaves_no_failure_in_the_history(driver, note, target):
    before = driver.service.history.runs(driver.plan.id)
    driver.service.browse.forget()
    assert driver.names() == []

    driver.restore(note.path, to=target, backup=note.backup)

    (run, *older) = driver.service.history.runs(driver.plan.id)
    assert (run.kind, run.outcome, older) == (RunKind.RESTORE, Outcome.SUCCEEDED, before)


def test_reading_stops_at_its_limit_and_rebuilds_the_catalog_too(driver, note, catalog):
    assert driver.read(note, 5) == b"first"
    catalog.path.unlink()
    assert driver.read(note) == FILES["note.txt"]


def test_a_copy_is_private_read_only_and_opened(driver, note, tmp_path, monkeypatch):
    opener = write(tmp_path / "bin", {"xdg-open": b'#!/bin/sh\nprintf %s "$1" > "$HOME/opened"'})
    (opener / "xdg-open").chmod(0o755)
    monkeypatch.setenv("PATH", f"{opener}:{os.environ['PATH']}")

    copy = driver.service.restores.open_copy(driver.plan, driver.id, note).wait()

    opened = tmp_path / "home/opened"
    wait_for(lambda: opened.exists() and opened.read_bytes().endswith(copy))
    with open(copy, "rb") as file:
        assert file.read() == FILES["note.txt"]
    modes = [stat.S_IMODE(os.stat(path).st_mode) for path in (copy, os.path.dirname(copy))]
    assert modes == [0o400, 0o700]


def test_reading_todays_copy_never_waits(service, tmp_path):
    write(tmp_path, {"file": b"today"})
    os.mkfifo(tmp_path / "pipe")
    read = [service.browse.read_disk(bytes(tmp_path / name), 3) for name in ("file", "pipe", ".")]
    assert read == [b"tod", b"", b""]
    with refused(Reason.FILE_UNREADABLE):
        service.browse.read_disk(bytes(tmp_path / "absent"), 3)


def test_comparing_with_todays_disk_needs_no_destination(service, source, tmp_path, target):
    driver = PlanDriver(service, tmp_path / "repository").create(
        write(source, FILES), encrypt=False
    )
    backup = driver.add_backup()
    (tmp_path / "repository").rename(tmp_path / "unplugged")
    write(source, {"note.txt": b"short", "new/file": b"new"})
    (source / "sub/gone").unlink()

    comparison = service.browse.compare_with_disk(driver.plan, driver.id, backup).wait()

    assert [(c.kind, c.path, c.old_size, c.new_size) for c in comparison.changes] == [
        (ChangeKind.ADDED, bytes(source / "new/file"), None, 3),
        (ChangeKind.CHANGED, bytes(source / "note.txt"), len(FILES["note.txt"]), 5),
        (ChangeKind.REMOVED, bytes(source / "sub/gone"), 4, None),
    ]
    result = driver.restore(to=target, outcome=Outcome.FAILED)
    assert result.details.run.problem.reason is Reason.DESTINATION_ABSENT
    assert contents(target) == {}

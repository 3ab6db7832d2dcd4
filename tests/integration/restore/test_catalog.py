"""Reading, opening and comparing, and a catalog that is rebuilt unasked."""

import contextlib
import os
import stat

import pytest

from app.catalog import database
from app.domain.backup import ChangeKind
from app.domain.errors import Reason
from app.domain.run import Outcome, RunKind
from tests.support.local_files import local_files
from tests.support.shelf import Shelf, contents, refused, wait_until, write
from tests.support.trees import snapshot

FILES = {"note.txt": b"first line\nsecond line\n", "sub/kept": b"kept", "sub/gone": b"gone"}


@pytest.fixture(scope="module")
def tree(scratch):
    return write(scratch / "tree", FILES)


@pytest.fixture(scope="module")
def shelf(lasting_service, scratch, tree):
    shelf = Shelf.new(lasting_service, scratch / "repository", tree)
    shelf.back_up()
    return shelf


@pytest.fixture
def note(shelf, tree):
    shelf.refresh()
    return shelf.view.entry(shelf.view.at(None), bytes(tree / "note.txt"))


@pytest.fixture
def catalog(shelf):
    return local_files(shelf.service, shelf.plan).catalog


def change(catalog, statement):
    with contextlib.closing(database.connect(catalog)) as connection:
        connection.execute(statement)


HARMS = {
    "lost": lambda catalog: catalog.path.unlink(),
    "garbage": lambda catalog: catalog.path.write_bytes(b"garbage" * 1000),
    "another version": lambda catalog: change(catalog, "PRAGMA user_version = 99"),
    "wrong items": lambda catalog: change(catalog, "UPDATE item SET crc = crc + 1"),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_restore_rebuilds_the_catalog(shelf, tree, note, catalog, target, harm):
    HARMS[harm](catalog)
    shelf.restore(to=target, backup=note.backup)
    assert snapshot(target / "tree") == snapshot(tree)
    assert shelf.view.entry(note.backup, note.path) == note


def test_a_lost_catalog_leaves_no_failure_in_the_history(shelf, note, target):
    before = shelf.service.history.runs(shelf.plan.id)
    shelf.service.browse.forget()
    assert shelf.names() == []

    shelf.restore(note.path, to=target, backup=note.backup)

    (run, *older) = shelf.service.history.runs(shelf.plan.id)
    assert (run.kind, run.outcome, older) == (RunKind.RESTORE, Outcome.SUCCEEDED, before)


def test_reading_stops_at_its_limit_and_rebuilds_the_catalog_too(shelf, note, catalog):
    assert shelf.read(note, 5) == b"first"
    catalog.path.unlink()
    assert shelf.read(note) == FILES["note.txt"]


def test_a_copy_is_private_read_only_and_opened(shelf, note, tmp_path, monkeypatch):
    opener = write(tmp_path / "bin", {"xdg-open": b'#!/bin/sh\nprintf %s "$1" > "$HOME/opened"'})
    (opener / "xdg-open").chmod(0o755)
    monkeypatch.setenv("PATH", f"{opener}:{os.environ['PATH']}")

    copy = shelf.service.restores.open_copy(shelf.plan, shelf.id, note).wait()

    opened = tmp_path / "home/opened"
    wait_until(lambda: opened.exists() and opened.read_bytes().endswith(copy))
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
    shelf = Shelf.new(service, tmp_path / "repository", write(source, FILES), encrypt=False)
    backup = shelf.back_up()
    (tmp_path / "repository").rename(tmp_path / "unplugged")
    write(source, {"note.txt": b"short", "new/file": b"new"})
    (source / "sub/gone").unlink()

    comparison = service.browse.compare_with_disk(shelf.plan, shelf.id, backup).wait()

    assert [(c.kind, c.path, c.old_size, c.new_size) for c in comparison.changes] == [
        (ChangeKind.ADDED, bytes(source / "new/file"), None, 3),
        (ChangeKind.CHANGED, bytes(source / "note.txt"), len(FILES["note.txt"]), 5),
        (ChangeKind.REMOVED, bytes(source / "sub/gone"), 4, None),
    ]
    result = shelf.restore(to=target, outcome=Outcome.FAILED)
    assert result.details.run.problem.reason is Reason.DESTINATION_ABSENT
    assert contents(target) == {}

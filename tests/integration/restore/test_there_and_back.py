"""After random edits, each kind of restore does what its summary said, and is undone whole."""

import contextlib
import random
import shutil
import sqlite3
import subprocess

import pytest

from app.domain.restore import Existing, Group
from app.jobs.tasks import Restore, UndoRestore
from tests.support.files import contents, write
from tests.support.kills import killed_at
from tests.support.plans import PlanDriver
from tests.support.trees import snapshot
from tests.support.waiting import TIMEOUT

STEPS_BETWEEN_KILLS = 11
"""Set it to 1 to try every step, which takes some minutes."""
WAYS = {
    "keep both": {},
    "skip": {"existing": Existing.SKIP},
    "replace": {"existing": Existing.REPLACE},
    "exactly": {"existing": Existing.REPLACE, "exactly": True},
}
FILES = {
    f"tree/{a}{b}file {n}": b"%d" % n for a in ("", "a/", "b/") for b in ("", "c/") for n in (1, 2)
}
STORE = {"tree/.git/HEAD": b"main", "tree/.git/objects/1": b"1", "tree/.git/refs/main": b"1"}


def add_row(path):
    """Leaves the row in the log, as a program that crashed does."""
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS t (n)")
        database.executescript("INSERT INTO t VALUES (random())")
        files = {each: each.read_bytes() for each in (path, path.with_name(path.name + "-wal"))}
    for each, data in files.items():
        each.write_bytes(data)


@pytest.fixture(scope="module")
def driver(module_service, scratch):
    tree = write(scratch, FILES | STORE) / "tree"
    (tree / "link").symlink_to("a")
    add_row(tree / "data.db")
    driver = PlanDriver(module_service, scratch / "repository").create(
        tree, encrypt=False, threads=1
    )
    driver.add_backup()
    subprocess.run(["cp", "-a", tree, scratch / "original"], check=True)
    return driver


def reset(scratch):
    shutil.rmtree(scratch / "tree")
    subprocess.run(["cp", "-a", scratch / "original", scratch / "tree"], check=True)
    return scratch / "tree"


def remove(path):
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def edit_at_random(tree, chance):
    for number in range(8):
        paths = [
            p
            for p in sorted(tree.rglob("*"))
            if not {".git"} & set(p.parts) and ".db" not in p.name
        ]
        path = chance.choice(paths)
        new, is_plain = path.with_name(f"new {number}"), path.is_file() and not path.is_symlink()
        match chance.randrange(11):
            case 0 | 1 if is_plain:
                path.write_bytes(chance.randbytes(9))
            case 2:
                remove(path)
            case 3:
                path.rename(new)
            case 4:
                write(new, {"deep/file": b"new", "file": b"new too"})
            case 5:
                remove(path)
                write(path, {"inside": b"now a folder"}) if is_plain else path.write_bytes(b"flat")
            case 6:
                remove(path)
                path.symlink_to(tree.parent / "original")
            case 7 if not path.is_symlink():
                path.chmod(0o750)
                subprocess.run(["setfacl", "--modify", "u:1234:r", path], check=True)
            case 8:
                write(tree / ".git", {f"objects/new {number}": b"2", "refs/main": b"22"})
            case 9:
                add_row(tree / chance.choice(["data.db", "new.db"]))
            case _:
                new.write_bytes(b"new")


def whole(scratch):
    """With the attributes of the top folder, and the folder that links point to."""
    return {
        name: each
        for name, each in snapshot(scratch).items()
        if name.startswith((b"tree", b"original"))
    }


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("seed", range(4))
def test_random_edits_survive_a_restore_and_its_undo(driver, scratch, seed, way):
    edit_at_random(tree := reset(scratch), random.Random(f"{seed} {way}"))
    before = whole(scratch)
    counts = driver.preview(to=None, **WAYS[way]).summary.totals()

    result = driver.restore(to=None, **WAYS[way])

    totals = result.details.run.totals
    assert totals.files_read == counts[Group.BACK] + counts[Group.OLDER] * (way != "skip")
    assert totals.unchanged == counts[Group.SAME] + counts[Group.UNSURE]
    if way == "exactly":
        assert snapshot(tree) == snapshot(scratch / "original")
        assert totals.removed == counts[Group.ADDED]
    if result.undoable:
        driver.undo()
    assert whole(scratch) == before


def edit_in_every_way(tree):
    write(tree, {"file 1": b"edited", "new/file": b"new", ".git/refs/main": b"22"})
    shutil.rmtree(tree / "b")
    (tree / "a").chmod(0o700)
    (tree / "a/file 1").unlink()
    write(tree, {"a/file 1/inside": b"now a folder"})
    add_row(tree / "data.db")


def steps(first):
    return range(first, 1000, STEPS_BETWEEN_KILLS)


def test_a_restore_that_is_killed_at_any_step_is_undone(driver, scratch, monkeypatch):
    edit_in_every_way(reset(scratch))
    before, undoing = whole(scratch), driver.service.undoing
    for step in steps(first=3):
        with killed_at(monkeypatch, Restore, step) as kills:
            result = driver.start_restore(to=None, **WAYS["exactly"]).wait(TIMEOUT)
        if result.undoable:
            driver.undo()
        assert whole(scratch) == before, step
        if not kills:
            break
    assert step > 100
    assert undoing.last() is None


def test_an_undo_that_is_killed_at_any_step_is_finished_by_the_next(driver, scratch, monkeypatch):
    edit_in_every_way(tree := reset(scratch))
    before, undoing = whole(scratch), driver.service.undoing
    for step in steps(first=1):
        driver.restore(to=None, **WAYS["exactly"])
        assert contents(tree) == contents(scratch / "original")
        with killed_at(monkeypatch, UndoRestore, step) as kills:
            undoing.start(undoing.last()).wait(TIMEOUT)
        if kills:
            driver.undo()
        assert whole(scratch) == before, step
        if not kills:
            break
    assert step > 30

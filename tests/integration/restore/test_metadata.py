"""Everything that Borg keeps comes back."""

import os
import random
import stat
import subprocess
import sys

import pytest

from app.domain.run import NoteKind, Outcome
from tests.support.file_systems import run
from tests.support.files import contents, write
from tests.support.plans import PlanDriver, noted
from tests.support.privileges import needs_root
from tests.support.trees import snapshot

IS_ROOT = os.geteuid() == 0
SPARSE_SIZE = 40 << 20


def flags(path):
    return subprocess.check_output(["lsattr", "-d", path], text=True).split()[0]


@pytest.fixture(scope="module")
def tree(scratch):
    large = random.Random(1).randbytes(1 << 20) * 20
    files = {"a/first": b"linked", "empty": b"", "closed/inner": b"x", "tool": b"#!", "big": large}
    tree = write(scratch / "tree", files | {"shared/file": b"y", "flagged": b"z"})
    (tree / "b").mkdir()
    for name in ("second", "third"):
        os.link(tree / "a/first", tree / "b" / name)
    (tree / "link").symlink_to("a")
    (tree / "dangling").symlink_to(os.fsdecode(b"/no/such/\xff"))
    os.mkfifo(tree / "pipe")
    os.link(tree / "pipe", tree / "same pipe")
    with (tree / "sparse").open("wb") as file:
        file.write(b"start")
        file.truncate(SPARSE_SIZE)
    for path in (tree / "tool", tree / "closed"):
        os.setxattr(path, "user.colour", b"\0red")
        os.setxattr(path, "user.empty", b"")
    subprocess.run(["setfacl", "-m", "u:4321:r", tree / "shared/file"], check=True)
    subprocess.run(["setfacl", "-m", "g:4322:rx,d:u:4321:rw", tree / "shared"], check=True)
    subprocess.run(["chattr", "+d", tree / "flagged", tree / "b"], check=True)
    if IS_ROOT:
        os.mknod(tree / "device", stat.S_IFCHR | 0o640, os.makedev(1, 3))
        for name in ("tool", "link", "closed", "pipe"):
            os.chown(tree / name, 4321, 4322, follow_symlinks=False)
    (tree / "tool").chmod(0o6555)
    (tree / "closed").chmod(0o1500)
    for number, path in enumerate(tree.rglob("*")):
        os.utime(path, ns=(0, 10**18 + number), follow_symlinks=False)
    return tree


@pytest.fixture(scope="module")
def driver(module_service, scratch, tree):
    driver = PlanDriver(module_service, scratch / "repository").create(tree, threads=2)
    driver.add_backup()
    return driver


def test_a_tree_comes_back_with_all_its_metadata(driver, tree, target):
    result = driver.restore(to=target)

    copy = target / "tree"
    assert result.details.notes == ()
    assert result.paths == (bytes(copy),)
    assert snapshot(copy) == snapshot(tree)
    assert copy.stat().st_mtime_ns == tree.stat().st_mtime_ns
    assert (copy / "sparse").stat().st_blocks * 512 < SPARSE_SIZE / 4
    assert ["d" in flags(copy / name) for name in ("flagged", "b", "tool")] == [True, True, False]
    totals = result.details.run.totals
    assert totals.files == totals.files_read == driver.view().at(None).files


@pytest.mark.parametrize("name", ["a/first", "b/third"])
def test_one_name_of_a_hard_link_comes_back_alone(driver, tree, target, name):
    driver.restore(tree / name, to=target)
    assert contents(target) == {os.path.basename(name): b"linked"}


def test_hard_links_stay_linked_without_their_master(driver, tree, target):
    driver.restore(tree / "b", to=target)
    assert contents(target / "b") == {"second": b"linked", "third": b"linked"}
    assert (target / "b/second").samefile(target / "b/third")


def test_times_are_right_in_another_time_zone(driver, tree, target, service, monkeypatch):
    made = driver.view().at(None)
    monkeypatch.setenv("TZ", "XYZ-13:45")
    elsewhere = PlanDriver.connect(service, driver.repository)

    elsewhere.restore(tree / "empty", to=target)

    assert elsewhere.view().at(None).time == made.time
    assert (target / "empty").stat().st_mtime_ns == (tree / "empty").stat().st_mtime_ns


@needs_root
def test_an_owner_that_cannot_be_set_is_a_note_and_lends_out_no_rights(
    driver, tree, target, tmp_path, monkeypatch
):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec setpriv --bounding-set=-chown "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    monkeypatch.setattr("sys.executable", str(python))

    result = driver.restore(tree / "tool", to=target, outcome=Outcome.SUCCEEDED)

    assert noted(result, NoteKind.OWNER_NOT_SET) == [bytes(target / "tool")]
    assert stat.S_IMODE((target / "tool").stat().st_mode) == 0o555


@needs_root
@pytest.mark.parametrize("exists", [False, True])
def test_nothing_is_inherited_from_the_target(driver, tree, target, exists):
    target.mkdir(exist_ok=True)
    os.chown(target, 0, 4321)
    target.chmod(0o2775)
    run("setfacl", "-d", "-m", "u:1234:rwx", target)
    if exists:
        (target / "tree").mkdir()

    driver.restore(to=target)

    assert snapshot(target / "tree") == snapshot(tree)
